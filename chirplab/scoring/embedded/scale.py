"""A trait as a line through the embeddings, and the score and rationale that it gives a post."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit

from chirplab.core.errors import InputError
from chirplab.scoring.embedded.download import MODEL
from chirplab.scoring.embedded.embeddings import embed_texts, load_encoder, piece_vectors, unit_vectors
from chirplab.scoring.embedded.vocabulary import SIZE, occurrences, vocabulary, word_features
from chirplab.scoring.traits import Trait, Weights

RIDGE = 2.0  # in units of the examples' mean variance
POLE_LOG_ODDS = np.log(90 / 10)  # the poles' mean examples lie at 10 and 90
PRIOR_PIECES = 4  # added to every post, so that a word or two cannot give an extreme score
WORDS_PER_POLE = 3  # in a rationale


@dataclass(frozen=True, eq=False)
class Scale:
    """log odds = (intercept + axis·embedding + piece_weights·word features) · n/(n + prior_pieces)"""

    trait: Trait
    encoder: str
    intercept: float
    axis: np.ndarray
    piece_weights: np.ndarray | None = None
    prior_pieces: int = 0

    @classmethod
    def from_examples(cls, trait: Trait, encoder: str) -> "Scale":
        """Fisher's discriminant between the poles' examples, with a ridge."""
        low, high = (_embed_examples(trait, key, encoder) for key in ("low_examples", "high_examples"))
        gap = high.mean(axis=0) - low.mean(axis=0)
        deviations = np.concatenate([low - low.mean(axis=0), high - high.mean(axis=0)])
        covariance = deviations.T @ deviations / len(deviations)
        if np.allclose(gap, 0, atol=1e-5) or np.allclose(covariance, 0):
            raise InputError(f"The examples of {trait.name} are too much alike. Write more varied ones.")
        axis = np.linalg.solve(covariance + RIDGE * covariance.diagonal().mean() * np.eye(len(gap)), gap)
        axis *= 2 * POLE_LOG_ODDS / (axis @ gap)
        return cls(trait, encoder, -axis @ (low.mean(axis=0) + gap / 2), axis, prior_pieces=PRIOR_PIECES)

    @classmethod
    def from_weights(cls, trait: Trait, weights: Weights) -> "Scale":
        ids, width = vocabulary().ids, load_encoder(weights.encoder).width
        if len(weights.embedding) != width or not weights.words.keys() <= ids.keys():
            raise InputError(f"The weights of {trait.name} do not fit {weights.encoder}. Train it again.")
        piece_weights = np.zeros(SIZE)
        piece_weights[[ids[word] for word in weights.words]] = list(weights.words.values())
        return cls(trait, weights.encoder, weights.intercept, np.array(weights.embedding), piece_weights)

    def position(self, embedded: pl.DataFrame) -> np.ndarray:
        """The log odds before a short post is drawn towards 0."""
        return self.intercept + unit_vectors(embedded) @ self.axis + self.word_term(embedded["pieces"])

    def word_term(self, pieces: pl.Series) -> np.ndarray | float:
        return 0.0 if self.piece_weights is None else word_features(pieces) @ self.piece_weights

    def shrinkage(self, lengths: pl.Series) -> np.ndarray:
        pieces = lengths.to_numpy().clip(1)
        return pieces / (pieces + self.prior_pieces)

    def scores(self, position: np.ndarray, posts: pl.DataFrame) -> pl.Series:
        """Whole numbers from 0 to 100; null for a post that has a `note`."""
        scores = np.rint(100 * expit(position * self.shrinkage(posts["length"]))).astype(np.int32)
        return pl.Series("score", scores).set(posts["note"].is_not_null(), None)

    def rows(self, position: np.ndarray, posts: pl.DataFrame) -> pl.DataFrame:
        """`score`, `rationale` and `note` for each post."""
        rationale = pl.when(pl.col("note").is_null()).then(self._rationale(posts["pieces"]))
        return posts.select(self.scores(position, posts), rationale.alias("rationale"), "note")

    @cached_property
    def _leanings(self) -> np.ndarray:
        """How far each piece, out of context, lies towards the high pole."""
        along_axis = piece_vectors() @ self.axis.astype(np.float32)
        return along_axis if self.piece_weights is None else along_axis + self.piece_weights

    @cached_property
    def _order(self) -> tuple[np.ndarray, np.ndarray]:
        """The pieces from the low pole to the high, and each piece's place in that order."""
        order = self._leanings.argsort()
        return order, order.argsort()

    def _rationale(self, pieces: pl.Series) -> pl.Expr:
        """The post's whole words that lean furthest to each pole. Other encoders do not tell."""
        if self.encoder != MODEL:
            return pl.lit(None, pl.String)
        words, (order, place) = vocabulary(), self._order
        ranked = occurrences(pieces)
        ranked.data *= words.is_word[ranked.indices]
        ranked.data[:-1] *= ~words.continues_word[ranked.indices[1:]]
        ranked.indices = place[ranked.indices].astype(ranked.indices.dtype)
        ranked.eliminate_zeros()
        ranked.has_canonical_format = ranked.has_sorted_indices = False
        ranked.sum_duplicates()
        ids, starts, ends = np.r_[order[ranked.indices], 0], ranked.indptr[:-1], ranked.indptr[1:]
        sentences = []
        for pole, sign, furthest in ((self.trait.low, -1, starts), (self.trait.high, 1, ends - 1)):
            chosen = []
            for step in range(WORDS_PER_POLE):
                word = ids[(furthest - sign * step).clip(0, len(ids) - 1)]
                leans = (step < ends - starts) & (sign * self._leanings[word] > 0)
                chosen.append(pl.when(pl.Series(leans)).then(words.spelling.gather(word)))
            listed = pl.concat_str(chosen, separator=", ", ignore_nulls=True)
            sentences.append(pl.when(listed != "").then(pl.lit(f"Towards {pole}: ") + listed + "."))
        return pl.concat_str(sentences, separator=" ", ignore_nulls=True).replace("", "No word stands out.")


def _embed_examples(trait: Trait, key: str, encoder: str) -> np.ndarray:
    embedded = embed_texts(getattr(trait, key), encoder)
    for number, note in enumerate(embedded["note"], 1):
        if note:
            raise InputError(f"{trait.name}, {key}, item {number}: {note}. Replace it.")
    return unit_vectors(embedded)
