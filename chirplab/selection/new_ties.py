"""The new ties that the adjusted estimator learns from, and the communities that it compares them within."""

from dataclasses import dataclass, fields

import numpy as np

from chirplab.core.kernels import Array
from chirplab.network.communities import _fingerprints as fingerprints
from chirplab.network.communities import find_communities
from chirplab.network.graph import Graph
from chirplab.selection.history import TieHistory

HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 3_000
MIN_MODULARITY = 0.05
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class NewTies:
    """Ties that began in the week after `week`. `lot` is a hash that does not depend on ids."""

    follower: Array
    followee: Array
    week: Array
    lot: Array

    def __len__(self) -> int:
        return len(self.week)

    def take(self, chosen: Array | slice) -> "NewTies":
        return NewTies(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Communities:
    """`modularity` is that of ties which the search never saw, so it is near 0 for chance groupings."""

    of_agent: Array
    modularity: float
    are_real: bool


def first_contacts(history: TieHistory) -> tuple[NewTies, Communities, dict[str, int]]:
    """Return the ties that first joined their pair, the network's communities, and the counts left out.

    If both directions began in one week, nobody knows which was the follow-back, so both are left out.
    """
    network, (one, other) = history.network, history.opposed
    follower, followee, first_week = network.follower, network.followee, network.first_week
    renewed = np.zeros(len(follower), bool)
    renewed[1:] = (follower[1:] == follower[:-1]) & (followee[1:] == followee[:-1])
    returned = np.zeros(len(follower), bool)
    returned[one[first_week[one] >= first_week[other]]] = True
    returned[other[first_week[other] >= first_week[one]]] = True

    ever = Graph.from_sorted_ties(network.n_agents, follower[~renewed], followee[~renewed])
    colour = fingerprints(ever)
    lot = colour[follower] + colour[followee]  # the same for both directions of a pair
    lot = (lot ^ (lot >> 32)) * SCRAMBLE
    later = first_week > 1
    dropped = {
        "ties of week 1, which have no earlier score": int((~later).sum()),
        "renewed ties": int(renewed.sum()),
        "follow-backs, and pairs tied both ways in one week": int((returned & later & ~renewed).sum()),
    }
    ties = NewTies(follower, followee, first_week - 1, lot).take(np.flatnonzero(later & ~renewed & ~returned))
    return ties, _communities(ever, lot[~renewed]), dropped


def _communities(graph: Graph, lot: Array) -> Communities:
    held_out = lot < 2.0**64 * min(HELD_OUT_SHARE, MAX_HELD_OUT / max(graph.n_ties, 1))
    if not held_out.any():
        return Communities(np.zeros(graph.n_nodes, int), 0.0, False)
    community = find_communities(
        Graph.from_sorted_ties(graph.n_nodes, graph.follower[~held_out], graph.followee[~held_out])
    )
    sending, receiving = community[graph.follower[held_out]], community[graph.followee[held_out]]
    count, size = len(sending), community.max() + 1
    by_chance = np.bincount(sending, minlength=size) @ np.bincount(receiving, minlength=size) / count**2
    modularity = float(np.mean(sending == receiving) - by_chance)
    error = np.sqrt(by_chance * (1 - by_chance) / count)
    return Communities(community, modularity, bool(modularity > max(MIN_MODULARITY, 3 * error)))
