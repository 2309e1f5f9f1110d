"""The new ties that the adjusted estimator learns from, and the communities that it compares them within."""

from dataclasses import dataclass, fields

import numpy as np

from chirplab.core.kernels import Array
from chirplab.network.communities import fingerprints
from chirplab.network.graph import Graph
from chirplab.selection.adjusted.strata import Communities
from chirplab.selection.history import TieHistory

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
    return ties, Communities.find(ever, lot[~renewed]), dropped
