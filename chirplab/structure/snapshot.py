"""One week's network with what is known about its agents, for drawing and export."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from chirplab.core.tables import Table, check_scores
from chirplab.network.graph import Graph
from chirplab.network.panel import ScorePanel
from chirplab.network.source import has_weeks, one_week, weekly_network


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Row i of `nodes` is node i of `graph`. It has `agent`, and with scores `score` and `score_is_filled`.

    Gaps in scores are filled as they are for homophily. Agents who never have a score stay, with null.
    """

    week: int
    graph: Graph
    directed: bool
    nodes: pl.DataFrame
    dropped: dict[str, int]

    @classmethod
    def from_tables(
        cls, ties: Table, scores: Table | None, week: int | None, directed: bool | None = None
    ) -> "Snapshot":
        network = weekly_network(ties, directed)
        table = None if scores is None else check_scores(scores)
        last_week = max(
            network.n_weeks, 1, 0 if table is None else int(table["week"].to_numpy().max(initial=0))
        )
        chosen = one_week(week, last_week)
        graph = network.graph(chosen if has_weeks(ties) else 1)
        nodes = network.agents.head(graph.n_nodes).to_frame("agent")
        if table is not None:
            panel = ScorePanel.from_rows(table, nodes["agent"], last_week)
            score = pl.Series("score", panel.filled[chosen], nan_to_null=True)
            is_filled = pl.when(score.is_not_null()).then(pl.Series(np.isnan(panel.observed[chosen])))
            nodes = nodes.with_columns(score, score_is_filled=is_filled)
        return cls(chosen, graph, network.directed, nodes, network.dropped)
