"""Shortest paths in the largest strongly connected component, by bit-parallel breadth-first search."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, aligned_empty, bare_kernel
from chirplab.network.graph import Graph

EXACT_UP_TO = 50_000  # nodes in the component
SAMPLED_SOURCES = 2_048
WORDS = 8  # a node's bits fill one cache line
BATCH = 64 * WORDS  # nodes searched at once, one bit each


@dataclass(frozen=True)
class Distances:
    """`std_error` is None when the mean is exact. The true diameter lies from `diameter` to `at_most`."""

    size: int
    mean: float
    diameter: int
    at_most: int
    std_error: float | None = None


def component_labels(graph: Graph, connection: str) -> Array:
    """Each node's "weak" or "strong" component."""
    return connected_components(graph.to_sparse(), connection=connection)[1]


def distances(graph: Graph, strong: Array, exact_up_to: int, rng: np.random.Generator) -> Distances:
    """Measure the largest of the components `strong`.

    Among equally large ones it takes the most compact, so that the naming of nodes decides nothing.
    """
    sizes = np.bincount(strong, minlength=1)
    size = int(sizes.max())
    if size < 2:
        raise NotEstimable("no two nodes can reach each other")
    is_exact = size <= max(exact_up_to, SAMPLED_SOURCES)
    measured = (
        _exact(component) if is_exact else _sampled(component, rng)
        for component in _components(graph, strong, sizes == size)
    )
    return min(measured, key=lambda found: (found.mean, found.diameter))


def _components(graph: Graph, labels: Array, wanted: Array) -> list[Graph]:
    """The wanted components, which are all of one size, each with its nodes numbered from 0."""
    if wanted.sum() == 1:
        return [graph.subgraph(wanted[labels])]
    members = np.flatnonzero(wanted[labels])
    size = len(members) // int(wanted.sum())
    number = np.empty(graph.n_nodes, np.int64)
    number[members[np.argsort(labels[members], kind="stable")]] = np.arange(len(members))
    inside = wanted[labels[graph.follower]] & (labels[graph.follower] == labels[graph.followee])
    joined = Graph.from_ties(len(members), number[graph.follower[inside]], number[graph.followee[inside]])
    starts = (joined.start[first : first + size + 1] for first in range(0, len(members), size))
    return [Graph(start - start[0], joined.followee[start[0] : start[-1]] % size) for start in starts]


def _exact(component: Graph) -> Distances:
    size = component.n_nodes
    # Sources that spread equally fast share a batch, which ends only with its slowest.
    two_steps = component.to_sparse() @ component.out_degree
    totals, longest = _paths_from(component, np.argsort(-two_steps))
    return Distances(size, int(totals.sum()) / (size * (size - 1)), longest, longest)


def _sampled(component: Graph, rng: np.random.Generator) -> Distances:
    size = component.n_nodes
    totals, longest = _paths_from(component, rng.choice(size, SAMPLED_SOURCES, replace=False))
    means = totals / (64 * (size - 1))  # each word is a random group of 64 sources
    std_error = means.std(ddof=1) * np.sqrt((1 - SAMPLED_SOURCES / size) / len(means))

    # A sample misses the outskirts, where the longest paths end. So search from the nodes farthest from
    # a hub, in both directions. No path among the rest is longer than their detour through the hub.
    hub, detour = int(np.argmax(component.out_degree * component.in_degree)), 0
    for along, against in ((component, component.reversed), (component.reversed, component)):
        steps_to_hub = dijkstra(against.to_sparse(), indices=hub, unweighted=True)
        farthest_first = np.argsort(-steps_to_hub, kind="stable")
        longest = max(longest, _paths_from(along, farthest_first[:BATCH])[1])
        detour += int(steps_to_hub[farthest_first[BATCH]])
    return Distances(size, float(means.mean()), longest, max(longest, detour), float(std_error))


def _paths_from(component: Graph, sources: Array) -> tuple[Array, int]:
    """The summed distances from each 64 sources to all nodes, and the longest distance."""
    batches = [_paths_of_batch(component, sources[at : at + BATCH]) for at in range(0, len(sources), BATCH)]
    return np.concatenate([totals for totals, _ in batches]), max(longest for _, longest in batches)


