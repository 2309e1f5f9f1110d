"""Communities from graph-tool's degree-corrected block model."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from chirplab.core.errors import import_optional
from chirplab.core.kernels import Array
from chirplab.network.graph import Graph

CURE = "Install it with: conda install -c conda-forge graph-tool-base"

_GRAPH_TOOL = threading.Lock()


@contextmanager
def in_graph_tool(graph: Graph, directed: bool, rng: np.random.Generator) -> Iterator[tuple[ModuleType, Any]]:
    """Yield graph-tool and `graph` in its form, with its random numbers fixed.

    Its generator and numpy's, which it also uses, are global, and OpenMP would make it unrepeatable.
    So one caller has it at a time, on one thread.
    """
    with _GRAPH_TOOL:
        graph_tool = import_optional("graph_tool", CURE)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Error importing cairo")  # only its layouts are used
            import_module("graph_tool.draw")  # graph_tool.inference fails to import unless this comes first
        converted = graph_tool.Graph(graph.n_nodes, directed=directed)
        ties = np.column_stack([graph.follower, graph.followee])
        converted.add_edge_list(ties if directed else ties[graph.follower < graph.followee])
        users_state = np.random.get_state()
        seed = int(rng.integers(1, 2**31))  # 0 would ask for a random seed
        try:
            with graph_tool.openmp_context(nthreads=1):
                graph_tool.seed_rng(seed)
                np.random.seed(seed)
                yield graph_tool, converted
        finally:
            np.random.set_state(users_state)


def fit_blocks(graph: Graph, rng: np.random.Generator, directed: bool = True) -> Array:
    """Each node's block, from the largest down. Their number is the one with the shortest description."""
    with in_graph_tool(graph, directed, rng) as (graph_tool, converted):
        if not graph.n_ties:
            return np.zeros(graph.n_nodes, np.int64)
        fit = graph_tool.inference.minimize_blockmodel_dl(converted, state_args={"deg_corr": True})
        _, block, sizes = np.unique(fit.get_blocks().a, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[block]
