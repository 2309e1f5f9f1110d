"""Communities by the Louvain method, in an order that the network itself decides."""

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.graph import Graph

REFINEMENTS = 3
FIRST_RESOLUTION = 3.0  # at 1, the first level sometimes floods two communities into one, for good
VISITS_PER_NODE = 12  # networks with real communities settle sooner; the others never do


def find_communities(graph: Graph, tie_break: Array | None = None) -> Array:
    """Return each node's community, numbered from 0 by falling size. Directions are ignored.

    No randomness is used, and the numbering of nodes matters only between nodes whose places in the
    network look alike. `tie_break`, a number for each node, orders those too.
    """
    from scipy.sparse import csr_array

    keys = [] if tie_break is None else [tie_break]
    order = np.lexsort([*keys, fingerprints(graph)])
    rank = np.argsort(order).astype(np.int32)
    ends = rank[graph.follower], rank[graph.followee]
    ties = csr_array((np.ones(graph.n_ties), ends), shape=(graph.n_nodes,) * 2)
    links = ties + ties.T

    def local_moving(weights: csr_array, start: Array, resolution: float = 1.0) -> Array:
        arrays = weights.indptr.astype(np.int64), weights.indices.astype(np.int32, copy=False), weights.data
        community, degree = start.astype(np.int64), weights.sum(axis=1)
        volume = np.bincount(community, degree, len(community)).astype(float)
        scratch = np.zeros(len(start)), np.zeros(len(start), bool), np.zeros(len(start) + 1, np.int64)
        _move_nodes(*arrays, community, degree, volume, degree.sum(), resolution, *scratch)
        return np.unique(community, return_inverse=True)[1]

    level, community = links, np.arange(graph.n_nodes)
    merged = local_moving(links, community, FIRST_RESOLUTION)
    while len(merged):
        community = merged[community]
        members = csr_array((np.ones(len(merged)), (np.arange(len(merged)), merged)))
        level = (members.T.tocsr() @ level @ members).tocsr()
        merged = local_moving(level, np.arange(level.shape[0]))
        if merged.max() + 1 == len(merged):
            break
    community = local_moving(links, community)  # merging strands some nodes on the wrong side
    return np.argsort(np.argsort(-np.bincount(community), kind="stable"))[community][rank]


def fingerprints(graph: Graph) -> Array:
    """A hash of each node's surroundings, by colour refinement."""

    def over_neighbours(colour: Array, side: Graph) -> Array:
        running = np.zeros(side.n_ties + 1, np.uint64)
        np.cumsum(colour[side.followee], out=running[1:])
        return np.diff(running[side.start])

    colour = np.ones(graph.n_nodes, np.uint64)
    for _ in range(REFINEMENTS):
        for side in (graph, graph.reversed):
            colour = (colour * 31 + over_neighbours(colour, side)) * np.uint64(0x9E3779B97F4A7C15)
            colour ^= colour >> 29
    return colour


@kernel
def _move_nodes(
    start: Array,
    neighbour: Array,
    weight: Array,
    community: Array,
    degree: Array,
    volume: Array,
    total: float,
    resolution: float,
    weight_to: Array,
    settled: Array,
    candidates: Array,
) -> None:
    """Move nodes to the community that adds most modularity, revisiting the neighbours of each mover."""
    for _ in range(VISITS_PER_NODE):
        for node in range(len(community)):
            if settled[node]:
                continue
            settled[node], size = True, 0
            for link in range(np.uint64(start[node]), np.uint64(start[node + 1])):
                if neighbour[link] != node:
                    group = np.uint64(community[np.uint64(neighbour[link])])
                    candidates[np.uint64(size)] = group
                    size += weight_to[group] == 0
                    weight_to[group] += weight[link]
            best = current = community[node]
            volume[current] -= degree[node]
            cost = resolution * degree[node]
            best_gain = weight_to[current] * total - cost * volume[current]  # whole numbers, so exact
            for place in range(size):
                other = candidates[place]
                gain = weight_to[other] * total - cost * volume[other]
                if gain > best_gain or (gain == best_gain and best != current and other < best):
                    best, best_gain = other, gain
                weight_to[other] = 0
            community[node] = best
            volume[best] += degree[node]
            if best != current:
                for link in range(np.uint64(start[node]), np.uint64(start[node + 1])):
                    adjacent = np.uint64(neighbour[link])
                    settled[adjacent] &= community[adjacent] == best
