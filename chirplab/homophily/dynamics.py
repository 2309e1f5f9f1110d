"""How scores move: in the population from week to week, and within each agent."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_count
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.core.results import Result
from chirplab.core.tables import Table, check_attributes, check_numbers, check_scores
from chirplab.core.workers import as_executor
from chirplab.network.ids import align, distinct_ids
from chirplab.network.panel import ScorePanel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LAG_COLUMNS = pl.Schema(
    {"lag": pl.Int64, "pairs": pl.Int64}
    | dict.fromkeys(["correlation", "within_correlation", "mean_abs_change"], pl.Float64)
    | {"note": pl.String}
)
SCORE, WEEK = pl.col("score"), pl.col("week")


class DynamicsResult(Result):
    """One row for each week, with the tables "variance", "autocorrelation", "agents" and "most_active".

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> result = chirplab.measure_dynamics(platform.scores)
    >>> isinstance(result, chirplab.DynamicsResult)
    True

    References
    ----------
    `measure_dynamics` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Score dynamics"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the weekly mean with a band of one standard deviation."""
        from chirplab.plots.dynamics import plot_mean_score

        return plot_mean_score(self.table, ax)

    def plot_agents(
        self, ax: "Axes | None" = None, show_names: bool = True, limits: tuple[float, float] | None = None
    ) -> "Axes":
        """Draw the weekly scores of the most active agents as a heat map, coloured between `limits`."""
        from chirplab.plots.dynamics import plot_agent_scores

        return plot_agent_scores(self.tidy("most_active"), self.table.height, show_names, limits, ax)


def measure_dynamics(
    scores: Table,
    activity: Table | None = None,
    *,
    lags: int = 8,
    most_active: int = 100,
    executor: Executor | None = None,
) -> DynamicsResult:
    """Describe how scores vary over weeks, between agents and within them.

    Only real scores count: no gap is filled, and a change is between two weeks that were both scored.

    Parameters
    ----------
    scores
        `agent`, `week` and `score`.
    activity
        `agent` and `posts`, to rank the most active agents; by default they rank by weeks scored.
    lags
        The longest lag, in weeks, of the autocorrelation.
    most_active
        The number of agents whose weekly scores are kept for the heat map.
    executor
        Where the work runs; by default on this machine's cores.

    Returns
    -------
    DynamicsResult
        Each week's `agents`, `mean`, `sd` (ddof=1) and `median`, and these tables:

        - "variance": `between_variance` and `within_variance` from a one-way random-effects ANOVA, and
          their shares. Unlike the variance of agents' means, this does not take chance differences
          between agents with few scores for lasting ones. A scorer's noise counts as within.
        - "autocorrelation": over the pairs of one agent's scores `lag` weeks apart, Pearson's
          `correlation`, and `within_correlation` = 1 − Σ change² / Σ 2 s², with s² the agent's own
          variance. Agents with under three scores are left out of the latter. It is centred on 0 when
          an agent's weeks are independent, however few they are.
        - "agents": each agent's trajectory, as its mean, spread, range, and slope in points a week.
        - "most_active": `rank`, `agent`, `week` and `score`.

    Examples
    --------
    >>> import chirplab
    >>> scores = {"agent": ["a", "b", "a", "b"], "week": [1, 1, 2, 2], "score": [10, 30, 20, 60]}
    >>> chirplab.measure_dynamics(scores).tidy()["mean"].to_list()
    [20.0, 40.0]

    References
    ----------
    "Gender Dynamics and Homophily in a Social Network of LLM Agents".
    """
    lags, most_active = check_count("lags", lags, 1), check_count("most_active", most_active)
    table = check_scores(scores)
    real = table.drop_nulls("score").sort("agent", "week").with_columns(WEEK.cast(pl.Int64))
    n_weeks = int(table["week"].to_numpy().max(initial=0))
    agents = _trajectories(real)

    panel = ScorePanel.from_rows(real, distinct_ids(real["agent"]), n_weeks).observed[1:]
    own_variance = agents.select(pl.when(pl.col("weeks") > 2).then(pl.col("sd") ** 2)).to_series().to_numpy()
    chosen_lags = range(1, min(lags, max(n_weeks - 1, 1)) + 1)
    lag_rows = as_executor(executor).map(
        _autocorrelation, (panel, own_variance), chosen_lags, "Score dynamics"
    )
    details = {
        "variance": _variance_split(agents),
        "autocorrelation": pl.DataFrame(lag_rows, LAG_COLUMNS),
        "agents": agents,
        "most_active": _most_active(real, agents, activity, most_active),
    }
    settings = {
        "lags": lags,
        "most_active": most_active,
        "ranked_by": "weeks scored" if activity is None else "posts",
    }
    return DynamicsResult(
        _by_week(real, n_weeks), settings, {"blank scores": table.height - real.height}, details
    )


