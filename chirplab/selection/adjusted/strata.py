"""Which new ties may be compared, if agents meet within communities whose members share shocks.

A pull between any two communities cancels from a swap whose two followees, or whose two followers, are in
one community. So it is enough to be right about one end.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array
from chirplab.network.communities import find_communities
from chirplab.network.graph import Graph

HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 3_000
MIN_MODULARITY = 0.05
SURE_LEAD = 4  # how many more ties than to any other community make an agent's own one certain
NO_STRATUM = -1


@dataclass(frozen=True, eq=False)
class Communities:
    """`modularity` is that of ties which the search never saw, so it is near 0 for chance groupings.

    If the groups found do not predict those ties, all agents form one community.
    """

    of_agent: Array
    is_sure: Array
    modularity: float | None

    @classmethod
    def find(cls, graph: Graph, lot: Array) -> "Communities":
        """Search `graph` without the ties whose `lot`, a 64-bit hash, is lowest."""
        held_out = lot < 2.0**64 * min(HELD_OUT_SHARE, MAX_HELD_OUT / max(graph.n_ties, 1))
        everyone = np.zeros(graph.n_nodes, np.int32), np.ones(graph.n_nodes, bool)
        if not (count := np.count_nonzero(held_out)):
            return cls(*everyone, None)
        seen = Graph.from_sorted_ties(graph.n_nodes, graph.follower[~held_out], graph.followee[~held_out])
        community = find_communities(seen)
        sending, receiving = community[graph.follower[held_out]], community[graph.followee[held_out]]
        size = community.max() + 1
        by_chance = np.bincount(sending, minlength=size) @ np.bincount(receiving, minlength=size) / count**2
        modularity = float(np.mean(sending == receiving) - by_chance)
        if modularity <= max(MIN_MODULARITY, 3 * np.sqrt(by_chance * (1 - by_chance) / count)):
            return cls(*everyone, modularity)
        return cls(community, _lead(seen, community) >= SURE_LEAD, modularity)

    def strata(self, follower: Array, followee: Array) -> Array:
        """By the followee's community if it is sure, else the follower's; and by whether ties leave it."""
        sending, receiving = self.of_agent[follower], self.of_agent[followee]
        inside = sending == receiving
        return np.select(
            [self.is_sure[followee], self.is_sure[follower]],
            [4 * receiving + inside, 4 * sending + 2 + inside],
            NO_STRATUM,
        )


def _lead(graph: Graph, community: Array) -> Array:
    """Each agent's ties with its own community, less those with the runner-up."""
    size = int(community.max()) + 1
    code = np.min_scalar_type(graph.n_nodes * size)
    ends, label = (graph.follower, graph.followee), community.astype(code)
    codes = np.concatenate([agent.astype(code) * size + label[other] for agent, other in (ends, ends[::-1])])
    codes, count = np.unique(codes, return_counts=True)
    agent, group = np.divmod(codes, size)
    most = np.zeros(2 * graph.n_nodes, count.dtype)
    np.maximum.at(most, 2 * agent.astype(np.int64) + (group != label[agent]), count)
    return most[::2] - most[1::2]
