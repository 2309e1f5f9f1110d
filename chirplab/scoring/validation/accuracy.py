"""How well scores recover known classes or ratings."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy import special, stats

from chirplab.core.results import Result
from chirplab.scoring.traits import Trait
from chirplab.scoring.validation.agreement import MIDPOINT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MIN_FOR_INTERVAL = 4
COLUMNS = pl.Schema(
    {
        "run": pl.String,
        "measure": pl.String,
        "pole": pl.String,
        "value": pl.Float64,
        "ci_low": pl.Float64,
        "ci_high": pl.Float64,
        "n": pl.Int64,
        "note": pl.String,
    }
)


class ValidationResult(Result):
    """One row for each run, measure and pole; `tidy("scores")` has each text's score.

    Examples
    --------
    >>> import chirplab
    >>> labelled = {"text": ["The striker scored.", "I baked a lovely cake!"], "label": ["male", "female"]}
    >>> result = chirplab.validate_scorer(labelled)
    >>> isinstance(result, chirplab.ValidationResult)
    True

    References
    ----------
    `validate_scorer` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Validation against labelled texts"

    def _shown(self) -> pl.DataFrame:
        return super()._shown().with_columns(pl.col(pl.String).fill_null(""))

    def value(self, measure: str) -> float | None:
        """The first run's value of a measure, such as "auc" or "correlation"."""
        return self.table.filter(measure=measure)["value"][0]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the first run's scores for each label, or against the ratings."""
        from chirplab.plots.validation import plot_labelled, plot_pairs

        scores = self.details["scores"].filter(pl.col("run") == pl.col("run").first())
        if "pole" in scores.columns:
            return plot_labelled(scores, tuple(self.settings["poles"]), ax)
        pairs = scores.select(first="rating", second="score").drop_nulls()
        return plot_pairs(pairs, ("Rating", "Score"), ax, same_scale=False)


def measure_accuracy(scores: pl.DataFrame, trait: Trait) -> list[dict[str, Any]]:
    """Rows of `COLUMNS` for one `run`, from each text's `score` and its `pole` or `rating`."""
    scored = scores.drop_nulls("score")
    if "pole" in scores.columns:
        low, high = (scored.filter(pole=pole)["score"].to_numpy() for pole in (trait.low, trait.high))
        rows = _for_classes(low, high, trait)
    else:
        rows = _for_ratings(scored["rating"].to_numpy(), scored["score"].to_numpy())
    return [row | {"run": scores["run"][0]} for row in rows]


def _for_ratings(ratings: np.ndarray, scores: np.ndarray) -> list[dict[str, Any]]:
    n = len(scores)
    rows: list[dict[str, Any]] = [{"measure": name, "n": n} for name in ("correlation", "rank_correlation")]
    if n < MIN_FOR_INTERVAL or not (np.ptp(ratings) and np.ptp(scores)):
        return [row | {"note": "too few scored texts, or scores or ratings that do not vary"} for row in rows]
    r, rho = stats.pearsonr(ratings, scores).statistic, stats.spearmanr(ratings, scores).statistic
    for row, value, variance in zip(rows, (r, rho), (1, 1 + rho**2 / 2), strict=True):
        with np.errstate(divide="ignore"):
            fisher = np.arctanh(value) + np.array(stats.norm.interval(0.95, 0, np.sqrt(variance / (n - 3))))
        row |= {"value": value, "ci_low": np.tanh(fisher[0]), "ci_high": np.tanh(fisher[1])}
    return rows


def _for_classes(low: np.ndarray, high: np.ndarray, trait: Trait) -> list[dict[str, Any]]:
    """From the scores of the texts labelled with each pole."""
    right = {trait.low: (low < MIDPOINT).sum(), trait.high: (high > MIDPOINT).sum()}
    missed = {trait.low: (low > MIDPOINT).sum(), trait.high: (high < MIDPOINT).sum()}
    total, correct = len(low) + len(high), sum(right.values())
    decided = correct + sum(missed.values())
    rows = [
        _auc(low, high),
        _proportion("accuracy", correct, decided),
        _proportion("accuracy_of_all", correct, total),
        {"measure": "exactly_50", "value": total - decided, "n": total},
    ]
    for pole, other in ((trait.low, trait.high), (trait.high, trait.low)):
        labelled, predicted = right[pole] + missed[pole], right[pole] + missed[other]
        f_score = _proportion("f_score", 2 * right[pole], labelled + predicted) | {
            "ci_low": None,
            "ci_high": None,
            "n": labelled,
        }
        proportions = [
            _proportion("precision", right[pole], predicted),
            _proportion("recall", right[pole], labelled),
            f_score,
        ]
        rows += [row | {"pole": pole} for row in proportions]
    recalls = [row["value"] for row in rows if row["measure"] == "recall" and "value" in row]
    balanced = {"value": np.mean(recalls)} if len(recalls) == 2 else {"note": "one pole has no recall"}
    rows.insert(2, {"measure": "balanced_accuracy", "n": decided, **balanced})
    return rows


def _proportion(measure: str, count: int, n: int) -> dict[str, Any]:
    if not n:
        return {"measure": measure, "n": 0, "note": "no text is in this class"}
    ci_low, ci_high = stats.binomtest(count, n).proportion_ci(method="wilson")
    return {"measure": measure, "value": count / n, "ci_low": ci_low, "ci_high": ci_high, "n": n}


def _auc(low: np.ndarray, high: np.ndarray) -> dict[str, Any]:
    row = {"measure": "auc", "n": len(low) + len(high)}
    if not (len(low) and len(high)):
        return row | {"note": "one pole has no scored text"}
    placements = _placements(high, low), _placements(low, high)
    auc = placements[0].mean()
    variance = (
        sum(values.var(ddof=1) / len(values) for values in placements) if min(len(low), len(high)) > 1 else 0
    )
    if not variance:
        return row | {
            "value": auc,
            "note": "no interval: too few texts, or scores that never or always overlap",
        }
    logit_error = np.sqrt(variance) / (auc * (1 - auc))
    ci_low, ci_high = special.expit(stats.norm.interval(0.95, special.logit(auc), logit_error))
    return row | {"value": auc, "ci_low": ci_low, "ci_high": ci_high}


def _placements(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each score, the share of `others` below it, ties counting half."""
    others = np.sort(others)
    return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / (2 * len(others))
