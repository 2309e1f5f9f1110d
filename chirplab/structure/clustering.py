"""Exact clustering and reciprocity, quick enough to repeat on every null draw.

Nodes are ranked from the best connected down. A pair is stored once, in the list of its lower node, so
even a hub's list is short. A triangle is then found once: from its middle node, as a node that is in the
lists of both the middle and the lower node.
"""

from typing import NamedTuple

import numpy as np

from chirplab.core.kernels import Array, kernel, prefetch
from chirplab.network.graph import Graph

# Lists are padded to whole chunks. A loop of fixed length spares a mispredicted branch for every tie.
CHUNK = 8
AHEAD = 24  # ties; their lists are fetched early


class Closure(NamedTuple):
    """How far ties close into triangles and mutual pairs."""

    clustering: float
    reciprocity: float


def closure(graph: Graph) -> Closure:
    """Return the mean local clustering of the undirected graph, and the share of ties that are returned.

    A node with k neighbours in t triangles has clustering 2t / (k (k − 1)), or 0 if k < 2.
    Clustering is NaN without nodes, and reciprocity without ties.
    """
    stubs = np.bincount(graph.followee, minlength=graph.n_nodes) + graph.out_degree
    # Any ranking gives the same counts, and numpy sorts 16-bit keys in linear time.
    rank = np.empty(graph.n_nodes, np.uint32)
    order = np.argsort(np.minimum(stubs, 2**16 - 1).astype(np.uint16), kind="stable")
    rank[order[::-1]] = np.arange(graph.n_nodes)
    triangles, degree = _triangles(*_by_higher_end(graph.start, graph.followee, rank))
    local = 2 * triangles / np.maximum(degree * (degree - 1), 1)
    returned = 2 * graph.n_ties - int(degree.sum())
    return Closure(
        float(np.sort(local).mean()) if graph.n_nodes else np.nan,  # sorted, so ids cannot alter the rounding
        returned / graph.n_ties if graph.n_ties else np.nan,
    )


@kernel
def _by_higher_end(start: Array, followee: Array, rank: Array) -> tuple[Array, Array, Array]:
    """Each tie's lower end, grouped by its higher end; and the chunk at which each node's list begins."""
    n_nodes = len(rank)
    lower_start, first_chunk = np.zeros(n_nodes + 1, np.uint32), np.zeros(n_nodes + 1, np.uint32)
    for node in range(n_nodes):
        one = rank[node]
        for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            other = rank[np.uint32(followee[tie])]
            lower_start[min(one, other)] += 1
            first_chunk[max(one, other)] += 1
    ties = chunks = 0
    for node in range(n_nodes + 1):
        ties += lower_start[node]
        lower_start[node] = ties
        first_chunk[node], chunks = chunks, chunks + first_chunk[node] // CHUNK + 1
    lower = np.empty(ties, np.uint32)
    for node in range(n_nodes):
        one = rank[node]
        for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            other = rank[np.uint32(followee[tie])]
            lower_start[min(one, other)] -= 1
            lower[lower_start[min(one, other)]] = max(one, other)
    return lower_start, lower, first_chunk


@kernel
def _triangles(lower_start: Array, lower: Array, first_chunk: Array) -> tuple[Array, Array]:
    """Each node's triangles and distinct neighbours. Indices are unsigned, which numba need not check."""
    n_nodes, n_chunks = len(lower_start) - 1, np.int64(first_chunk[-1])
    width, last_tie = np.uint64(CHUNK), np.uint64(len(lower) - 1)
    higher = np.full(n_chunks * CHUNK, n_nodes, np.uint32)  # the padding is a node that is never marked
    list_end = np.empty(n_nodes, np.uint32)
    for node in range(n_nodes):
        list_end[node] = first_chunk[node] * CHUNK
    triangles, degree = np.zeros(n_nodes + 1, np.int64), np.zeros(n_nodes, np.int64)
    marked, met_by = np.zeros(n_nodes + 1, np.uint8), np.full(n_nodes, n_nodes, np.uint32)
    queued, owner = np.empty(n_chunks + 1, np.uint32), np.empty(n_chunks + 1, np.uint32)
    closing = np.empty(n_chunks + 1, np.uint32)

    for middle in range(n_nodes):
        own_list = higher[first_chunk[middle] * CHUNK : list_end[middle]]
        for top in own_list:
            marked[top] = 1
        tail = np.uint64(0)
        for tie in range(np.uint64(lower_start[middle]), np.uint64(lower_start[middle + 1])):
            low, coming = lower[tie], lower[min(tie + np.uint64(AHEAD), last_tie)]
            prefetch(higher, first_chunk[coming] * width)
            prefetch(met_by, coming)
            prefetch(list_end, coming)
            prefetch(triangles, coming)
            queued[tail], owner[tail] = first_chunk[low], low
            tail += np.uint64(met_by[low] != middle)  # a mutual pair comes twice
            met_by[low] = middle
        n_lower, head, n_closing, total = tail, np.uint64(0), np.uint64(0), 0

        while head < tail:
            chunk, low = queued[head], owner[head]
            head += np.uint64(1)
            prefetch(higher, (chunk + np.uint64(2)) * width)
            found = 0
            for slot in range(CHUNK):
                found += marked[higher[chunk * width + np.uint64(slot)]]
            triangles[low] += found
            total += found
            closing[n_closing] = chunk
            n_closing += np.uint64(found > 0)
            queued[tail], owner[tail] = chunk + 1, low
            tail += np.uint64(chunk * width + width < list_end[low])
        triangles[middle] += total
        for chunk in closing[:n_closing]:
            for slot in range(CHUNK):
                top = higher[chunk * width + np.uint64(slot)]
                triangles[top] += marked[top]

        for low in owner[:n_lower]:
            higher[list_end[low]] = middle
            list_end[low] += 1
        for top in own_list:
            marked[top] = 0
        degree[middle] = len(own_list) + np.int64(n_lower)
    return triangles[:n_nodes], degree
