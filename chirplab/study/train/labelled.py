"""Training a scorer on a file or table of labelled texts."""

from pathlib import Path
from typing import Any

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.options import takes
from chirplab.scoring.embedded.download import MODEL
from chirplab.scoring.embedded.embeddings import embed_texts
from chirplab.scoring.labels import UNLABELLED, poles_of, read_labels
from chirplab.scoring.training.train import TrainedScorer, train
from chirplab.scoring.traits import Trait, check_replaceable
from chirplab.study.labelled import read_labelled
from chirplab.study.settings.train import DEFAULT_NAME, MAX_TEXTS, LabelTraining


@takes(LabelTraining)
def train_scorer(labelled: Any, options: LabelTraining) -> TrainedScorer:
    """Learn a scorer from a table or file with `text` and `label`, and perhaps `author`.

    Labels are two classes or numbers, and the larger label is the high pole. With e a text's embedding and
    x its word pieces, weighted by inverse document frequency, ridge regression (Hoerl and Kennard 1970)
    finds the a and b that minimise Σ (label − c − a·e − b·x)² + λ(|a|² + |b|²). The score is 100 times the
    logistic function of a·e + b·x, standardised over the labelled texts.

    The result has `score(texts)`, `save(path)`, `trait` and `accuracy`. Accuracy is cross-validated over
    five folds, which never split an author or, without authors, the copies of a text.

    Examples
    --------
    >>> gloomy = [f"What a {word} day." for word in "sad bad grim dull bleak vile dire".split()]
    >>> cheerful = [f"What a {word} day." for word in "happy fine great lovely fun good sweet".split()]
    >>> scorer = train_scorer({"text": gloomy + cheerful, "label": [0] * 7 + [1] * 7})
    >>> (scorer.score(["A miserable week.", "A wonderful week."])["score"].diff() > 0)[1]
    True

    References
    ----------
    Hoerl and Kennard (1970), "Ridge regression: biased estimation for nonorthogonal problems".
    """
    if options.out:
        check_replaceable(Path(options.out))
    table, name = read_labelled(labelled, options.columns, options.encoding)
    if table.height > MAX_TEXTS:
        raise InputError(f"{name} has {table.height:,} texts. Train on a sample of at most {MAX_TEXTS:,}.")
    low, high = options.low_label, options.high_label
    trait = Trait(options.name or DEFAULT_NAME, *poles_of(table["label"], low, high))
    labels = read_labels(table["label"], (trait.low, trait.high), low, high, name)
    kept = table.with_row_index("row").with_columns(labels).drop_nulls(labels.name)
    if "author" in kept.columns:
        by_author = kept.with_columns(pl.col("author").fill_null(pl.col("text")))
        kept = by_author if kept["author"].count() else kept.drop("author")
    encoder = options.encoder or MODEL
    posts = embed_texts(kept["text"], encoder).with_columns(kept["row"])
    scorer = train(trait, encoder, kept, posts, options.seed, {UNLABELLED: table.height - kept.height})
    if options.out:
        scorer.save(options.out)
    return scorer
