"""One directed network as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from chirplab.core.kernels import Array, bare_kernel, kernel
from chirplab.network.ranking import Pairs, node_type, ranked_pairs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

COUNTED_ONCE = "counts each tie once, whatever its weight"  # the note of a measure without a weighted form


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes 0 … n−1 without self-ties or repeats; i follows `followee[start[i]:start[i + 1]]`.

    `start` is int64 and `followee` int32. Observed networks list each node's followees in ascending
    order; null draws do not, and theirs may be uint16. `weight` has a positive number for each tie, or is
    None if all are 1.
    """

    start: Array
    followee: Array
    weight: Array | None = None

    @classmethod
    def from_ties(
        cls, n_nodes: int, follower: Array, followee: Array, weight: Array | None = None
    ) -> "Graph":
        """Build from ties in any order, erasing self-ties. Repeats count once, or add up their weights."""
        kept = follower != followee if weight is None else (follower != followee) & (weight > 0)
        pairs = (follower.astype(np.int64) * n_nodes + followee)[kept]
        if weight is None:
            pairs.sort()
            pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        else:
            pairs, pair = np.unique(pairs, return_inverse=True)
            weight = np.bincount(pair, weight[kept])
            weight = weight if (weight != 1).any() else None
        follower, followee = np.divmod(pairs, max(n_nodes, 1))
        return cls.from_sorted_ties(n_nodes, follower, followee, weight)

    @classmethod
    def from_sorted_ties(
        cls, n_nodes: int, follower: Array, followee: Array, weight: Array | None = None
    ) -> "Graph":
        """Build from distinct ties that are already ordered by follower."""
        start = np.searchsorted(follower, np.arange(n_nodes + 1, dtype=follower.dtype))
        return cls(start.astype(np.int64), followee.astype(np.int32, copy=False), weight)

    def with_in_degree(self, in_degree: Array) -> "Graph":
        """Spare a null draw the work of counting what its maker knows."""
        self.__dict__["in_degree"] = in_degree
        return self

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
    def narrow_followee(self) -> Array:
        """As null draws hold it, so that one compiled kernel serves both them and the observed network."""
        return self.followee.astype(node_type(self.n_nodes), copy=False)

    @cached_property
    def out_degree(self) -> Array:
        return np.diff(self.start)

    @cached_property
    def in_degree(self) -> Array:
        if self.weight is not None:
            return self._ties.in_degree
        return np.bincount(self.followee, minlength=self.n_nodes)

    @cached_property
    def out_strength(self) -> Array:
        """The summed weight of each node's ties to its followees."""
        return self.out_degree if self.weight is None else self._strengths[0]

    @cached_property
    def in_strength(self) -> Array:
        return self.in_degree if self.weight is None else self._strengths[1]

    @cached_property
    def _strengths(self) -> Array:
        strengths = np.zeros((2, self.n_nodes))
        _add_strengths(self.start, self.narrow_followee, self.weight, strengths)
        return strengths

    @property
    def total_weight(self) -> float:
        return self.n_ties if self.weight is None else float(self.out_strength.sum())

    @property
    def unweighted(self) -> "Graph":
        return self if self.weight is None else self._ties

    @cached_property
    def _ties(self) -> "Graph":
        return Graph(self.start, self.followee)

    def with_weight(self, weight: Array) -> "Graph":
        """The same ties with these weights. What is known about the ties alone is not worked out again."""
        weighted = Graph(self.start, self.followee, weight)
        weighted.__dict__["_ties"] = self
        return weighted

    @cached_property
    def reversed(self) -> "Graph":
        """Every tie turned round, so row i lists i's followers, in ascending order."""
        if self.weight is None:
            return turned_round(self.start, self.followee)
        return _from_sparse(self.to_sparse().T.tocsr())

    @cached_property
    def pairs(self) -> Pairs:
        if self.weight is not None:
            return self._ties.pairs
        return ranked_pairs(self.start, self.narrow_followee, self.out_degree + self.in_degree)

    @cached_property
    def is_mutual(self) -> Array:
        """For each tie, whether it is returned."""
        turned = self.unweighted.reversed
        return _is_mutual(self.start, self.followee, turned.start, turned.followee)

    @cached_property
    def mutual(self) -> tuple[Array, Array, Array]:
        """The two ends of each pair that is tied both ways, and the smaller of its two weights."""
        one, other = self.pairs.node[self.pairs.mutual.T]
        smaller = np.ones(len(one))
        if self.weight is not None:
            ties = self.start, self.narrow_followee, self.weight
            _fill_smaller_weights(*ties, one, other, np.empty(self.n_nodes), smaller)
        return one, other, smaller

    @cached_property
    def undirected(self) -> "Graph":
        """Both orientations of every tied pair, in ascending order, with the larger of its two weights."""
        if self.weight is not None:
            return _from_sparse(self.to_sparse().maximum(self.reversed.to_sparse()).sorted_indices())
        return turned_round(*_union(self.start, self.followee, self.reversed.start, self.reversed.followee))

    @cached_property
    def one_way(self) -> "Graph":
        """Of a graph that holds each tie both ways, the ties from the lower number to the higher."""
        ties = np.flatnonzero(self.follower < self.followee)
        weight = None if self.weight is None else self.weight[ties]
        return Graph(np.searchsorted(ties, self.start), self.followee[ties], weight)

    def subgraph(self, keep: Array) -> "Graph":
        """The ties among the nodes where `keep` is true, renumbered in order."""
        number = np.cumsum(keep, dtype=np.int32) - 1
        inside = keep[self.follower] & keep[self.followee]
        weight = None if self.weight is None else self.weight[inside]
        return Graph.from_sorted_ties(
            int(keep.sum()), number[self.follower[inside]], number[self.followee[inside]], weight
        )

    def to_sparse(self) -> "csr_array":
        from scipy.sparse import csr_array

        weight = np.ones(self.n_ties) if self.weight is None else self.weight
        return csr_array((weight, self.followee, self.start), shape=(self.n_nodes,) * 2)


