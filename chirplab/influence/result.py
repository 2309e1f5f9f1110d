"""The table of influence estimates."""

from typing import TYPE_CHECKING, Any

import polars as pl

from chirplab.core.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCHEMA: dict[str, Any] = {
    "first_week": pl.Int64,
    "last_week": pl.Int64,
    "method": pl.String,
    "term": pl.String,
    "estimate": pl.Float64,
    "std_error": pl.Float64,
    "ci_low": pl.Float64,
    "ci_high": pl.Float64,
    "p_value": pl.Float64,
    "p_holm": pl.Float64,
    "n_obs": pl.Int64,
    "n_agents": pl.Int64,
    "first_stage_f": pl.Float64,
    "first_stage_f_iid": pl.Float64,
    "wu_hausman_p": pl.Float64,
    "conditional_f": pl.Float64,
    "ar_low": pl.Float64,
    "ar_high": pl.Float64,
    "ar_shape": pl.String,
    "placebo_estimate": pl.Float64,
    "placebo_p": pl.Float64,
    "verdict": pl.String,
    "note": pl.String,
}


class InfluenceResult(Result):
    """Influence estimates: one row for each window, method and term. See `estimate_influence`."""

    title = "Influence: how a score moves with the agent's own past (self) and its followees' (peer)"
    shown_columns = (
        *list(SCHEMA)[:4],
        "estimate",
        "ci_low",
        "ci_high",
        "p_value",
        "n_obs",
        "verdict",
        "note",
    )

    def plot(self, ax: "Axes | None" = None, term: str = "peer") -> "Axes":
        """Draw one term's estimates and 95% intervals, by window and for the whole period."""
        from chirplab.plots.influence import plot_influence

        return plot_influence(self.table, ax, term, self.settings.get("standardize", True))
