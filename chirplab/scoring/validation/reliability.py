"""Is fluidity just noise? Two halves of a week's posts, scored apart."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_count
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, task_rng
from chirplab.core.results import Result
from chirplab.core.tables import Table, as_frame, check_scores
from chirplab.scoring.documents import KEYS
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.scoring.validation.scorer import Scorer, scorer_settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WEEKS_PER_CLUSTER = 6  # an agent's documents enter the sample in groups, so that change within agents shows
BOOTSTRAP_DRAWS = 1_000
MIN_AGENTS = 5
COLUMNS = pl.Schema(
    {
        "measure": pl.String,
        "value": pl.Float64,
        "ci_low": pl.Float64,
        "ci_high": pl.Float64,
        "documents": pl.Int64,
        "agents": pl.Int64,
        "note": pl.String,
    }
)


class ReliabilityResult(Result):
    """One row for each measure; `tidy("halves")` has the scores behind them.

    Examples
    --------
    >>> import chirplab
    >>> from chirplab.scoring.embedded.scorer import EmbeddedScorer
    >>> posts = [[f"Post {n} is about football.", f"Post {n} is about baking."] for n in range(12)]
    >>> documents = {"agent": [1, 2, 3] * 4, "week": sorted([1, 2, 3, 4] * 3), "posts": posts}
    >>> result = chirplab.measure_reliability(documents, EmbeddedScorer())
    >>> isinstance(result, chirplab.ReliabilityResult)
    True

    References
    ----------
    `measure_reliability` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Reliability: two halves of each document, scored apart"

    def value(self, measure: str) -> float | None:
        return self.table.filter(measure=measure)["value"].item()

    @property
    def conclusion(self) -> str:
        """The answer in a sentence or two."""
        overall, left = (
            self.table.row(by_predicate=pl.col("measure") == name, named=True)
            for name in ("reliability", "within_variance_left")
        )
        if overall["value"] is None:
            return f"Reliability cannot be measured: {overall['note']}."
        first = f"Split-half reliability is {overall['value']:.2f} on {overall['documents']:,} documents."
        if left["value"] is None:
            return f"{first} Change within agents cannot be told from noise: {left['note']}."
        return (
            f"{first} Once noise is removed, {left['value']:.0%} of the week-to-week variance within agents "
            f"is left (95% interval {left['ci_low']:.0%} to {left['ci_high']:.0%})."
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw one half's score against the other's."""
        from chirplab.plots.validation import plot_pairs

        return plot_pairs(self.details["halves"], ("Score of one half", "Score of the other half"), ax)


def measure_reliability(
    documents: Table, scorer: Scorer, sample: int = 1000, seed: int = 0, *, executor: Executor | None = None
) -> ReliabilityResult:
    """Split a sample of documents at random into two halves of their posts, and score the halves apart.

    With a and b the halves' scores and r their correlation, `reliability` is Spearman-Brown's 2r/(1 + r).
    `within_reliability` is the same after each agent's means are taken from a and b. Within agents,
    `within_variance` is var((a + b)/2), `true_within_variance` is cov(a, b), and `within_variance_left`
    is their ratio. `noise_variance` is var(a − b)/4. Noise includes the luck of which posts were written.

    Documents with one post cannot be split, and those with an unscored half leave; both are counted.
    Negative reliabilities and variances are given as 0. Intervals come from resampling agents.

    Parameters
    ----------
    documents
        `agent`, `week` and `posts`, a list of texts.
    scorer
        Any scorer, such as `EmbeddedScorer()`.
    sample
        The most documents to split. Twice as many texts are scored.
    seed
        Fixes the sample, the halves and the intervals.
    executor
        Where the work runs; by default on this machine's cores.

    Examples
    --------
    >>> import chirplab
    >>> from chirplab.scoring.embedded.scorer import EmbeddedScorer
    >>> posts = [[f"Post {n} is about football.", f"Post {n} is about baking."] for n in range(12)]
    >>> documents = {"agent": [1, 2, 3] * 4, "week": sorted([1, 2, 3, 4] * 3), "posts": posts}
    >>> table = chirplab.measure_reliability(documents, EmbeddedScorer()).tidy()
    >>> "reliability" in table["measure"]
    True

    References
    ----------
    Spearman (1910), "Correlation calculated from faulty data".
    """
    table = as_frame(documents, "documents", [*KEYS, "posts"])
    if table["posts"].dtype != pl.List(pl.String):
        raise InputError("documents: column 'posts' must hold a list of texts for each agent and week.")
    keys = check_scores(table.select(*KEYS, score=0)).select(KEYS)
    table = keys.with_columns(table["posts"].list.drop_nulls()).with_columns(
        n_posts=pl.col("posts").list.len()
    )
    scoring = partial(score_halves, scorer, executor)
    return sampled_reliability(table, lambda chosen: chosen, scoring, scorer_settings(scorer), sample, seed)


def score_halves(scorer: Scorer, executor: Executor | None, halves: pl.Series) -> pl.Series:
    """Score lists of posts as a study does: post by post if embedded, or else as one text."""
    if not isinstance(scorer, EmbeddedScorer):
        return scorer.score(halves.list.join("\n").to_list(), executor)["score"]
    posts = halves.to_frame("text").with_row_index("half").explode("text")
    scored = posts.with_columns(scorer.score(posts["text"], executor)["score"])
    return scored.group_by("half", maintain_order=True).agg(pl.col("score").mean())["score"]


def sampled_reliability(
    keys: pl.DataFrame,
    with_posts: Callable[[pl.DataFrame], pl.DataFrame],
    score: Callable[[pl.Series], pl.Series],
    settings: dict[str, Any],
    sample: int,
    seed: int,
) -> ReliabilityResult:
    """As `measure_reliability`, from `agent`, `week` and `n_posts`.

    `with_posts` adds the list `posts` to the sampled documents, and `score` scores such lists.
    """
    sample, seed = check_count("sample", sample, 1), check_count("seed", seed)
    splittable = keys.filter(pl.col("n_posts") > 1)
    chosen = _sample(splittable, sample, task_rng(seed, 0))
    halves = chosen.select(*KEYS, first=pl.lit(None, pl.Float64), second=pl.lit(None, pl.Float64)).clear()
    if chosen.height:
        documents = with_posts(chosen).sort(KEYS)
        scores = score(_halves(documents["posts"], task_rng(seed, 1))).cast(pl.Float64)
        halves = documents.select(KEYS).with_columns(first=scores[::2], second=scores[1::2]).drop_nulls()
    dropped = {
        "documents with one post, which cannot be split": keys.height - splittable.height,
        "documents outside the sample": splittable.height - chosen.height,
        "documents with an unscored half": chosen.height - halves.height,
    }
    settings = settings | {"sample": sample, "seed": seed}
    return ReliabilityResult(_estimates(halves, task_rng(seed, 2)), settings, dropped, {"halves": halves})


def _sample(keys: pl.DataFrame, size: int, rng: np.random.Generator) -> pl.DataFrame:
    """Random groups of one agent's documents; every document has the same chance."""
    shuffled = keys.sort(KEYS)[rng.permutation(keys.height)]
    groups = pl.struct("agent", group=pl.int_range(pl.len()).over("agent") // WEEKS_PER_CLUSTER)
    group = shuffled.select(groups.rank("dense") - 1).to_series().to_numpy()
    return shuffled[np.argsort(rng.permutation(keys.height)[group], kind="stable")[:size]]


def _halves(documents: pl.Series, rng: np.random.Generator) -> pl.Series:
    halves = []
    for posts in documents.to_list():
        side = (rng.permutation(len(posts)) + rng.integers(2)) % 2  # an odd post may go to either half
        halves += [[posts[place] for place in np.flatnonzero(side == half)] for half in (0, 1)]
    return pl.Series(halves, dtype=documents.dtype)


def _estimates(halves: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    def sums(origin: pl.Expr) -> pl.DataFrame:
        """For each agent. Measured from one of the scores, scores that never vary give exactly 0."""
        a, b = pl.col("first"), pl.col("second")
        agents = halves.with_columns(a - origin, b - origin).group_by("agent", maintain_order=True)
        totals = agents.agg(
            n=pl.len(), a=a.sum(), b=b.sum(), aa=(a * a).sum(), bb=(b * b).sum(), ab=(a * b).sum()
        )
        return totals.drop("agent")

    everyone = sums(pl.col("first").first())
    repeated = sums(pl.col("first").first().over("agent")).filter(pl.col("n") > 1)
    rows = [
        *_bootstrap(_overall, everyone, "a document that can be split", rng),
        *_bootstrap(_within, repeated, "two documents that can be split", rng),
    ]
    return pl.DataFrame(rows, COLUMNS)


def _overall(sums: Array, weight: Array) -> dict[str, Array]:
    totals = weight @ sums
    var_a, var_b, covariance = _centred_products(totals) / (totals[0] - 1)
    return {
        "reliability": _spearman_brown(var_a, var_b, covariance),
        "noise_variance": (var_a + var_b - 2 * covariance) / 4,
    }


def _within(sums: Array, weight: Array) -> dict[str, Array]:
    var_a, var_b, covariance = _centred_products(sums.T) @ weight / ((sums[:, 0] - 1) @ weight)
    variance = (var_a + var_b + 2 * covariance) / 4
    return {
        "within_reliability": _spearman_brown(var_a, var_b, covariance),
        "within_variance": variance,
        "true_within_variance": covariance,
        "within_variance_left": np.maximum(covariance, 0) / variance,
    }


def _centred_products(sums: Array) -> Array:
    n, a, b, aa, bb, ab = sums
    return np.array([aa - a * a / n, bb - b * b / n, ab - a * b / n])


def _spearman_brown(var_a: Array, var_b: Array, covariance: Array) -> Array:
    r = np.maximum(covariance, 0) / np.sqrt(var_a * var_b)
    return 2 * r / (1 + r)


def _bootstrap(
    measures: Callable[[Array, Array], dict[str, Array]],
    agents: pl.DataFrame,
    need: str,
    rng: np.random.Generator,
) -> list[dict[str, object]]:
    """Rows for `measures` of the agents' sums, with percentile intervals."""
    count, sums = agents.height, agents.cast(pl.Float64).to_numpy()
    counts: dict[str, object] = {"documents": agents["n"].sum(), "agents": count}
    with np.errstate(invalid="ignore", divide="ignore"):
        values = measures(sums, np.ones(count))
        if count < MIN_AGENTS:
            note = f"fewer than {MIN_AGENTS} sampled agents have {need}"
            return [counts | {"measure": name, "note": note} for name in values]
        draws = [
            measures(sums, np.bincount(rng.integers(count, size=count), minlength=count))
            for _ in range(BOOTSTRAP_DRAWS)
        ]
    rows = []
    for name, value in values.items():
        row = counts | {"measure": name, "note": "the scores do not vary"}
        if np.isfinite(value):
            low, high = np.nanpercentile([draw[name] for draw in draws], [2.5, 97.5]).clip(0)
            row |= {"value": max(float(value), 0.0), "ci_low": low, "ci_high": high, "note": None}
        rows.append(row)
    return rows
