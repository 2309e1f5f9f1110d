"""The table of influence estimates."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.multiplicity import holm
from chirplab.core.results import Result
from chirplab.core.verdicts import judge
from chirplab.influence.inference import WindowFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Task = tuple[str, int, int]  # method, first week, last week

WINDOW: dict[str, Any] = {"first_week": pl.Int64, "last_week": pl.Int64}
SCHEMA = WINDOW | {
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
GUARDS = WINDOW | {
    "communities": pl.Int64,
    "placebo_estimate": pl.Float64,
    "placebo_p": pl.Float64,
    "same_week_p": pl.Float64,
    "directed": pl.Boolean,
    "slow_sd": pl.Float64,
    "noise_source": pl.String,
    "noise_share": pl.Float64,
    "noise_low": pl.Float64,
    "noise_high": pl.Float64,
    "misfit_p": pl.Float64,
    "note": pl.String,
}

ASSUMPTIONS = {
    "adjusted": (
        "Influence acts through the mean of last week's true scores among an agent's partners.",
        "A true score is a lasting level, a slow drift and a fast part. Influence fades as the last does.",
        "Errors of measurement are independent across weeks and agents.",
        "Whether an agent posts does not depend on that week's shock to its score.",
        "Outside shocks hit whole communities, or both ends of a tie alike. One that reaches partners a "
        "week before the agent cannot be told from influence.",
    ),
    "ols": (
        "Filled scores are true scores, the panel is long, ties do not respond to scores, and neighbours "
        "share no shocks.",
    ),
    "iv": (
        "Filled scores are true scores, the panel is long, and agents two steps away share no shocks with "
        "an agent and reach it only through its partners.",
    ),
}


class InfluenceResult(Result):
    """One row for each method, window and term. Each method's last window is the whole period.

    `p_holm` corrects one method's term across the windows; the whole period keeps its own p-value. `ar_low`,
    `ar_high` and `ar_shape` give the Anderson-Rubin set: an "interval", the "whole line", or "two rays",
    which is everything outside the two ends. On adjusted peer rows, `verdict` is "positive", "negative",
    "none found" (the interval also rules out ±0.2 in score units) or "cannot tell".

    The further tables are "assumptions", for each method, and "guards": for each adjusted fit, the number of
    communities, the tests for shared shocks, whether the directed instrument was used, the size of the slow
    drift, and the noise share with what was known of it.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> result = chirplab.estimate_influence(platform.follows, platform.scores)
    >>> isinstance(result, chirplab.InfluenceResult)
    True

    References
    ----------
    `estimate_influence` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Influence"
    shown_columns = (*WINDOW, "method", "term", "estimate", "ci_low", "ci_high", "p_value", "verdict", "note")

    @classmethod
    def from_fits(
        cls, fits: dict[Task, WindowFit], settings: dict[str, Any], dropped: dict[str, int]
    ) -> "InfluenceResult":
        rows, guards, corrected = [], [], _holm_by_window(fits)
        for task, fit in fits.items():
            method, first_week, last_week = task
            window = {"first_week": first_week, "last_week": last_week}
            by_term = {term: row | {"p_holm": corrected[task, term]} for term, row in fit.rows.items()}
            if fit.guards is not None:
                guards.append(window | fit.guards)
                peer: dict[str, Any] = by_term["peer"]
                low, high = fit.peer_interval
                peer["verdict"], reason = judge(low, high, fit.shortage, peer["p_holm"])
                if peer.get("estimate") is not None:
                    peer["note"] = " ".join(filter(None, [reason, peer["note"]])) or None
            rows += [window | {"method": method, "term": term} | row for term, row in by_term.items()]
        assumed = [(method, text, None) for method in settings["methods"] for text in ASSUMPTIONS[method]]
        columns = dict.fromkeys(["method", "assumption", "note"], pl.String)
        details = {"assumptions": pl.DataFrame(assumed, columns, orient="row")}
        if guards:
            details["guards"] = pl.DataFrame(guards, GUARDS).fill_nan(None)
        return cls(pl.DataFrame(rows, SCHEMA).fill_nan(None), settings, dropped, details)

    def plot(self, ax: "Axes | None" = None, term: str = "peer") -> "Axes":
        """Draw one term's estimates and 95% intervals, by window and for the whole period."""
        from chirplab.plots.influence import plot_influence

        return plot_influence(self.table, ax, term, self.settings.get("standardize", True))


def _holm_by_window(fits: dict[Task, WindowFit]) -> dict[tuple[Task, str], float]:
    """Correct each method's term across its windows. The last, the whole period, keeps its own p-value."""
    corrected: dict[tuple[Task, str], float] = {}
    for _, group in groupby(fits, key=lambda task: task[0]):
        tasks = list(group)
        for term in fits[tasks[0]].rows:
            p_values = np.array([fits[task].rows[term].get("p_value") for task in tasks], float)
            p_values[:-1] = holm(p_values[:-1])
            corrected |= {
                (task, term): p_value for task, p_value in zip(tasks, p_values.tolist(), strict=True)
            }
    return corrected
