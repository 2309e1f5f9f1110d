"""Sets of networks, measured so that they can be compared."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import polars as pl

from chirplab.core.errors import InputError, check_choice, check_count
from chirplab.core.executor import Executor
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.network.graph import Graph
from chirplab.network.static import StaticNetwork, is_networkx
from chirplab.structure.compare.statistics import VALUE_COLUMNS, ComparisonResult, compare_values
from chirplab.structure.distances import EXACT_UP_TO
from chirplab.structure.measures import MeasuredNetwork, chosen_measures

NODE_MEASURE = "scaled_degree"
# Those of Chang et al., which can be compared between networks of different sizes.
REALISM_MEASURES = (
    "density",
    "clustering",
    "largest_component_share",
    "scaled_distance",
    "modularity",
    NODE_MEASURE,
)

Sets = Mapping[str, Iterable[Table] | Mapping[Any, Table]]


def compare_networks(
    sets: Sets,
    reference: str | None = None,
    *,
    measures: Collection[str] = REALISM_MEASURES,
    seed: int = 0,
    executor: Executor | None = None,
) -> ComparisonResult:
    """Measure every network, undirected and with each tie counted once, and compare as `compare_values` does.

    Parameters
    ----------
    sets
        For each name, its networks: networkx graphs, which can hold isolates, or edge tables.
    reference
        The name of the set that the others should resemble, such as real networks.
    measures
        Any of `measure_structure`'s, and "scaled_degree": each node's degree over N − 1.
    seed
        Fixes the sampled sources of distances, in a component of over 50,000 nodes.
    executor
        Where the work runs; by default on this machine's cores.

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> sets = {"rings": [nx.cycle_graph(8)], "stars": [nx.star_graph(8)]}
    >>> sorted(chirplab.compare_networks(sets).tidy()["set"].unique())
    ['rings', 'stars']

    References
    ----------
    Chang et al., "LLMs Generate Structurally Realistic Social Networks But Overestimate Political
    Homophily".
    """
    if reference is not None:
        check_choice("reference set", reference, sets)
    networks = _networks(sets)
    compared = compare_values(_describe(networks, measures, seed, executor), reference)
    dropped = {"self-ties": sum(network.dropped["self-ties"] for network in networks.values())}
    return ComparisonResult(compared.table, {**compared.settings, "seed": seed}, dropped, compared.details)


def describe_networks(
    sets: Sets,
    measures: Collection[str] = REALISM_MEASURES,
    seed: int = 0,
    *,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """Return the `values` table of `compare_networks`, to which further measures can be added."""
    return _describe(_networks(sets), measures, seed, executor)


def as_networks(networks: Iterable[Table] | Mapping[Any, Table], name: str) -> list[StaticNetwork]:
    """A set of networks, given as a list or by name."""
    if is_networkx(networks) or hasattr(networks, "columns") or isinstance(networks, str):
        raise InputError(f"The set {name!r} must be a list of networks. Put a single one in brackets.")
    listed = list(networks.values() if isinstance(networks, Mapping) else networks)
    if not listed:
        raise InputError(f"The set {name!r} has no networks. Add some, or leave it out.")
    return [StaticNetwork.from_edges(network, weighted=False) for network in listed]


def _networks(sets: Sets) -> dict[tuple[str, int], StaticNetwork]:
    if not isinstance(sets, Mapping):
        raise InputError('sets must be a dict of names and their networks, such as {"real": [graph, …]}.')
    return {
        (str(name), place): network
        for name, networks in sets.items()
        for place, network in enumerate(as_networks(networks, name))
    }


def _describe(
    networks: dict[tuple[str, int], StaticNetwork],
    measures: Collection[str],
    seed: int,
    executor: Executor | None,
) -> pl.DataFrame:
    named = [measures] if isinstance(measures, str) else list(measures)
    of_network = [name for name in named if name != NODE_MEASURE]
    chosen = chosen_measures(of_network) if of_network or not named else ()
    job = (*chosen, *[NODE_MEASURE] * (NODE_MEASURE in named)), check_count("seed", seed)
    graphs = [network.graph for network in networks.values()]
    answers = as_executor(executor).map(_values, job, graphs, "Networks")
    rows = [(*key, *row) for key, answer in zip(networks, answers, strict=True) for row in answer]
    return pl.DataFrame(rows, VALUE_COLUMNS, orient="row")


def _values(job: tuple[tuple[str, ...], int], graph: Graph) -> list[tuple[str, float | None, str | None]]:
    measures, seed = job
    network = MeasuredNetwork(graph.undirected, False, EXACT_UP_TO, seed)
    rows: list[tuple[str, float | None, str | None]] = []
    for name in measures:
        if name == NODE_MEASURE:
            rows += [(name, value, None) for value in (network.degree / max(graph.n_nodes - 1, 1)).tolist()]
        else:
            value = network.value(name)
            rows.append((name, value.observed, value.note))
    return rows
