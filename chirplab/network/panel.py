"""Every agent's score in every week."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.core.limits import MAX_PANEL_CELLS
from chirplab.core.tables import NOISE_COLUMNS, Table, check_noisy_scores
from chirplab.network.ids import positions
from chirplab.network.weekly import WeeklyNetwork


@dataclass(frozen=True, eq=False)
class ScorePanel:
    """Arrays of shape (weeks + 1, agents), indexed by week; row 0 and gaps are NaN.

    `std_error` and `n_posts` are None unless the scores came with them.
    """

    observed: Array
    std_error: Array | None = None
    n_posts: Array | None = None

    @classmethod
    def from_rows(
        cls, table: pl.DataFrame, agents: pl.Series, n_weeks: int, column: str = "score"
    ) -> "ScorePanel":
        """Lay out a checked agent-week table; rows of other agents and later weeks are left out."""
        if n_weeks * len(agents) > MAX_PANEL_CELLS:
            raise InputError(
                f"{len(agents):,} agents over {n_weeks:,} weeks pass the limit of {MAX_PANEL_CELLS:,} "
                "agent-weeks. Use a longer period or fewer weeks."
            )
        agent, week = positions(table["agent"], agents), table["week"].to_numpy()
        inside = (agent >= 0) & (week <= n_weeks)
        observed = np.full((n_weeks + 1, len(agents)), np.nan)
        observed[week[inside], agent[inside]] = table[column].to_numpy()[inside]
        return cls(observed)

    @cached_property
    def carried(self) -> Array:
        """Each gap holds the last earlier score, so nothing comes from the future."""
        carried = self.observed.copy()
        for week in range(2, len(carried)):
            np.copyto(carried[week], carried[week - 1], where=np.isnan(carried[week]))
        return carried

    @cached_property
    def filled(self) -> Array:
        """The published fill: as `carried`, and weeks before the first score hold that score."""
        filled = self.carried.copy()
        for week in range(len(filled) - 2, 0, -1):
            np.copyto(filled[week], filled[week + 1], where=np.isnan(filled[week]))
        return filled


@dataclass(frozen=True, eq=False)
class ScoredNetwork:
    """The weekly network and the score panel that every score-based analysis starts from."""

    network: WeeklyNetwork
    panel: ScorePanel
    dropped: dict[str, int]

    @classmethod
    def from_tables(cls, follows: Table, scores: Table, directed: bool = True) -> "ScoredNetwork":
        table = check_noisy_scores(scores)
        network = WeeklyNetwork.from_follows(follows, table, directed)
        layers = {
            column: ScorePanel.from_rows(table, network.agents, network.n_weeks, column).observed
            for column in ("score", *NOISE_COLUMNS)
            if column in table.columns
        }
        panel = ScorePanel(layers.pop("score"), **layers)
        blank = table["score"].null_count()
        without_ties = table.height - blank - int(np.isfinite(panel.observed).sum())
        dropped = network.dropped | {"blank scores": blank, "scores of agents without ties": without_ties}
        return cls(network, panel, dropped)
