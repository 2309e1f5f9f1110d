"""A single network with its ids, from an edge table or a networkx graph."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.tables import Table, check_edges
from chirplab.network.graph import Graph
from chirplab.network.ids import distinct_ids, positions
from chirplab.network.ties import PAIR


@dataclass(frozen=True, eq=False)
class StaticNetwork:
    """Node i of `graph` is `agents[i]`."""

    agents: pl.Series
    graph: Graph
    dropped: dict[str, int]

    @classmethod
    def from_edges(
        cls, edges: Table, more_agents: pl.Series | None = None, weighted: bool = True
    ) -> "StaticNetwork":
        """Isolates come from a networkx graph's nodes and from `more_agents`.

        Each edge of an undirected networkx graph is a tie in both directions. Unless `weighted`, a weight
        only says whether there is a tie.
        """
        known = [] if more_agents is None else [more_agents]
        if is_networkx(edges):
            nodes, table = id_series(edges), check_edges(_numbered_edges(edges))
            agents = distinct_ids(nodes, *known)
            follower, followee = positions(nodes, agents)[table.select(PAIR).to_numpy().astype(np.int64)].T
        else:
            table = check_edges(edges)
            agents = distinct_ids(*table.select(PAIR), *known)
            follower, followee = (positions(table[end], agents) for end in PAIR)
        weight = table["weight"].to_numpy() if "weight" in table.columns else None
        graph = Graph.from_ties(len(agents), follower, followee, weight)
        is_self_tie = follower == followee
        dropped = {"self-ties": int(is_self_tie.sum())}
        if weight is None:
            dropped["repeated ties"] = len(follower) - dropped["self-ties"] - graph.n_ties
        else:
            dropped["ties of weight 0"] = int((~is_self_tie & (weight == 0)).sum())
        return cls(agents, graph if weighted else graph.unweighted, dropped)


def _numbered_edges(graph: Any) -> dict[str, list[Any]]:
    """Edges between the nodes' positions. As in networkx, one without a weight among weighted ones has 1."""
    number = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    if not graph.is_directed():
        edges += [(b, a, data) for a, b, data in edges if a != b]
    table = {"follower": [number[a] for a, _, _ in edges], "followee": [number[b] for _, b, _ in edges]}
    if any("weight" in data for _, _, data in edges):
        table["weight"] = [data.get("weight", 1) for _, _, data in edges]
        for (a, b, _), weight in zip(edges, table["weight"], strict=True):
            if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
                raise InputError(
                    f"The edge from {a!r} to {b!r} has the weight {weight!r}. "
                    "Give it a positive number, or 0 for no tie."
                )
    return table


def is_networkx(edges: Any) -> bool:
    return hasattr(edges, "is_directed")


def id_series(ids: Iterable[Hashable]) -> pl.Series:
    """Python keys as ids: integers if all are, otherwise text."""
    keys: list[Any] = list(ids)
    if all(isinstance(key, Integral) and abs(int(key)) < 2**63 for key in keys):
        return pl.Series("agent", [int(key) for key in keys], pl.Int64)
    return pl.Series("agent", [str(key) for key in keys], pl.String)


def edge_table(graph: Graph, agents: pl.Series) -> pl.DataFrame:
    """The ties of `graph` under their ids."""
    ends = {"follower": agents.gather(graph.follower), "followee": agents.gather(graph.followee)}
    return pl.DataFrame(ends if graph.weight is None else ends | {"weight": pl.Series(graph.weight)})
