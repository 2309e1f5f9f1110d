"""The null models for undirected networks. The observed graph holds each tie both ways, and a draw once."""

from collections.abc import Iterator

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.graph import Graph
from chirplab.network.nulls.chain import grouped, renamed_within, rounds_before_draws
from chirplab.network.random import new_state, next_below, shuffle

ROUNDS_APART = 2  # a round moves half of the ties at each of their ends


def undirected_configuration_graphs(graph: Graph, count: int, rng: np.random.Generator) -> Iterator[Graph]:
    """Pair the stubs uniformly, and erase repeats and self-ties."""
    stubs, state = graph.follower.copy(), new_state(rng)
    for _ in range(count):
        shuffle(stubs, state)
        ends = stubs.reshape(2, -1)
        yield Graph.from_ties(graph.n_nodes, ends.min(axis=0), ends.max(axis=0))


def undirected_joint_degree_graphs(graph: Graph, count: int, rng: np.random.Generator) -> Iterator[Graph]:
    """Curveball trades between nodes of equal degree, which then also exchange their names."""
    owner, neighbour = graph.follower, graph.followee.copy()  # of each stub
    mate = np.lexsort((owner, neighbour)).astype(np.int32)
    alike, state = grouped(np.full(graph.n_nodes, True), graph.out_degree), new_state(rng)
    for rounds in rounds_before_draws(graph, count, ROUNDS_APART):
        for _ in range(rounds):
            _trade_round(graph.start, owner, neighbour, mate, *alike, state)
        name, once = renamed_within(alike, state), np.flatnonzero(owner < neighbour)
        yield Graph.from_ties(graph.n_nodes, name.take(owner.take(once)), name.take(neighbour.take(once)))


@kernel
def _trade_round(
    start: Array, owner: Array, neighbour: Array, mate: Array, members: Array, classes: Array, state: Array
) -> None:
    """Pair off nodes of one class, and deal out anew the neighbours that only one of the two has."""
    listed_by = np.full((2, len(start) - 1), -1, np.int32)
    stubs = np.empty(2 * len(start), np.uint32)
    for group in range(len(classes) - 1):
        nodes = members[classes[group] : classes[group + 1]]
        shuffle(nodes, state)
        for place in range(1, len(nodes), 2):
            pair, size = nodes[place - 1 : place + 1], 0
            for side, node in enumerate(pair):
                listed_by[side, node] = node
                for other in neighbour[start[node] : start[node + 1]]:
                    listed_by[side, np.uint32(other)] = node
            for side, node in enumerate(pair):
                for stub in range(start[node], start[node + 1]):
                    stubs[size] = stub
                    size += listed_by[1 - side, np.uint32(neighbour[stub])] != pair[1 - side]
            for last in range(1, size):
                one, two = stubs[last], stubs[next_below(state, last + 1)]
                neighbour[one], neighbour[two] = neighbour[two], neighbour[one]
                mate[one], mate[two] = mate[two], mate[one]
            for stub in stubs[:size]:
                mate[mate[stub]], neighbour[mate[stub]] = stub, owner[stub]
