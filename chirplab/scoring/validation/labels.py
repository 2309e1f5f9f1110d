"""A scorer against labelled texts."""

from collections import Counter

import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.tables import Table, as_frame
from chirplab.scoring.labels import UNLABELLED, read_labels
from chirplab.scoring.validation.accuracy import COLUMNS, ValidationResult, measure_accuracy
from chirplab.scoring.validation.agreement import agreement
from chirplab.scoring.validation.scorer import Scorer, scorer_settings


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

    Labels that are numbers, of more than two values, are ratings. Those get Pearson's `correlation` and
    Spearman's `rank_correlation` with the scores, with Fisher's interval (for ranks, Bonett and Wright's).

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
    table, trait = as_frame(labelled, name, ["text", "label"]).with_row_index("row"), scorer.trait
    labels = read_labels(table["label"], (trait.low, trait.high), low_label, high_label, name)
    kept = table.with_columns(labels).drop_nulls(labels.name)
    dropped = Counter({UNLABELLED: table.height - kept.height})
    rows, scores = [], []
    for run, this_scorer in enumerate([scorer, scorer.second_run()] if repeat else [scorer], 1):
        scored = this_scorer.score(kept["text"].to_list(), executor).select(
            pl.col("score").cast(pl.Float64), "note"
        )
        scores.append(kept.select("row", labels.name, run=pl.lit(str(run))).hstack(scored))
        dropped.update(f"run {run}, {note}" for note in scored.filter(pl.col("score").is_null())["note"])
        rows += measure_accuracy(scores[-1], trait)
    if repeat:
        pairs = pl.DataFrame({"first": scores[0]["score"], "second": scores[1]["score"]}).drop_nulls()
        rows += [row | {"run": "1 and 2"} for row in agreement(pairs).to_dicts()]
    settings = scorer_settings(scorer) | {"poles": [trait.low, trait.high]}
    return ValidationResult(
        pl.DataFrame(rows, COLUMNS), settings, dict(dropped), {"scores": pl.concat(scores)}
    )
