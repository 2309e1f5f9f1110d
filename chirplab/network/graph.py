"""One directed network as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from chirplab.core.kernels import Array, kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes 0 … n−1 without self-ties or repeats; i follows `followee[start[i]:start[i + 1]]`.

    `start` is int64 and `followee` int32. Observed networks list each node's followees in ascending
    order; null draws do not.
    """

    start: Array
    followee: Array

    @classmethod
    def from_ties(cls, n_nodes: int, follower: Array, followee: Array) -> "Graph":
        """Build from ties in any order, erasing self-ties and repeats."""
        pairs = np.sort((follower.astype(np.int64) * n_nodes + followee)[follower != followee])
        follower, followee = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(n_nodes, 1))
        return cls.from_sorted_ties(n_nodes, follower, followee)

    @classmethod
    def from_sorted_ties(cls, n_nodes: int, follower: Array, followee: Array) -> "Graph":
        """Build from distinct ties that are already ordered by follower."""
        start = np.searchsorted(follower, np.arange(n_nodes + 1, dtype=follower.dtype))
        return cls(start.astype(np.int64), followee.astype(np.int32, copy=False))

    @staticmethod
    def with_reversed(graph: "Graph", known_reversed: "Graph") -> "Graph":
        """Spare `graph` the work of turning its ties round."""
        graph.__dict__["reversed"] = known_reversed
        return graph

    @property
    def n_nodes(self) -> int:
        return len(self.start) - 1

    @property
    def n_ties(self) -> int:
        return len(self.followee)

    @cached_property
    def follower(self) -> Array:
        return np.repeat(np.arange(self.n_nodes, dtype=np.int32), self.out_degree)

    @cached_property
    def out_degree(self) -> Array:
        return np.diff(self.start)

    @cached_property
    def in_degree(self) -> Array:
        return self.reversed.out_degree

    @cached_property
    def reversed(self) -> "Graph":
        """Every tie turned round, so row i lists i's followers: ascending, except in a null draw."""
        return turned_round(self.start, self.followee)

    @cached_property
    def is_mutual(self) -> Array:
        """For each tie, whether it is returned."""
        return _is_mutual(self.start, self.followee, self.reversed.start, self.reversed.followee)

    @cached_property
    def mutual(self) -> "Graph":
        """Only the ties that are returned."""
        ties = np.flatnonzero(self.is_mutual)
        return Graph(np.searchsorted(ties, self.start), self.followee[ties])

    @cached_property
    def undirected(self) -> "Graph":
        """Both orientations of every tied pair, in ascending order."""
        return turned_round(*_union(self.start, self.followee, self.reversed.start, self.reversed.followee))

    def subgraph(self, keep: Array) -> "Graph":
        """The ties among the nodes where `keep` is true, renumbered in order."""
        number = np.cumsum(keep, dtype=np.int32) - 1
        inside = keep[self.follower] & keep[self.followee]
        return Graph.from_sorted_ties(
            int(keep.sum()), number[self.follower[inside]], number[self.followee[inside]]
        )

    def to_sparse(self) -> "csr_array":
        from scipy.sparse import csr_array

        return csr_array((np.ones(self.n_ties), self.followee, self.start), shape=(self.n_nodes,) * 2)


def turned_round(start: Array, followee: Array) -> Graph:
    """Each node's followers, in ascending order. Repeats among the ties are kept."""
    # Allocated by numpy, which asks for huge pages where numba does not.
    turned = Graph(_reversed_start(followee, len(start) - 1), np.empty(len(followee), np.int32))
    fill_reversed(start, followee, turned.start, turned.followee, np.arange(turned.n_nodes, dtype=np.int32))
    return turned


@kernel
def _reversed_start(followee: Array, n_nodes: int) -> Array:
    count = np.zeros(n_nodes + 1, np.uint32)
    for node in followee:
        count[np.uint32(node + 1)] += 1
    start = np.zeros(n_nodes + 1, np.int64)
    for node in range(n_nodes):
        start[node + 1] = start[node] + count[node + 1]
    return start


@kernel
def fill_reversed(start: Array, followee: Array, reversed_start: Array, follower: Array, name: Array) -> None:
    """Write each node's followers, with node i renamed to `name[i]`, which has the same degrees."""
    # Unsigned indices spare numba's check for negative ones.
    free = np.empty(len(name), np.uint32)
    for node in range(len(name)):
        free[node] = reversed_start[name[node]]
    for node in range(len(name)):
        renamed = name[node]
        for other in followee[start[node] : start[node + 1]]:
            slot = free[np.uint32(other)]
            follower[slot] = renamed
            free[np.uint32(other)] = slot + 1


@kernel
def _is_mutual(start: Array, followee: Array, reversed_start: Array, follower: Array) -> Array:
    follows = np.full(len(start) - 1, -1, np.int32)
    mutual = np.empty(len(followee), np.bool_)
    for node in range(len(start) - 1):
        for other in follower[reversed_start[node] : reversed_start[node + 1]]:
            follows[np.uint32(other)] = node
        for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            mutual[tie] = follows[np.uint32(followee[tie])] == node
    return mutual


@kernel
def _union(start: Array, followee: Array, reversed_start: Array, follower: Array) -> tuple[Array, Array]:
    listed_for = np.full(len(start) - 1, -1, np.int32)
    union_start = np.zeros(len(start), np.int64)
    neighbour = np.empty(2 * len(followee) + 1, np.int32)
    size = 0
    for node in range(len(start) - 1):
        for other in followee[start[node] : start[node + 1]]:
            listed_for[other] = node
            neighbour[size] = other
            size += 1
        for other in follower[reversed_start[node] : reversed_start[node + 1]]:
            neighbour[size] = other
            size += listed_for[other] != node
        union_start[node + 1] = size
    return union_start, neighbour[:size]
