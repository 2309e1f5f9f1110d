"""The null models for undirected networks, whose ties have two ends of one kind."""

from collections.abc import Iterator

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.graph import Graph
from chirplab.network.random import new_state, next_below

BURN_IN_SWEEPS = 30
SWEEPS_APART = 3


def undirected_null_graphs(graph: Graph, model: str, count: int, rng: np.random.Generator) -> Iterator[Graph]:
    """Yield draws for a graph that holds each tie both ways; the draws do too."""
    owner = graph.follower  # of each stub
    if model == "configuration":
        for _ in range(count):
            ends = rng.permutation(owner)
            yield Graph.from_ties(graph.n_nodes, ends, ends[::-1])
        return
    neighbour, mate = graph.followee.copy(), np.lexsort((owner, graph.followee))
    degree = graph.out_degree[owner]
    by_degree = np.argsort(degree, kind="stable")
    first, last = (np.searchsorted(degree[by_degree], degree, side) for side in ("left", "right"))
    state = new_state(rng)
    for draw in range(count):
        steps = graph.n_ties * (SWEEPS_APART if draw else BURN_IN_SWEEPS)
        _swap(graph.start, owner, neighbour, mate, by_degree, first, last, steps, state)
        yield Graph(graph.start, neighbour.copy())


@kernel
def _swap(
    start: Array,
    owner: Array,
    neighbour: Array,
    mate: Array,
    by_degree: Array,
    first: Array,
    last: Array,
    steps: int,
    state: Array,
) -> None:
    """Turn a–x and b–y into a–y and b–x, where a and b have equal degrees. A refusal is a step."""
    for _ in range(steps):
        one = next_below(state, len(owner))
        other = by_degree[first[one] + next_below(state, last[one] - first[one])]
        a, b, x, y = owner[one], owner[other], neighbour[one], neighbour[other]
        refused = a == y or b == x
        for place in range(start[a + 1] - start[a]):
            refused |= (neighbour[start[a] + place] == y) | (neighbour[start[b] + place] == x)
        if not refused:
            of_x, of_y = mate[one], mate[other]
            mate[one], mate[of_y], neighbour[one], neighbour[of_y] = of_y, one, y, a
            mate[other], mate[of_x], neighbour[other], neighbour[of_x] = of_x, other, x, b
