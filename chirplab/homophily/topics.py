"""Style, or just topic? The trait's assortativity among that of random directions of the same embeddings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.core.results import Result
from chirplab.core.tables import Table, as_frame, check_scores, refuse_rows
from chirplab.core.workers import as_executor
from chirplab.homophily.assortativity import score_correlation, why_undefined
from chirplab.network.nulls.significance import ROUNDING
from chirplab.network.panel import ScoredNetwork, ScorePanel
from chirplab.network.weekly import WeeklyNetwork

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MIN_DIRECTIONS = 20
COLUMNS = pl.Schema(
    {
        "first_week": pl.Int64,
        "last_week": pl.Int64,
        "observed": pl.Float64,
        "random_mean": pl.Float64,
        "random_sd": pl.Float64,
        "random_max": pl.Float64,
        "rank": pl.Int64,
        "out_of": pl.Int64,
        "p_value": pl.Float64,
        "note": pl.String,
    }
)


class TopicsResult(Result):
    """One row for each week, then one for the whole period.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> import numpy as np
    >>> directions = np.random.default_rng(0).normal(size=(platform.scores.height, 20))
    >>> scores = platform.scores.with_columns(directions=directions)
    >>> result = chirplab.measure_topics(platform.follows, scores)
    >>> isinstance(result, chirplab.TopicsResult)
    True

    References
    ----------
    `measure_topics` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Style or topic: the trait's assortativity among random directions of the embedding"

    @property
    def conclusion(self) -> str:
        """The whole period's answer, in a sentence or two."""
        row = self.table.row(-1, named=True)
        if row["rank"] is None:
            return f"Style cannot be told from topic: {row['note']}."
        observed, usual = (f"{row[name]:z.3f}".replace("-", "−") for name in ("observed", "random_mean"))
        standing = (
            f"The trait's assortativity, {observed}, ranks {row['rank']} of {row['out_of']} among "
            f"random directions of the same embeddings, which average {usual}."
        )
        if row["observed"] <= 0:
            return f"{standing} There is no homophily to explain."
        if row["p_value"] <= 0.05:
            return f"{standing} Tied agents are more alike in this trait than in their writing at large."
        return f"{standing} It does not stand out, so shared topics could explain it."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the trait's whole-period assortativity among the random directions'."""
        from chirplab.plots.topics import plot_topics

        return plot_topics(self.details["directions"], ax)


@dataclass(frozen=True)
class _Job:
    network: WeeklyNetwork
    document: Array  # for each week and agent, the column of `values` that is in force
    values: Array  # a row for the trait, then one for each direction


def measure_topics(
    follows: Table, scores: Table, *, directed: bool = True, executor: Executor | None = None
) -> TopicsResult:
    """Rank the trait's assortativity among that of random directions of the same embeddings.

    Agents who follow each other write about the same things, so any score of their texts may be
    assortative. The trait says something of its own only if it stands out. Gaps are filled, and agents
    without a score leave, as in `measure_homophily`. The whole period is the mean of the weeks, each
    weighted by its ties.

    Parameters
    ----------
    follows
        `follower`, `followee`, `week` and optionally `end_week` and `weight`.
    scores
        `agent`, `week`, `score` and `directions`: for each document, a list of its places on the same 20 or
        more random directions, as `EmbeddedScorer.score` returns it.
    directed
        False is for ties without a direction.
    executor
        Where the work runs; by default on this machine's cores.

    Returns
    -------
    TopicsResult
        `rank` is 1 + the directions at least as assortative as the trait, and `p_value` is `rank` / `out_of`.
        `tidy("directions")` has the whole-period value of each; direction 0 is the trait.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> import numpy as np
    >>> directions = np.random.default_rng(0).normal(size=(platform.scores.height, 20))
    >>> scores = platform.scores.with_columns(directions=directions)
    >>> chirplab.measure_topics(platform.follows, scores).tidy()["last_week"].max()
    4

    References
    ----------
    The manual's page on the methods behind the scores, docs/scoring-methods.md.
    """
    checked = check_scores(scores)
    data = ScoredNetwork.from_tables(follows, checked, directed)
    network, scored = data.network, checked.drop_nulls("score")
    values = np.vstack([scored["score"].to_numpy(), _directions(scores, checked["score"].is_not_null()).T])
    document = ScorePanel.from_rows(
        scored.with_row_index("row"), network.agents, network.n_weeks, "row"
    ).filled
    weeks = list(range(1, network.n_weeks + 1))
    parts = as_executor(executor).map(_week, _Job(network, document, values), weeks, "Style or topic")

    rows = [_ranked(week, week, r, note) for week, (r, _, note) in zip(weeks, parts, strict=True)]
    defined = [(r, ties) for r, ties, note in parts if note is None]
    note = None if defined else "assortativity is undefined in every week"
    whole = np.full(len(values), np.nan)
    if defined:
        whole = np.average([r for r, _ in defined], axis=0, weights=[ties for _, ties in defined])
    if len(weeks) != 1:
        rows.append(_ranked(1, max(len(weeks), 1), whole, note))
    directions = pl.DataFrame({"direction": np.arange(len(whole)), "assortativity": whole}).with_columns(
        pl.col("assortativity").fill_nan(None), note=pl.lit(note, pl.String)
    )
    settings = {"directions": len(values) - 1} | network.tie_settings(uses_weights=True)
    return TopicsResult(pl.DataFrame(rows, COLUMNS), settings, data.dropped, {"directions": directions})


def _directions(scores: Table, scored: pl.Series) -> Array:
    lists = as_frame(scores, "scores", ["directions"])["directions"]
    if not scored.any():
        return np.empty((0, MIN_DIRECTIONS))
    if not isinstance(lists.dtype, pl.List | pl.Array) or not lists.dtype.inner.is_numeric():
        raise InputError("scores: column 'directions' must hold a list of numbers for each document.")
    lists = lists.cast(pl.List(pl.Float64))
    lengths = lists.list.len().fill_null(0)
    count = max(lengths.filter(scored).to_numpy().max(), MIN_DIRECTIONS)
    cure = f"Give every scored document the same {MIN_DIRECTIONS} or more directions."
    refuse_rows(lengths, scored & (lengths < count), "scores", "are too few", cure)
    matrix = lists.filter(scored).explode().to_numpy().reshape(-1, count)
    if not np.isfinite(matrix).all():
        raise InputError(f"scores: column 'directions' has a missing or infinite value. {cure}")
    return matrix


def _week(job: _Job, week: int) -> tuple[Array, int, str | None]:
    graph = job.network.graph(week)
    values = job.values[:, job.document[week, : graph.n_nodes].astype(np.int64)]
    r = np.array([score_correlation(graph, row, directed=True) for row in values])
    if np.isnan(r[0]):
        return r, 0, why_undefined(graph, values[0])
    return r, graph.n_ties, "a random direction does not vary" if np.isnan(r).any() else None


def _ranked(first_week: int, last_week: int, r: Array, note: str | None) -> dict[str, Any]:
    row = {"first_week": first_week, "last_week": last_week, "note": note}
    if note:
        return row
    observed, random = r[0], r[1:]
    rank = 1 + int((random >= observed - ROUNDING).sum())
    return row | {
        "observed": observed,
        "random_mean": random.mean(),
        "random_sd": random.std(ddof=1),
        "random_max": random.max(),
        "rank": rank,
        "out_of": len(r),
        "p_value": rank / len(r),
    }
