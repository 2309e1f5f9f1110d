"""A single network with its ids, from an edge table or a networkx graph."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.tables import Table, check_edges
from chirplab.network.graph import Graph
from chirplab.network.ids import distinct_ids, positions


@dataclass(frozen=True, eq=False)
class StaticNetwork:
    """Node i of `graph` is `agents[i]`."""

    agents: pl.Series
    graph: Graph
    dropped: dict[str, int]

    @classmethod
    def from_edges(cls, edges: Table, more_agents: pl.Series | None = None) -> "StaticNetwork":
        """Isolates come from a networkx graph's nodes and from `more_agents`.

        Each edge of an undirected networkx graph is a tie in both directions.
        """
        known = [] if more_agents is None else [more_agents]
        if is_networkx(edges):
            number = {node: place for place, node in enumerate(edges)}
            nodes = id_series(number)
            agents = distinct_ids(nodes, *known)
            ends = np.array([(number[a], number[b]) for a, b in edges.edges()], np.int64).reshape(-1, 2)
            if not edges.is_directed():
                ends = np.concatenate([ends, ends[ends[:, 0] != ends[:, 1], ::-1]])
            follower, followee = positions(nodes, agents)[ends].T
        else:
            table = check_edges(edges)
            agents = distinct_ids(*table, *known)
            follower, followee = (positions(column, agents) for column in table)
        graph = Graph.from_ties(len(agents), follower, followee)
        self_ties = int((follower == followee).sum())
        dropped = {"self-ties": self_ties, "repeated ties": len(follower) - self_ties - graph.n_ties}
        return cls(agents, graph, dropped)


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
    return pl.DataFrame(
        {"follower": agents.gather(graph.follower), "followee": agents.gather(graph.followee)}
    )
