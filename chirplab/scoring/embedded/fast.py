"""A table of one weight for each word piece, fitted to the full model, that scores without it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from chirplab.core.errors import InputError
from chirplab.scoring.embedded.embeddings import piece_vectors, read_posts
from chirplab.scoring.embedded.model import CHUNK_PIECES
from chirplab.scoring.embedded.scale import Scale
from chirplab.scoring.embedded.vocabulary import occurrences

MIN_SAMPLE, MAX_SAMPLE = 2_500, 20_000
MIN_READABLE = 500
GOOD_CORRELATION = 0.92  # far enough above 0.9 for the luck of which posts are held out
HELD_OUT_EVERY = 5
PIECE_PENALTY = 0.03


@dataclass(frozen=True, eq=False)
class PieceTable:
    """A post's position is the mean of its pieces' weights, plus terms for its length."""

    scale: Scale
    intercept: float
    weights: np.ndarray
    length_weights: np.ndarray

    def position(self, posts: pl.DataFrame) -> np.ndarray:
        pieces = posts["pieces"]
        lookup = _shares(pieces) @ self.weights + _length_terms(pieces) @ self.length_weights
        return self.intercept + lookup + self.scale.word_term(pieces)


def sample_sizes(posts: int) -> list[int]:
    """The samples to try, in turn. None if there are so few posts that the table would save little."""
    first = min(max(posts // 100, MIN_SAMPLE), MAX_SAMPLE)
    sizes = {min(first * 2**doublings, MAX_SAMPLE) for doublings in range(4)}
    return sorted(size for size in sizes if 2 * size < posts)


def fit_table(scale: Scale, samples: Iterable[pl.DataFrame]) -> tuple[PieceTable, dict[str, Any]]:
    """Fit to four fifths of each sample of embedded posts in turn, until the other fifth is matched well.

    Also gives the size of the `sample`, the number `held_out`, and their `correlation` with the full model.
    """
    fitted = None
    for sample in samples:
        readable = sample.filter(pl.col("note").is_null())
        if readable.height < MIN_READABLE:
            continue
        is_held_out = np.arange(readable.height) % HELD_OUT_EVERY == 0
        table, held_out = _fit(scale, readable.filter(~is_held_out)), readable.filter(is_held_out)
        full, fast = (scale.scores(way.position(held_out), held_out) for way in (scale, table))
        r = pl.select(pl.corr(full, fast).fill_nan(None).round(4)).item()
        fitted = table, {"sample": sample.height, "held_out": held_out.height, "correlation": r}
        if r is None or r >= GOOD_CORRELATION:
            break
    if fitted is None:
        raise InputError("--fast finds too few posts that the model can read. Give --unset fast.")
    return fitted


def _fit(scale: Scale, fitting: pl.DataFrame) -> PieceTable:
    """Two ridge regressions.

    The first, on the pieces' input vectors, gives every piece a weight, also those that the sample lacks.
    The second corrects the weights of the pieces that it has.
    """
    from sklearn.linear_model import Ridge, RidgeCV

    pieces, vectors = fitting["pieces"], piece_vectors()
    target = scale.position(fitting) - scale.word_term(pieces)
    importance = scale.shrinkage(fitting["length"]) ** 2
    shares = _shares(pieces)
    features = np.c_[shares.astype(np.float32) @ vectors, _length_terms(pieces)]
    shared = RidgeCV(np.logspace(-3, 1, 5)).fit(features, target, importance)
    own = Ridge(PIECE_PENALTY, solver="sparse_cg").fit(shares, target - shared.predict(features), importance)
    along, length_weights = np.split(shared.coef_, [vectors.shape[1]])
    weights = vectors @ along.astype(np.float32) + own.coef_
    return PieceTable(scale, shared.intercept_ + own.intercept_, weights, length_weights)


def score_by_table(table: PieceTable, posts: pl.DataFrame) -> pl.DataFrame:
    """Replace `text` and `language` by `score`, `rationale` and `note`."""
    read = read_posts(posts).with_columns(length=pl.col("pieces").list.len())
    return posts.drop("text", "language").hstack(table.scale.rows(table.position(read), read))


def _shares(pieces: pl.Series) -> sparse.csr_array:
    """Posts by pieces: the share of the post that each piece makes up."""
    shares = occurrences(pieces)
    lengths = np.diff(shares.indptr)
    shares.data /= np.repeat(lengths, lengths)
    return shares


def _length_terms(pieces: pl.Series) -> np.ndarray:
    """The model reads a piece differently in a short chunk than in a long one."""
    lengths = pieces.list.len().to_numpy().clip(1)
    per_piece = np.ceil(lengths / CHUNK_PIECES) / lengths
    return np.c_[per_piece, np.sqrt(per_piece), 1 / np.sqrt(lengths)]
