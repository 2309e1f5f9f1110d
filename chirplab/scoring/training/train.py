"""From labelled texts to a trained scorer and its cross-validated accuracy."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike
from chirplab.core.progress import track
from chirplab.scoring.embedded.embeddings import unit_vectors
from chirplab.scoring.embedded.scale import Scale
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.scoring.embedded.vocabulary import vocabulary, word_features
from chirplab.scoring.training.ridge import FOLDS, Examples, fit_ridge
from chirplab.scoring.traits import Trait, Weights, save_trait
from chirplab.scoring.validation.accuracy import COLUMNS, ValidationResult, measure_accuracy

MIN_TEXTS = 10
MIN_PER_CLASS = 3
LOG_ODDS_SD = 0.75  # the scores' SD is then about 17, and the logistic function still nearly straight
DIGITS = 5  # after the point, in the trait file


class TrainedScorer(EmbeddedScorer):
    """An embedded scorer with learned weights, as `train_scorer` returns it.

    Attributes
    ----------
    trait
        The `Trait`, with its weights. `Study.score` and `score_texts` take it, or its saved file.
    accuracy
        A `ValidationResult` for the cross-validated scores: each text's is from a fit that did not see it.

    Examples
    --------
    >>> import chirplab
    >>> texts = [f"What a {word} day." for word in "sad bad grim dull vile happy fine great fun good".split()]
    >>> scorer = chirplab.train_scorer({"text": texts, "label": [0] * 5 + [1] * 5})
    >>> scorer.save("mood.toml")
    >>> chirplab.load_trait("mood.toml").name == scorer.trait.name
    True

    References
    ----------
    `train_scorer` returns this, and describes the method.
    """

    def __init__(self, trait: Trait, accuracy: ValidationResult) -> None:
        super().__init__(trait)
        self.accuracy = accuracy

    def save(self, path: PathLike) -> None:
        """Write the trait as a TOML file, which holds weights and none of the labelled texts."""
        save_trait(self.trait, path)

    def __repr__(self) -> str:
        trait = self.trait
        scale = f"The trait {trait.name!r} runs from 0 ({trait.low}) to 100 ({trait.high})."
        return f"{self.accuracy}\n{scale} {self.provenance['origin']}"


def train(
    trait: Trait,
    encoder: str,
    labelled: pl.DataFrame,
    posts: pl.DataFrame,
    seed: int,
    dropped: dict[str, int],
    source: str = "labelled texts",
    scale_like: tuple[float, float] = (0, LOG_ODDS_SD),
) -> TrainedScorer:
    """Give `trait` the weights that best predict the labels.

    Parameters
    ----------
    labelled
        `row`, which numbers the texts; `pole` or `rating`; and `author` or `text`, by which folds are split.
    posts
        The embedding of each post, with the `row` of the text that it makes up, alone or with others.
    dropped
        The texts that were left out before, by reason.
    source
        What to call the texts.
    scale_like
        The mean and SD to give the texts' log odds. For classes, the mean is halfway between theirs.
    """
    label = "pole" if "pole" in labelled.columns else "rating"
    split_by = "author" if "author" in labelled.columns else "text"
    readable = posts.filter(pl.col("note").is_null()).sort("row", maintain_order=True)
    lost = posts.join(readable, on="row", how="anti").unique("row", keep="first")["note"]
    labelled = labelled.join(readable, on="row", how="semi").sort("row")
    dropped = dropped | dict(sorted(Counter(lost).items()))
    _check_enough(labelled, label, split_by, dropped)

    text_of_post = readable["row"].rank("dense").to_numpy().astype(np.int64) - 1
    shares = 1 / np.bincount(text_of_post)[text_of_post]
    mean_of_posts = sparse.csr_array((shares, (text_of_post, np.arange(readable.height))))
    target = labelled["pole"] == trait.high if label == "pole" else labelled["rating"]
    examples = Examples(
        mean_of_posts @ unit_vectors(readable),
        mean_of_posts @ word_features(readable["pieces"]),
        target.cast(pl.Float64).to_numpy(),
        labelled[split_by].rank("dense").to_numpy(),
    )

    def fit(examples: Examples) -> Scale:
        axis, piece_weights = fit_ridge(examples, seed)
        fitted = examples.embeddings @ axis + examples.words @ piece_weights
        strata = examples.target if label == "pole" else np.zeros(len(fitted))
        centre = np.mean([fitted[strata == stratum].mean() for stratum in np.unique(strata)])
        slope = scale_like[1] / (fitted.std() or 1)
        advance()
        return Scale(trait, encoder, scale_like[0] - slope * centre, slope * axis, slope * piece_weights)

    held_out_scores = np.empty(labelled.height)
    with track("Training", FOLDS + 1) as advance:
        for fitting, held_out in examples.folds(seed):
            scale = fit(examples[fitting])
            post_scores = scale.scores(scale.position(readable), readable).to_numpy()
            held_out_scores[held_out] = np.rint(mean_of_posts[held_out] @ post_scores)
        scale = fit(examples)

    scores = labelled.select("row", label, run=pl.lit("held out"), score=held_out_scores)
    settings: dict[str, Any] = {"trait": trait.name, "poles": [trait.low, trait.high], "encoder": encoder}
    settings |= {"folds": FOLDS, "split_by": split_by, "seed": seed}
    table = pl.DataFrame(measure_accuracy(scores, trait), COLUMNS)
    trained = replace(trait, weights=_weights(scale, _origin(table, source, split_by)))
    return TrainedScorer(trained, ValidationResult(table, settings, dropped, {"scores": scores}))


def _check_enough(labelled: pl.DataFrame, label: str, split_by: str, dropped: dict[str, int]) -> None:
    left_out = "".join(f" Left out, {reason}: {count:,}." for reason, count in dropped.items() if count)
    counts = labelled[label].unique_counts()
    if labelled.height < MIN_TEXTS:
        problem = f"at least {MIN_TEXTS} labelled texts that the model can read; there are {labelled.height}"
    elif len(counts) < 2:
        problem = f"labels that differ; every one is {labelled[label][0]!r}"
    elif label == "pole" and counts.to_numpy().min() < MIN_PER_CLASS:
        problem = f"at least {MIN_PER_CLASS} texts of each class"
    elif labelled[split_by].n_unique() < FOLDS:
        problem = f"at least {FOLDS} different {split_by}s, to check itself on unseen ones"
    else:
        return
    raise InputError(f"Training needs {problem}.{left_out} Give it more, or more varied, texts.")


def _origin(accuracy: pl.DataFrame, source: str, split_by: str) -> str:
    row = accuracy.row(0, named=True)
    measure = "AUC" if row["measure"] == "auc" else row["measure"]
    figure = "unknown" if row["value"] is None else f"{row['value']:.3f}"
    return (
        f"The scale was learned by ridge regression from {row['n']:,} {source}. Its cross-validated "
        f"{measure} is {figure}, with {FOLDS} folds split by {split_by}."
    )


def _weights(scale: Scale, origin: str) -> Weights:
    assert scale.piece_weights is not None
    rounded = scale.piece_weights.round(DIGITS)
    used = [piece for piece in np.argsort(-rounded, kind="stable") if rounded[piece]]
    words = dict(zip(vocabulary().spelling.gather(used), rounded[used].tolist(), strict=True))
    return Weights(
        origin, scale.encoder, round(float(scale.intercept), DIGITS), scale.axis.round(DIGITS).tolist(), words
    )
