"""Null networks: the observed one, rewired at random under constraints."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_choices, check_count
from chirplab.core.kernels import task_rng
from chirplab.core.tables import Table
from chirplab.network.graph import Graph
from chirplab.network.nulls.blocks import fit_blocks
from chirplab.network.nulls.chain import Chain
from chirplab.network.nulls.configuration import configuration_graphs
from chirplab.network.nulls.undirected import undirected_configuration_graphs, undirected_joint_degree_graphs
from chirplab.network.nulls.weights import with_dealt_weights
from chirplab.network.static import StaticNetwork, edge_table

NULL_MODELS = ("configuration", "joint_degree")  # those that need no optional part
ALL_NULL_MODELS = (*NULL_MODELS, "block")
# Degrees differ within a block, so hubs' ties move slowly: on real follows, assortativity in draws 8 rounds
# apart correlated by 0.17, and 32 apart by 0.05. The fit costs far more than these rounds.
BLOCK_ROUNDS_APART = 32


def chosen_null_models(
    models: str | Collection[str], directed: bool, offered: Collection[str] = ALL_NULL_MODELS
) -> tuple[str, ...]:
    """The user's null models, checked."""
    chosen = check_choices("null model", models, offered)
    if "block" in chosen and not directed:
        raise InputError(
            "The block null is for directed networks. Leave it out, or take the ties as directed."
        )
    return chosen


def null_graphs(
    graph: Graph, model: str, count: int, rng: np.random.Generator, directed: bool = True
) -> Iterator[Graph]:
    """Yield draws on the nodes of `graph`. If undirected, it holds each tie both ways, and a draw once."""
    ties = graph.unweighted
    if model == "configuration":
        classes = (np.zeros(graph.n_nodes, np.int64),) * 2
        draws = (configuration_graphs if directed else undirected_configuration_graphs)(ties, count, rng)
    elif model == "joint_degree":
        classes = ties.out_degree, ties.in_degree
        draws = (
            Chain(ties, *classes, rng).draws(count)
            if directed
            else undirected_joint_degree_graphs(ties, count, rng)
        )
    else:
        classes = (fit_blocks(ties, rng),) * 2
        draws = Chain(ties, *classes, rng).draws(count, BLOCK_ROUNDS_APART)
    if graph.weight is None:
        return draws
    # A generator of their own, so that the weights do not change which ties are drawn.
    return with_dealt_weights(graph if directed else graph.one_way, draws, classes, directed, rng.spawn(1)[0])


def null_networks(
    edges: Table, model: str = "joint_degree", count: int = 100, seed: int = 0, *, directed: bool = True
) -> Iterator[pl.DataFrame]:
    """Yield random networks on the same agents, as tables of `follower` and `followee`.

    Self-ties and repeats in `edges` are left out first. With weights, a draw has a `weight` too: the
    observed weights are dealt at random among the ties between the same degrees ("joint_degree"), between
    the same blocks ("block"), or among all ties ("configuration").

    Parameters
    ----------
    edges
        A table of `follower`, `followee` and optionally `weight`, or a networkx graph.
    model
        "configuration" matches stubs uniformly, then erases repeats and self-ties, so hubs lose some
        ties. "joint_degree" keeps every agent's in- and out-degree and the count of ties for each
        (follower's out-degree, followee's in-degree). "block" keeps degrees and the ties between
        fitted communities, and needs graph-tool.
    count
        The number of draws.
    seed
        The same seed and ties give the same draws, in whatever order the rows come.
    directed
        False ties two agents if either follows the other, and lists each tie of a draw once.

    Examples
    --------
    >>> ring = {"follower": [1, 2, 3], "followee": [2, 3, 1], "weight": [1, 2, 4]}
    >>> next(null_networks(ring, "joint_degree"))["weight"].sort().to_list()
    [1.0, 2.0, 4.0]

    References
    ----------
    Fosdick, Larremore, Nishimura and Ugander (2018), "Configuring random graph models with fixed degree
    sequences".
    """
    network = StaticNetwork.from_edges(edges)
    (model,) = chosen_null_models([model], directed)
    graph, rng = network.graph if directed else network.graph.undirected, task_rng(check_count("seed", seed))
    draws = null_graphs(graph, model, check_count("count", count), rng, directed)
    return (edge_table(draw, network.agents) for draw in draws)
