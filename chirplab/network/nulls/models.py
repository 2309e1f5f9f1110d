"""Null networks: the observed one, rewired at random under constraints."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from chirplab.core.errors import check_choice, check_count
from chirplab.core.kernels import task_rng
from chirplab.core.tables import Table
from chirplab.network.graph import Graph
from chirplab.network.nulls.chain import joint_degree_graphs
from chirplab.network.nulls.configuration import configuration_graphs
from chirplab.network.static import StaticNetwork, edge_table


def _block_graphs(graph: Graph, count: int, rng: np.random.Generator) -> Iterator[Graph]:
    from chirplab.network.nulls.blocks import block_null_graphs

    return block_null_graphs(graph, count, rng)


_SAMPLERS = {
    "configuration": configuration_graphs,
    "joint_degree": joint_degree_graphs,
    "block": _block_graphs,
}
ALL_NULL_MODELS = tuple(_SAMPLERS)
NULL_MODELS = ("configuration", "joint_degree")  # those that need no optional part


def null_graphs(graph: Graph, model: str, count: int, rng: np.random.Generator) -> Iterator[Graph]:
    """Yield `count` draws on the nodes of `graph`."""
    return _SAMPLERS[model](graph, count, rng)


def null_networks(
    edges: Table, model: str = "joint_degree", count: int = 100, seed: int = 0
) -> Iterator[pl.DataFrame]:
    """Yield random networks on the same agents, as tables of `follower` and `followee`.

    Self-ties and repeats in `edges` are left out first.

    Parameters
    ----------
    edges
        A table of `follower` and `followee`, or a networkx graph.
    model
        "configuration" matches stubs uniformly, then erases repeats and self-ties, so hubs lose some
        ties. "joint_degree" keeps every agent's in- and out-degree and the count of ties for each
        (follower's out-degree, followee's in-degree). "block" keeps degrees and the ties between
        fitted communities, and needs graph-tool.
    count
        The number of draws.
    seed
        The same seed and ties give the same draws, in whatever order the rows come.
    """
    network = StaticNetwork.from_edges(edges)
    check_choice("null model", model, ALL_NULL_MODELS)
    draws = null_graphs(
        network.graph, model, check_count("count", count), task_rng(check_count("seed", seed))
    )
    return (edge_table(draw, network.agents) for draw in draws)