def _from_sparse(matrix: "csr_array") -> Graph:
    return Graph(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


@bare_kernel
def weight_of(weight: Array | None, tie: int | np.uint64) -> float:
    """numba compiles a kernel anew for None, so unweighted ties pay nothing for this."""
    return 1.0 if weight is None else weight[np.uint64(tie)]


@bare_kernel
def _add_strengths(start: Array, followee: Array, weight: Array | None, strength: Array) -> None:
    for node in range(len(start) - 1):
        sent = 0.0
        for tie in range(start[node], start[node + 1]):
            sent += weight_of(weight, tie)
            strength[1, np.uint32(followee[np.uint64(tie)])] += weight_of(weight, tie)
        strength[0, node] = sent


@bare_kernel
def _fill_smaller_weights(
    start: Array, followee: Array, weight: Array, high: Array, low: Array, weight_to: Array, smaller: Array
) -> None:
    """The pairs come grouped by their better connected end, so only the other's short list is searched."""
    for pair in range(len(high)):
        if pair == 0 or high[pair] != high[pair - 1]:
            for tie in range(start[high[pair]], start[high[pair] + 1]):
                weight_to[followee[tie]] = weight[tie]
        tie = start[low[pair]]
        while followee[tie] != high[pair]:
            tie += 1
        smaller[pair] = min(weight[tie], weight_to[low[pair]])


def turned_round(start: Array, followee: Array) -> Graph:
    """Each node's followers, in ascending order. Repeats among the ties are kept."""
    reversed_start = np.zeros(len(start), np.int64)
    np.cumsum(np.bincount(followee, minlength=len(start) - 1), out=reversed_start[1:])
    follower = np.empty(len(followee), np.int32)  # numpy asks for huge pages, where numba does not
    _fill_reversed(start, followee, reversed_start.astype(np.uint32), follower)
    return Graph(reversed_start, follower)


@bare_kernel
def _fill_reversed(start: Array, followee: Array, free: Array, follower: Array) -> None:
    # Unsigned indices spare numba's check for negative ones.
    for node in range(len(start) - 1):
        for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            other = np.uint32(followee[tie])
            follower[free[other]] = node
            free[other] += 1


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
