"""Cells for any terms: every pair, grouped by its agents' covariates, or a weighted sample of pairs."""

import numpy as np

from chirplab.core.kernels import Array
from chirplab.network.graph import Graph
from chirplab.selection.history import TieHistory
from chirplab.selection.stergm.likelihood import MUTUAL, Cells, cells_of, undirected_cells
from chirplab.selection.terms import TWOPATH, Covariates, two_paths


def observed_statistics(history: TieHistory, covariates: Covariates, model: str, week: int) -> Array:
    """The change in each statistic from the ties that began, or ended, in the step after `week`."""
    follower, followee, n_mutual = history.changed(model, week)
    observed = covariates.of_pairs(follower, followee).sum(axis=1)
    observed[MUTUAL] = n_mutual
    return observed if model == "formation" else -observed


def node_classes(covariates: Covariates) -> tuple[Array, Array]:
    """One member of each class of nodes that no term tells apart, and each node's class."""
    if TWOPATH in covariates.terms:
        return (np.arange(covariates.graph.n_nodes),) * 2
    values = np.nan_to_num(np.column_stack(list(covariates.of_nodes.values())), nan=-1)
    _, member, node_class = np.unique(values, axis=0, return_index=True, return_inverse=True)
    return member, node_class


def count_cells(covariates: Covariates, model: str) -> int:
    """About how many cells `every_pair` makes."""
    graph, (member, node_class) = covariates.graph, node_classes(covariates)
    n_classes = len(member)
    tied = np.sort(node_class[graph.follower] * n_classes + node_class[graph.followee])
    untied = n_classes * (n_classes + 1) // 2 if model == "formation" else 0
    return int(np.count_nonzero(np.diff(tied, prepend=-1))) + untied


def every_pair(covariates: Covariates, model: str) -> list[Cells]:
    """Exact cells: one for each two classes of nodes and each state of a pair."""
    graph, (member, node_class) = covariates.graph, node_classes(covariates)
    n_classes = len(member)
    sender, receiver = node_class[graph.follower], node_class[graph.followee]
    unordered = np.minimum(sender, receiver) * n_classes + np.maximum(sender, receiver)
    one_way, mutual = _kinds_of_tie(graph)

    def cells(both: bool, code: Array, count: Array) -> Cells:
        first, second = np.divmod(code, n_classes)
        return _cells(covariates, model, both, member[first], member[second], count.astype(float))

    single = cells(False, *np.unique((sender * n_classes + receiver)[one_way], return_counts=True))
    if model == "persistence":
        return [single, cells(True, *np.unique(unordered[mutual], return_counts=True))]
    size = np.bincount(node_class, minlength=n_classes)
    untied = np.triu(np.outer(size, size), 1) + np.diag(size * (size - 1) // 2)
    untied = untied.ravel() - np.bincount(unordered[one_way | mutual], minlength=n_classes**2)
    return [single, cells(True, np.flatnonzero(untied), untied[untied > 0])]


def sampled_pairs(covariates: Covariates, model: str, draws: int, rng: np.random.Generator) -> list[Cells]:
    """Cells for about `draws` pairs, each weighted by the inverse of its chance of being drawn."""
    graph = covariates.graph
    one_way, mutual = _kinds_of_tie(graph)

    def of_ties(both: bool, ties: Array, size: int) -> Cells:
        drawn = ties if len(ties) <= size else rng.choice(ties, size)
        weight = np.full(len(drawn), len(ties) / max(len(drawn), 1))
        ends = graph.follower[drawn], graph.followee[drawn]
        return _cells(covariates, model, both, *ends, weight, size if len(ties) > size else 0)

    single = of_ties(False, np.flatnonzero(one_way), draws // 2)
    if model == "persistence":
        return [single, of_ties(True, np.flatnonzero(mutual), draws // 2)]
    return [single, _sampled_untied(covariates, draws // 2, rng)]


def _sampled_untied(covariates: Covariates, draws: int, rng: np.random.Generator) -> Cells:
    """Favour the pairs that terms single out: those of hubs, and those that a two-path joins."""
    graph = covariates.graph
    degree = graph.out_degree + graph.in_degree + 1.0
    node_chance = (1 / graph.n_nodes + degree / degree.sum() + degree**2 / (degree**2).sum()) / 3
    paths_from_tie = graph.out_degree[graph.followee]
    n_paths = int(paths_from_tie.sum())
    walk_share = 0.5 if n_paths and TWOPATH in covariates.terms else 0.0
    n_walks = rng.binomial(draws, walk_share)
    first, second = rng.choice(graph.n_nodes, (2, draws), p=node_chance)
    if n_walks:
        tie = rng.choice(graph.n_ties, n_walks, p=paths_from_tie / n_paths)
        first[:n_walks] = graph.follower[tie]
        second[:n_walks] = graph.followee[
            graph.start[graph.followee[tie]] + rng.integers(paths_from_tie[tie])
        ]
    untied = (first != second) & ~covariates.are_tied(first, second) & ~covariates.are_tied(second, first)
    first, second = first[untied], second[untied]
    chance = (1 - walk_share) * 2 * node_chance[first] * node_chance[second]
    if walk_share:
        chance += walk_share * (two_paths(graph, first, second) + two_paths(graph, second, first)) / n_paths
    return _cells(covariates, "formation", True, first, second, 1 / (draws * chance), draws)


def _kinds_of_tie(graph: Graph) -> tuple[Array, Array]:
    """Marks for the ties that are not returned, and for one tie of each mutual pair."""
    return ~graph.is_mutual, graph.is_mutual & (graph.follower < graph.followee)


def _cells(
    covariates: Covariates, model: str, both: bool, first: Array, second: Array, weight: Array, draws: int = 0
) -> Cells:
    forward = covariates.of_pairs(first, second)
    if not covariates.directed:
        return undirected_cells(model, weight, forward, draws)
    return cells_of(model, both, weight, forward, covariates.of_pairs(second, first), draws)
