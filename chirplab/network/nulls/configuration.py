"""The erased configuration model: a uniform matching of stubs, without its repeats and self-ties."""

from collections.abc import Iterator

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.graph import Graph
from chirplab.network.random import new_state, shuffle


def configuration_graphs(graph: Graph, count: int, rng: np.random.Generator) -> Iterator[Graph]:
    """Yield independent draws."""
    in_stubs, state = graph.followee.copy(), new_state(rng)
    for _ in range(count):
        shuffle(in_stubs, state)
        yield Graph(*_erased(graph.start, in_stubs, np.empty_like(in_stubs)))


@kernel
def _erased(start: Array, in_stubs: Array, followee: Array) -> tuple[Array, Array]:
    taken_by = np.full(len(start) - 1, -1, np.int32)
    kept_start = np.zeros(len(start), np.int64)
    size = np.uint64(0)
    for node in range(len(start) - 1):
        taken_by[node] = node
        for other in in_stubs[start[node] : start[node + 1]]:
            followee[size] = other
            size += np.uint64(taken_by[np.uint32(other)] != node)
            taken_by[np.uint32(other)] = node
        kept_start[node + 1] = size
    return kept_start, followee[:size]
