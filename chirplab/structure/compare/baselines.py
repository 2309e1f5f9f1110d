"""Classical random graphs, fitted to a set of reference networks."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

import networkx as nx
import numpy as np

from chirplab.core.errors import InputError, check_count
from chirplab.core.kernels import task_rng
from chirplab.core.tables import Table
from chirplab.network.static import StaticNetwork
from chirplab.structure.clustering import closure
from chirplab.structure.compare.networks import as_networks

GRAPHS_A_TRIAL = 20  # for each rewiring probability tried


def fit_baselines(
    reference: Iterable[Table] | Mapping[Any, Table], nodes: int = 50, count: int = 30, seed: int = 0
) -> dict[str, list[nx.Graph]]:
    """Draw Erdős-Rényi, Barabási-Albert and Watts-Strogatz graphs that resemble `reference`.

    Each model comes as close as it can to the reference networks' mean density, taken as undirected.
    Watts-Strogatz rewiring, in steps of 0.01, also matches their mean clustering. So agreement on
    these measures is no evidence for a model.

    Parameters
    ----------
    reference
        networkx graphs or edge tables.
    nodes, count
        The size of each graph, and the number of graphs of each model.
    seed
        Fixes the graphs.

    Returns
    -------
    dict
        Sets for `compare_networks`. Each graph's `graph` attribute holds the fitted parameters.

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> baselines = chirplab.fit_baselines([nx.karate_club_graph()], nodes=34, count=2)
    >>> [len(graphs) for graphs in baselines.values()]
    [2, 2, 2]

    References
    ----------
    Chang et al., "LLMs Generate Structurally Realistic Social Networks But Overestimate Political
    Homophily".
    """
    nodes, count = check_count("nodes", nodes, 3), check_count("count", count, 1)
    seed = check_count("seed", seed)
    graphs = [network.graph.undirected for network in as_networks(reference, "reference")]
    if any(graph.n_nodes < 2 for graph in graphs):
        raise InputError("A reference network has fewer than two nodes, so it has no density. Leave it out.")
    density = float(np.mean([graph.n_ties / (graph.n_nodes * (graph.n_nodes - 1)) for graph in graphs]))
    clustering = float(np.mean([closure(graph).clustering for graph in graphs]))

    ties = density * nodes * (nodes - 1) / 2
    m = min(range(1, nodes // 2 + 1), key=lambda m: abs(m * (nodes - m) - ties))
    k = min(range(2, nodes, 2), key=lambda k: abs(nodes * k / 2 - ties))
    models: dict[str, tuple[Callable[..., nx.Graph], dict[str, float]]] = {
        "Erdős-Rényi": (nx.fast_gnp_random_graph, {"p": density}),
        "Barabási-Albert": (nx.barabasi_albert_graph, {"m": m}),
        "Watts-Strogatz": (nx.watts_strogatz_graph, {"k": k, "p": _rewiring(nodes, k, clustering, seed)}),
    }
    return {
        name: _draws(partial(model, nodes), parameters, count, task_rng(seed, place))
        for place, (name, (model, parameters)) in enumerate(models.items())
    }


def _draws(
    model: Callable[..., nx.Graph], parameters: dict[str, float], count: int, rng: np.random.Generator
) -> list[nx.Graph]:
    graphs = [model(**parameters, seed=seed) for seed in rng.integers(2**32, size=count).tolist()]
    for graph in graphs:
        graph.graph.update(parameters)
    return graphs


def _rewiring(nodes: int, k: int, clustering: float, seed: int) -> float:
    """Clustering falls as rewiring rises, so bisection finds the match."""

    @cache
    def excess(percent: int) -> float:
        model = partial(nx.watts_strogatz_graph, nodes)
        graphs = _draws(model, {"k": k, "p": percent / 100}, GRAPHS_A_TRIAL, task_rng(seed))
        found = [closure(StaticNetwork.from_edges(graph).graph).clustering for graph in graphs]
        return float(np.mean(found)) - clustering

    low, high = 0, 100
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if excess(middle) > 0 else (low, middle)
    return min(low, high, key=lambda percent: abs(excess(percent))) / 100
