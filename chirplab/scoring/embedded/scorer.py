"""The default scorer: where a post's embedding lies on a trait's scale."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.files import PathLike
from chirplab.scoring.embedded.download import MODEL, REVISION
from chirplab.scoring.embedded.embeddings import METHOD, embed_texts, random_directions
from chirplab.scoring.embedded.model import LAYERS
from chirplab.scoring.embedded.scale import Scale
from chirplab.scoring.options import EMBEDDED
from chirplab.scoring.traits import DEFAULT_TRAIT, Trait, load_trait

MIN_EXAMPLES = 2
TEXTS_AT_ONCE = 8_192  # their embeddings are widened to 64 bits


class EmbeddedScorer:
    """Scores texts on this machine, by default with a 23 MB English model that is downloaded on first use.

    A text's embedding e is the mean vector of all its n word pieces, at length 1. With m₀ and m₁ the mean
    embeddings of each pole's examples and S their pooled covariance, the axis is Fisher's discriminant with
    a ridge, w = (S + 2·mean(diag S)·I)⁻¹ (m₁ − m₀), scaled so that w·(m₁ − m₀) = 2·ln 9. Then

        score = round(100 · logistic(w·(e − (m₀ + m₁)/2) · n/(n + 4))).

    A trained trait brings its own weights. A score describes a text, not anything about its author.

    Parameters
    ----------
    trait
        A `Trait`, the name of a built-in one, or the path of a trait file.
    encoder
        A sentence-transformers model to use in place of the default. A trained trait names its own.
    """

    name = EMBEDDED

    def __init__(self, trait: Trait | PathLike = DEFAULT_TRAIT, encoder: str | None = None) -> None:
        self.trait = trait = load_trait(trait)
        self.encoder = trait.weights.encoder if trait.weights else encoder or MODEL
        if encoder not in (None, self.encoder):
            raise InputError(f"{trait.name} was trained with {self.encoder}. Leave out --encoder.")
        if not trait.weights and min(len(trait.low_examples), len(trait.high_examples)) < MIN_EXAMPLES:
            raise InputError(
                f"The embedded scorer learns {trait.name} from its examples. Give low_examples and "
                f"high_examples at least {MIN_EXAMPLES} texts each (20 or more work better), or name an LLM."
            )

    @property
    def provenance(self) -> dict[str, Any]:
        """All that decides a score."""
        trait = self.trait
        model = {"revision": REVISION, "layers": LAYERS} if self.encoder == MODEL else {}
        scale = (
            {
                "weights": hashlib.sha256(repr(trait.weights).encode()).hexdigest()[:24],
                "origin": trait.weights.origin,
            }
            if trait.weights
            else {"examples": {"low": list(trait.low_examples), "high": list(trait.high_examples)}}
        )
        return {
            "model": self.encoder,
            **model,
            "method": METHOD,
            "low": trait.low,
            "high": trait.high,
            **scale,
        }

    @cached_property
    def scale(self) -> Scale:
        """The trait as weights. The model is loaded only when this is first needed."""
        if self.trait.weights:
            return Scale.from_weights(self.trait, self.trait.weights)
        return Scale.from_examples(self.trait, self.encoder)

    def second_run(self) -> "EmbeddedScorer":
        """Return a scorer that works everything out afresh."""
        return EmbeddedScorer(self.trait, self.encoder)

    def score(self, texts: Iterable[str | None], executor: Executor | None = None) -> pl.DataFrame:
        """Score each text on its own and in full, as one post.

        Returns
        -------
        polars.DataFrame
            A row for each text, in order: an integer `score`, a `rationale` with the words that lean
            furthest, and `directions`, its place on fixed random directions of the embedding. A text with
            no words, or in a language that the model cannot read, has nulls and the reason in `note`.
        """
        scale, embedded = self.scale, embed_texts(texts, self.encoder, executor)
        return pl.concat(
            scale.rows(scale.position(part), part).with_columns(
                directions=pl.when(pl.col("note").is_null()).then(
                    pl.Series(random_directions(part)).cast(pl.List(pl.Float32))
                )
            )
            for part in list(embedded.iter_slices(TEXTS_AT_ONCE)) or [embedded]
        )