def _paths_of_batch(component: Graph, sources: Array) -> tuple[Array, int]:
    n_nodes, totals = component.n_nodes, np.zeros(WORDS, np.int64)
    ties = component.start, component.followee, component.reversed.start, component.reversed.followee
    bits = aligned_empty(2 * n_nodes * WORDS, np.uint64).reshape(2, n_nodes, WORDS)
    bits[0] = np.packbits(np.arange(BATCH) >= len(sources), bitorder="little").view("<u8")  # no source
    missing, lists = np.full(n_nodes, len(sources), np.int32), np.zeros((3, n_nodes + 1), np.uint32)
    return totals, _search(*ties, sources, bits, missing, lists, totals)


@bare_kernel
def _search(
    start: Array,
    followee: Array,
    reversed_start: Array,
    follower: Array,
    sources: Array,
    bits: Array,
    missing: Array,
    lists: Array,
    totals: Array,
) -> int:
    """Bit s of `reached[v]` says that source s has reached v. Each step ORs in the bits of v's followers."""
    n_nodes, reached, grown = len(missing), bits[0], bits[1]
    changed, candidates, listed_at = lists[0], lists[1], lists[2]

    # The first step follows the sources' own ties.
    for bit, source in enumerate(sources):
        mask = np.uint64(1) << np.uint64(bit % 64)
        reached[source, bit // 64] |= mask
        missing[source] -= 1
        for node in followee[start[source] : start[source + 1]]:
            reached[node, bit // 64] |= mask
            missing[node] -= 1
            totals[bit // 64] += 1
    steps, n_changed = 1, n_nodes

    while True:
        n_candidates = 0
        if n_changed > n_nodes // 8:
            for node in range(n_nodes):
                candidates[n_candidates] = node
                n_candidates += missing[node] > 0
        else:  # on long paths, only a few nodes can learn anything at each step
            for known in changed[:n_changed]:
                for node in followee[start[known] : start[known + 1]]:
                    candidates[n_candidates] = node
                    n_candidates += (missing[node] > 0) & (listed_at[node] != steps)
                    listed_at[node] = steps

        for place in range(n_candidates):
            target = candidates[place]
            # Named, so that they stay in registers.
            a, b, c, d = reached[target, 0], reached[target, 1], reached[target, 2], reached[target, 3]
            e, f, g, h = reached[target, 4], reached[target, 5], reached[target, 6], reached[target, 7]
            for tie in range(np.uint64(reversed_start[target]), np.uint64(reversed_start[target + 1])):
                i = np.uint32(follower[tie])
                a, b, c, d = a | reached[i, 0], b | reached[i, 1], c | reached[i, 2], d | reached[i, 3]
                e, f, g, h = e | reached[i, 4], f | reached[i, 5], g | reached[i, 6], h | reached[i, 7]
                if steps > 1 and not ~(a & b & c & d & e & f & g & h):
                    break
            grown[place, 0], grown[place, 1], grown[place, 2], grown[place, 3] = a, b, c, d
            grown[place, 4], grown[place, 5], grown[place, 6], grown[place, 7] = e, f, g, h

        n_changed = 0
        for place in range(n_candidates):
            target, arrivals = candidates[place], 0
            for word in range(WORDS):
                new = _count_bits(grown[place, word] & ~reached[target, word])
                reached[target, word] |= grown[place, word]
                totals[word] += (steps + 1) * new
                arrivals += new
            missing[target] -= arrivals
            changed[n_changed] = target
            n_changed += arrivals > 0
        if not n_changed:
            return steps
        steps += 1


@bare_kernel
def _count_bits(bits: np.uint64) -> int:
    """The compiler turns this into one instruction."""
    pairs, nibbles = np.uint64(0x3333333333333333), np.uint64(0x0F0F0F0F0F0F0F0F)
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    return int(
        np.int64(
            (((bits + (bits >> np.uint64(4))) & nibbles) * np.uint64(0x0101010101010101)) >> np.uint64(56)
        )
    )
