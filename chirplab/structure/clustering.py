"""Exact clustering and reciprocity, quick enough to repeat on every null draw.

Every node has a list of its neighbours of higher rank, so even a hub's list is short. A triangle is found
once: from its middle node, as a node that is in the lists of both the middle and the lower node.
"""

from typing import NamedTuple

import numpy as np

from chirplab.core.kernels import CACHED_VALUES, Array, aligned_empty, bare_kernel, prefetch
from chirplab.network.graph import Graph

# Lists are padded to whole chunks. A loop of fixed length spares a mispredicted branch for every tie.
CHUNK = 16
# One integer holds a count of triangles above this bit, and their top nodes' shares below it, so that one sum
# over a chunk gives both.
COUNT_BIT, LARGEST_SHARE = 58, 2.0**53


class Closure(NamedTuple):
    """How far ties close into triangles and mutual pairs."""

    clustering: float
    reciprocity: float


def closure(graph: Graph) -> Closure:
    """Return the mean local clustering of the undirected graph, and the share of ties that are returned.

    A node with k neighbours in t triangles has clustering 2t / (k (k − 1)), or 0 if k < 2.
    Clustering is NaN without nodes, and reciprocity without ties.
    """
    pairs, n_nodes = graph.pairs, graph.n_nodes
    share = 2 / np.maximum(pairs.degree * (pairs.degree - 1), 2)  # what one triangle adds to a node
    room = ((pairs.degree - (pairs.end - pairs.first)) // CHUNK + 1) * CHUNK
    first = (np.cumsum(room) - room).astype(np.uint32)
    higher = aligned_empty(room.sum(), pairs.lower.dtype)
    higher.fill(n_nodes)  # which is no node
    mark, queue = np.zeros((2, n_nodes + 1), np.uint64)
    lists = pairs.lower, pairs.first, pairs.end, higher, first, first.copy()
    total = _summed_shares(*lists, share, mark, queue)
    return Closure(
        min(total / n_nodes, 1.0) if n_nodes else np.nan,
        2 * len(pairs.mutual) / graph.n_ties if graph.n_ties else np.nan,
    )


@bare_kernel
def _summed_shares(
    lower: Array,
    lower_first: Array,
    lower_end: Array,
    higher: Array,
    first: Array,
    end: Array,
    share: Array,
    mark: Array,
    queue: Array,
) -> float:
    """The three nodes' shares, summed over all triangles. Unsigned indices spare numba a check.

    The lists `higher[first[i]:end[i]]` grow as the middle node moves down, so they hold only nodes above it.
    """
    one, half, counted = np.uint64(1), np.uint64(32), np.uint64(COUNT_BIT)
    total = 0.0
    for middle in range(len(share)):
        if len(lower) > 2 * CACHED_VALUES and middle + 2 < len(share):  # for the next two middle nodes
            for tie in range(np.uint64(lower_first[middle + 2]), np.uint64(lower_end[middle + 2])):
                prefetch(first, lower[tie])
                prefetch(end, lower[tie])
                prefetch(share, lower[tie])
            for tie in range(np.uint64(lower_first[middle + 1]), np.uint64(lower_end[middle + 1])):
                prefetch(higher, first[np.uint32(lower[tie])])
                prefetch(higher, end[np.uint32(lower[tie])])
        own_list = range(np.uint64(first[middle]), np.uint64(end[middle]))
        unit = 0.0
        for place in own_list:
            unit = max(unit, share[np.uint32(higher[place])])
        unit, scale = unit / LARGEST_SHARE, LARGEST_SHARE / unit
        for place in own_list:
            top = np.uint32(higher[place])
            mark[top] = (1 << COUNT_BIT) + np.int64(share[top] * scale + 0.5)

        ties, size = range(np.uint64(lower_first[middle]), np.uint64(lower_end[middle])), np.uint64(0)
        for tie in ties:
            low = np.uint32(lower[tie])
            prefetch(higher, first[low])
            queue[size] = (np.uint64(low) << half) + first[low]  # a node, and its next chunk
            size += one

        triangles, of_tops, of_lows = np.int64(0), 0.0, 0.0
        while size:
            unfinished = np.uint64(0)
            for place in range(size):
                waiting = queue[place]
                chunk, found = np.uint64(np.uint32(waiting)), np.uint64(0)
                prefetch(higher, chunk + np.uint64(2 * CHUNK - 1))
                for slot in range(CHUNK):
                    top = np.uint32(higher[chunk + np.uint64(slot)])
                    found += mark[top]
                triangles += np.int64(found >> counted)
                of_lows += np.int64(found >> counted) * share[waiting >> half]
                of_tops += np.int64(found & ((one << counted) - one))
                queue[unfinished] = waiting + np.uint64(CHUNK)
                unfinished += np.uint64(top < middle)
            size = unfinished
        total += of_tops * unit + triangles * share[middle] + of_lows

        for tie in ties:
            low = np.uint32(lower[tie])
            last = end[low]
            higher[last], end[low] = middle, last + 1
        for place in own_list:
            mark[np.uint32(higher[place])] = 0
    return total
