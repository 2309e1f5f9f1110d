"""Ridge regression of labels on embeddings and word pieces."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GroupKFold

FOLDS = 5
PENALTIES = np.logspace(-1.5, 2.5, 9)  # in units of the embeddings' total variance
MIN_TEXTS_WITH_PIECE = 3
PENALTY_WITH_WORDS = 1.25  # the penalty is chosen without them, where it is quick


@dataclass(frozen=True)
class Examples:
    """A row for each labelled text. Texts of one of the `groups` stay on one side of every split."""

    embeddings: np.ndarray
    words: sparse.csr_array
    target: np.ndarray
    groups: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(self.embeddings[rows], self.words[rows], self.target[rows], self.groups[rows])

    def folds(self, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows to fit and the rows to hold out, in each fold."""
        count = min(FOLDS, len(np.unique(self.groups)))
        return list(GroupKFold(count, shuffle=True, random_state=seed).split(self.target, groups=self.groups))


def fit_ridge(examples: Examples, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights of the embedding and of the word pieces, up to a common factor.

    Word features are weighted by their inverse document frequency, and together vary as much as the
    embeddings before rare pieces are left out. The penalty is chosen by leaving out one text at a time or,
    where texts share a group, whole groups.
    """
    embeddings, target = examples.embeddings, examples.target
    variance = max(embeddings.var(axis=0).sum(), 1e-12)
    folds = examples.folds(seed) if len(np.unique(examples.groups)) < len(target) else None
    search = RidgeCV(PENALTIES * variance, cv=folds, scoring="neg_mean_squared_error").fit(embeddings, target)

    texts_with_piece = np.bincount(examples.words.indices, minlength=examples.words.shape[1])
    used = np.flatnonzero(texts_with_piece >= MIN_TEXTS_WITH_PIECE)
    rarity = np.log(len(target) / texts_with_piece.clip(1))
    mean_square = (examples.words.power(2) @ rarity**2).mean()
    factors = rarity[used] * np.sqrt(variance / (mean_square or 1))

    features = sparse.hstack([sparse.csr_array(embeddings), examples.words[:, used] * factors], format="csr")
    ridge = Ridge(PENALTY_WITH_WORDS * search.alpha_, solver="sparse_cg").fit(features, target)
    axis, word_weights = np.split(ridge.coef_, [embeddings.shape[1]])
    piece_weights = np.zeros(examples.words.shape[1])
    piece_weights[used] = word_weights * factors
    return axis, piece_weights