def _sd() -> pl.Expr:
    """The standard deviation, exactly 0 for equal scores."""
    return (SCORE - SCORE.first()).std()


def _by_week(real: pl.DataFrame, n_weeks: int) -> pl.DataFrame:
    scored = real.group_by("week").agg(agents=pl.len(), mean=SCORE.mean(), sd=_sd(), median=SCORE.median())
    weeks = pl.DataFrame({"week": np.arange(1, n_weeks + 1)}).join(
        scored, on="week", how="left", maintain_order="left"
    )
    count = pl.col("agents").fill_null(0).cast(pl.Int64)
    note = pl.when(count == 0).then(pl.lit("no scores")).when(count == 1).then(pl.lit("only one score"))
    return weeks.with_columns(count, note=note)


def _trajectories(real: pl.DataFrame) -> pl.DataFrame:
    centred_week = WEEK - WEEK.mean()
    return (
        real.group_by("agent", maintain_order=True)
        .agg(
            weeks=pl.len().cast(pl.Int64),
            first_week=WEEK.min(),
            last_week=WEEK.max(),
            mean=SCORE.mean(),
            sd=_sd(),
            lowest=SCORE.min(),
            highest=SCORE.max(),
            slope=((centred_week * (SCORE - SCORE.first())).sum() / (centred_week**2).sum()).fill_nan(None),
        )
        .with_columns(note=pl.when(pl.col("weeks") == 1).then(pl.lit("only one score")))
    )


def _variance_split(agents: pl.DataFrame) -> pl.DataFrame:
    weeks, means, sds = (agents[column].fill_null(0).to_numpy() for column in ("weeks", "mean", "sd"))
    n_agents, n_scores = len(weeks), weeks.sum()
    between = within = share = note = None
    if n_scores == n_agents:
        note = "no agent has two scores"
    else:
        within = float((weeks - 1) @ sds**2 / (n_scores - n_agents))
        if n_agents == 1:
            note = "only one agent"
        elif agents["lowest"].min() == agents["highest"].max():
            between, note = 0.0, "all scores are equal"
        else:
            mean_square = weeks @ (means - weeks @ means / n_scores) ** 2 / (n_agents - 1)
            typical_weeks = (n_scores - weeks @ weeks / n_scores) / (n_agents - 1)
            between = max(float((mean_square - within) / typical_weeks), 0.0)
            share = between / (between + within)
    values = {
        "between_variance": between,
        "within_variance": within,
        "between_share": share,
        "within_share": None if share is None else 1 - share,
    }
    rows = [(measure, value, note if value is None else None) for measure, value in values.items()]
    return pl.DataFrame(rows, {"measure": pl.String, "value": pl.Float64, "note": pl.String}, orient="row")


def _autocorrelation(data: tuple[Array, Array], lag: int) -> dict[str, Any]:
    panel, own_variance = data
    is_scored = ~np.isnan(panel)
    paired = is_scored[:-lag] & is_scored[lag:]
    before, after = panel[:-lag][paired], panel[lag:][paired]
    row: dict[str, Any] = {"lag": lag, "pairs": len(before)}
    if not len(before):
        return row | {"note": "no agent has two scores this far apart"}
    row["mean_abs_change"] = float(np.abs(after - before).mean())
    notes = []
    if np.ptp(before) and np.ptp(after):
        row["correlation"] = float(np.corrcoef(before, after)[0, 1])
    else:
        notes.append("the scores at one end of the pairs never vary")
    variance = np.broadcast_to(own_variance, paired.shape)[paired]
    if expected := 2 * np.nansum(variance):
        row["within_correlation"] = float(1 - ((after - before)[~np.isnan(variance)] ** 2).sum() / expected)
    else:
        notes.append("no agent in the pairs has three scores that vary")
    return row | {"note": "; ".join(notes) or None}


def _most_active(
    real: pl.DataFrame, agents: pl.DataFrame, activity: Table | None, count: int
) -> pl.DataFrame:
    order = ["weeks"]
    if activity is not None:
        posts = align(check_attributes(activity, ["posts"]), agents["agent"])["posts"]
        if agents.height and posts.null_count() == agents.height:
            raise InputError("activity has the posts of no agent in scores. Use the same ids in both.")
        agents, order = agents.with_columns(check_numbers(posts, "activity")), ["posts", "weeks"]
    ranked = agents.sort(order, descending=True, nulls_last=True, maintain_order=True).head(count)
    ranks = ranked.select(pl.int_range(1, pl.len() + 1).alias("rank"), "agent")
    return ranks.join(real, on="agent").sort("rank", "week").with_columns(note=pl.lit(None, pl.String))
