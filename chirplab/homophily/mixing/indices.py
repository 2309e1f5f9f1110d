"""The measures of mixing, for many assignments of one attribute to the nodes at once.

An undirected graph holds each tie both ways, which leaves every share and mean as it is. A node's
neighbours are those whom it follows. Ties count by their weight, except in polarization, whose added 1 and 2
are counts. Whatever is undefined comes out as NaN.
"""

from typing import NamedTuple

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.homophily.mixing.attribute import Attribute
from chirplab.network.correlation import tie_correlation
from chirplab.network.graph import Graph, weight_of
from chirplab.network.inequality import sum_of_absdiffs

MEASURES = (
    "cross_group_ratio",
    "same_group_ratio",
    "assortativity",
    "isolation",
    "polarization",
    "diversity",
)


class Neighbourhoods(NamedTuple):
    """Arrays of shape (assignments, nodes). A node without neighbours has 0 in each."""

    same_group: Array  # the weight of ties to the node's own group
    diversity: Array  # 1 − Σ p², over the groups' shares p of the neighbours
    exposure: Array  # the mean, over neighbours, of the first group's share of their followers
    polarization: Array  # 2 |½ − (1 + neighbours in the first group) / (2 + neighbours in either)|


def mixing_measures(graph: Graph, attribute: Attribute, assignments: Array) -> Array:
    """A row of `MEASURES` for each row of `assignments`, which holds every node's group or number."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if attribute.numbers is None:
            return _of_groups(graph, attribute, assignments)
        return _of_numbers(graph, assignments)


def neighbourhoods(graph: Graph, attribute: Attribute, groups: Array) -> Neighbourhoods:
    turned = graph.reversed
    ties = graph.start, graph.followee, graph.weight, turned.start, turned.followee, turned.weight
    return Neighbourhoods(*_neighbourhoods(*ties, groups, max(len(attribute.names), 2), *attribute.compared))


def _of_groups(graph: Graph, attribute: Attribute, groups: Array) -> Array:
    around = neighbourhoods(graph, attribute, groups)
    n, sizes, has_neighbours = graph.n_nodes, attribute.sizes, graph.out_degree > 0

    sent, received = (_by_group(groups, ends, len(sizes)) for ends in (graph.out_strength, graph.in_strength))
    # Each total is the sum of its own parts, so that a share of 1 is exactly 1 with fractional weights too.
    same_by_degrees = (sent * received).sum(axis=1) / (sent.sum(axis=1) * received.sum(axis=1))
    same_among_ties = around.same_group.sum(axis=1) / graph.out_strength.sum()
    same_among_pairs = (sizes * (sizes - 1)).sum() / np.float64(n * (n - 1))

    first, second = ((groups == group) & has_neighbours for group in attribute.compared)
    first_exposure, second_exposure = (
        (around.exposure * members).sum(axis=1) / members.sum(axis=1) for members in (first, second)
    )
    has_both = len(sizes) > 1 and sizes[list(attribute.compared)].all()
    return np.column_stack(
        [
            (1 - same_among_ties) / (1 - same_among_pairs),
            same_among_ties / same_among_pairs,
            (same_among_ties - same_by_degrees) / (1 - same_by_degrees),
            first_exposure - second_exposure,
            around.polarization.mean(axis=1) if has_both else np.full(len(groups), np.nan),
            around.diversity.sum(axis=1) / has_neighbours.sum(),
        ]
    )


def _by_group(groups: Array, strength: Array, n_groups: int) -> Array:
    cells = groups + n_groups * np.arange(len(groups))[:, None]
    return np.bincount(cells.ravel(), np.tile(strength, len(groups)), n_groups * len(groups)).reshape(
        -1, n_groups
    )


def _of_numbers(graph: Graph, numbers: Array) -> Array:
    absdiff_of_pairs = sum_of_absdiffs(numbers[0]) / (graph.n_nodes * (graph.n_nodes - 1) / 2)
    measures = np.full((len(numbers), len(MEASURES)), np.nan)
    absdiff_of_ties = (
        _absdiff_on_ties(graph.start, graph.followee, graph.weight, numbers) / graph.total_weight
    )
    measures[:, MEASURES.index("cross_group_ratio")] = absdiff_of_ties / absdiff_of_pairs
    measures[:, MEASURES.index("assortativity")] = [tie_correlation(graph, row, row) for row in numbers]
    return measures


@kernel
def _absdiff_on_ties(start: Array, followee: Array, weight: Array | None, numbers: Array) -> Array:
    totals = np.zeros(len(numbers))
    for row in range(len(numbers)):
        number = numbers[row]
        for node in range(len(number)):
            absdiff = 0.0
            for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
                absdiff += weight_of(weight, tie) * abs(number[node] - number[np.uint32(followee[tie])])
            totals[row] += absdiff
    return totals


@kernel
def _neighbourhoods(
    start: Array,
    followee: Array,
    weight: Array | None,
    reversed_start: Array,
    follower: Array,
    reversed_weight: Array | None,
    groups: Array,
    n_groups: int,
    first: int,
    second: int,
) -> tuple[Array, Array, Array, Array]:
    same_group, diversity = np.zeros(groups.shape), np.zeros(groups.shape)
    exposure, polarization = np.zeros(groups.shape), np.zeros(groups.shape)
    share, to_group = np.zeros(groups.shape[1]), np.zeros(n_groups)
    for row in range(len(groups)):
        group = groups[row]
        for node in range(len(group)):
            from_first = from_second = 0.0
            for tie in range(np.uint64(reversed_start[node]), np.uint64(reversed_start[node + 1])):
                theirs = group[np.uint32(follower[tie])]
                from_first += weight_of(reversed_weight, tie) * (theirs == first)
                from_second += weight_of(reversed_weight, tie) * (theirs == second)
            share[node] = from_first / (from_first + from_second) if from_first else 0.0
        for node in range(len(group)):
            if start[node] == start[node + 1]:
                continue
            shares, in_first, in_second = 0.0, 0, 0
            for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
                other = np.uint32(followee[tie])
                theirs = group[other]
                to_group[np.uint32(theirs)] += weight_of(weight, tie)
                shares += weight_of(weight, tie) * share[other]
                in_first += theirs == first
                in_second += theirs == second
            same_group[row, node] = to_group[group[node]]
            strength = squares = 0.0
            for each in range(n_groups):
                strength += to_group[each]
                squares += to_group[each] ** 2
                to_group[each] = 0
            exposure[row, node] = shares / strength
            polarization[row, node] = 2 * abs(0.5 - (1 + in_first) / (2 + in_first + in_second))
            diversity[row, node] = 1 - squares / strength**2
    return same_group, diversity, exposure, polarization
