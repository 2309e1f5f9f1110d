"""The erased configuration model: a uniform matching of stubs, without its repeats and self-ties."""

from collections.abc import Iterator

import numpy as np

from chirplab.core.kernels import Array, bare_kernel
from chirplab.network.graph import Graph
from chirplab.network.random import new_state, shuffle


def configuration_graphs(graph: Graph, count: int, rng: np.random.Generator) -> Iterator[Graph]:
    """Yield independent draws."""
    in_stubs, state = graph.narrow_followee.copy(), new_state(rng)
    for _ in range(count):
        shuffle(in_stubs, state)
        start, followee = np.zeros_like(graph.start), np.empty_like(in_stubs)
        in_degree = graph.in_degree.copy()
        _erase(graph.start, in_stubs, np.full(graph.n_nodes, -1, np.int32), start, followee, in_degree)
        yield Graph(start, followee[: start[-1]]).with_in_degree(in_degree)


@bare_kernel
def _erase(
    start: Array, in_stubs: Array, taken_by: Array, kept_start: Array, followee: Array, in_degree: Array
) -> None:
    size = np.uint64(0)
    for node in range(len(start) - 1):
        taken_by[node] = node
        for stub in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            other = np.uint32(in_stubs[stub])
            if taken_by[other] == node:
                in_degree[other] -= 1
            else:
                taken_by[other], followee[size] = node, other
                size += np.uint64(1)
        kept_start[node + 1] = size
