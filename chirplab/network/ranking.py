"""A network's tied pairs without direction, in the order that makes triangles quick to count."""

from typing import NamedTuple

import numpy as np

from chirplab.core.kernels import CACHED_VALUES, Array, bare_kernel, prefetch

AHEAD = np.uint64(24)  # ties; in a large network, their places are fetched early


class Pairs(NamedTuple):
    """Nodes are ranked from the best connected down, and `node[r]` has rank r.

    Each pair is listed once: rank r is tied to the lower ranks `lower[first[r]:end[r]]`.
    `mutual` has a row of two ranks for each pair that is tied both ways, and `degree` each rank's neighbours.
    """

    node: Array
    first: Array
    end: Array
    lower: Array
    mutual: Array
    degree: Array


def node_type(n_nodes: int) -> type[np.integer]:
    """The narrowest type for the numbers 0 … `n_nodes`. Null draws are limited by the cache's size."""
    return np.uint16 if n_nodes < 2**16 else np.int32


def ranked_pairs(start: Array, followee: Array, stubs: Array) -> Pairs:
    """`stubs` is each node's ties, sent and received."""
    # Any ranking gives the same pairs, and numpy sorts 16-bit keys in linear time.
    node = np.argsort(np.minimum(stubs, 2**16 - 1).astype(np.uint16), kind="stable")[::-1]
    kind, degree = node_type(len(node)), stubs[node]
    rank, met_by = np.empty(len(node), kind), np.full(len(node), len(node), kind)
    rank[node] = np.arange(len(node), dtype=kind)
    first = (np.cumsum(degree) - degree).astype(np.uint32)
    end, lower = first.copy(), np.empty(2 * len(followee), kind)
    mutual = np.empty((len(followee) // 2, 2), kind)
    n_mutual = _fill_pairs(start, followee, rank, first, end, met_by, lower, mutual)
    mutual = mutual[:n_mutual]
    return Pairs(node, first, end, lower, mutual, degree - np.bincount(mutual.ravel(), minlength=len(node)))


@bare_kernel
def _fill_pairs(
    start: Array,
    followee: Array,
    rank: Array,
    first: Array,
    end: Array,
    met_by: Array,
    lower: Array,
    mutual: Array,
) -> int:
    """File each tie under its higher end, which has room for all its stubs. Then take out the repeats."""
    fetch_until = np.uint64(len(followee)) - AHEAD if len(followee) > CACHED_VALUES else np.uint64(0)
    for node in range(len(rank)):
        one = np.uint32(rank[node])
        for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            other = np.uint32(rank[np.uint32(followee[tie])])
            high = min(one, other)
            place = end[high]
            lower[place], end[high] = max(one, other), place + 1
            if tie < fetch_until:
                prefetch(lower, end[np.uint32(rank[np.uint32(followee[tie + AHEAD])])])
    n_mutual = 0
    for top in range(len(rank)):
        last = np.uint64(end[top]) - np.uint64(1)
        for back in range(np.uint64(end[top] - first[top])):
            place = last - back  # backwards, so that a repeat can be replaced by a tie already checked
            low = np.uint32(lower[place])
            if met_by[low] == top:
                mutual[n_mutual, 0], mutual[n_mutual, 1] = top, low
                n_mutual += 1
                end[top] -= 1
                lower[place] = lower[end[top]]
            met_by[low] = top
    return n_mutual
