"""A scorer against labelled texts."""

import unicodedata
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy import special, stats

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.core.results import Result
from chirplab.core.tables import Table, as_frame
from chirplab.scoring.traits import Trait
from chirplab.scoring.validation.agreement import MIDPOINT, agreement
from chirplab.scoring.validation.scorer import Scorer, score_with_progress, scorer_settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

USUAL_LABELS = {
    "masculine": {"male", "m", "man", "men"},
    "feminine": {"female", "f", "woman", "women"},
}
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
    """One row for each run, measure and pole; `tidy("scores")` has each text's score."""

    title = "Validation against labelled texts"

    def _shown(self) -> pl.DataFrame:
        return super()._shown().with_columns(pl.col(pl.String).fill_null(""))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the first run's scores for each label."""
        from chirplab.plots.validation import plot_labelled

        return plot_labelled(self.details["scores"].filter(run="1"), tuple(self.settings["poles"]), ax)


def evaluate_scorer(
    labelled: Table,
    scorer: Scorer,
    *,
    low_label: object = None,
    high_label: object = None,
    repeat: bool = True,
    executor: Executor | None = None,
    name: str = "labelled",
) -> ValidationResult:
    """Score labelled texts, and measure how well the scores recover the labels.

    A score above 50 counts as the high pole and one below as the low pole. Scores of exactly 50 are counted
    in `exactly_50` and left out of accuracy, precision, recall and F; `accuracy_of_all` counts them as
    wrong. `balanced_accuracy`, the mean recall, is 0.5 for a scorer that always names the commoner pole.
    `auc` is the chance that a high-pole text outscores a low-pole one, ties counting half, with
    DeLong's interval on the logit scale. Shares have Wilson's interval. Texts with no score, no label or
    another label are counted and left out.

    Parameters
    ----------
    labelled
        `text` and `label`.
    scorer
        Any scorer, such as `EmbeddedScorer()`.
    low_label, high_label
        The labels that stand for the poles, in any letter case. By default the poles' names, and for
        gender style also male and female, man and woman, or m and f. With two labels, naming one is enough.
    repeat
        Score everything a second time, and add the agreement between the runs.
    executor
        Where the work runs; by default on this machine's cores.
    name
        What messages call the table.
    """
    table = as_frame(labelled, name, ["text", "label"]).with_row_index("row")
    trait = scorer.trait
    table = table.with_columns(pole=_poles(table["label"], trait, low_label, high_label, name))
    kept = table.drop_nulls("pole")
    dropped = Counter({"texts with no label or another label": table.height - kept.height})
    rows, scores = [], []
    for run, this_scorer in enumerate([scorer, scorer.second_run()] if repeat else [scorer], 1):
        scored = score_with_progress(this_scorer, kept["text"].to_list(), executor)
        scores.append(kept.select("row", "pole", run=pl.lit(str(run))).hstack(scored))
        dropped.update(f"run {run}, {note}" for note in scored.filter(pl.col("score").is_null())["note"])
        low, high = (
            scores[-1].filter(pole=pole)["score"].drop_nulls().to_numpy() for pole in (trait.low, trait.high)
        )
        rows += [row | {"run": str(run)} for row in _measures(low, high, trait)]
    if repeat:
        pairs = pl.DataFrame({"first": scores[0]["score"], "second": scores[1]["score"]}).drop_nulls()
        rows += [row | {"run": "1 and 2"} for row in agreement(pairs).to_dicts()]
    settings = scorer_settings(scorer) | {"poles": [trait.low, trait.high]}
    return ValidationResult(
        pl.DataFrame(rows, COLUMNS), settings, dict(dropped), {"scores": pl.concat(scores)}
    )


def _poles(labels: pl.Series, trait: Trait, low_label: object, high_label: object, name: str) -> pl.Series:
    """The pole that each label stands for, or null."""
    keys = pl.Series([_label_key(label) for label in labels], dtype=pl.String)
    present = set(keys) - {""}
    low, high = (
        present & ({_label_key(pole), *USUAL_LABELS.get(pole, ())} if given is None else {_label_key(given)})
        for pole, given in ((trait.low, low_label), (trait.high, high_label))
    )
    if len(present) == 2 and low_label is None and high_label is not None:
        low = present - high
    if len(present) == 2 and high_label is None and low_label is not None:
        high = present - low
    if not low or not high or low & high:
        found = ", ".join(repr(label[:30]) for label in sorted(present)[:8]) or "none"
        raise InputError(
            f"{name} needs texts labelled {trait.low} and texts labelled {trait.high}. Its labels are: "
            f"{found}{', …' * (len(present) > 8)}. Say which is which with --low-label and --high-label."
        )
    poles = dict.fromkeys(low, trait.low) | dict.fromkeys(high, trait.high)
    return keys.replace_strict(poles, default=None)


def _label_key(label: object) -> str:
    """The same text for 1, 1.0 and " 1", and for Male and male with a full stop."""
    if label is None or label != label:
        return ""
    return unicodedata.normalize("NFKC", str(label)).strip().casefold().removesuffix(".0").rstrip(".")


def _measures(low: Array, high: Array, trait: Trait) -> list[dict[str, Any]]:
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


def _auc(low: Array, high: Array) -> dict[str, Any]:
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


def _placements(scores: Array, others: Array) -> Array:
    """For each score, the share of `others` below it, ties counting half."""
    others = np.sort(others)
    return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / (2 * len(others))
