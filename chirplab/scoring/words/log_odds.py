"""Weighted log-odds between a high and a low side, from sums that grow with the vocabulary alone.

With y a word's count on one side, n all words on that side, p the word's share of both sides together and
m the size of the prior (Monroe, Colaresi and Quinn 2008):

    log_odds = log((y + m·p) / (n + m − y − m·p)) on the high side, less the same on the low side
    z_words  = log_odds / √(1 / (y_high + m·p) + 1 / (y_low + m·p))

That takes every use of a word as independent, but agents repeat themselves. So each agent a has a part

    u(a) = (y_high(a) − p·n_high(a)) / n_high − (y_low(a) − p·n_low(a)) / n_low

in the difference between the word's two rates, and z_agents = Σu / √Σu². A habit of k agents cannot bring
this much above √k. `z` is whichever of the two is nearer 0.
"""

import numpy as np
import polars as pl
from scipy import sparse

from chirplab.core.kernels import Array, kernel
from chirplab.scoring.words.vocabulary import padded

PRIOR_SHARE = 0.1  # the prior's size, as a share of the words on both sides
MOST_WORDS = 1000  # that one agent counts for, on each side
RATE_BASE = 10_000

# A word's sums over agents: its two counts, whether it was used, the counts' products, and counts × sizes.
COUNTS, USED, COUNT_PRODUCTS, BY_SIZES, N_SUMS = 0, 2, 3, 6, 10
SparseRows = tuple[Array, Array, Array]


class Contrast:
    """If `balanced`, each agent counts equally on both sides, so that its lasting habits cancel."""

    def __init__(self, balanced: bool) -> None:
        self.balanced, self.n_agents = balanced, 0
        self._sums = np.zeros((0, N_SUMS))  # for each word, in the columns above
        self._sizes, self._size_products = np.zeros(2), np.zeros((2, 2))

    def add(self, high: sparse.csr_array, low: sparse.csr_array) -> None:
        """Take agents × words counts of further agents."""
        written = np.column_stack([high.sum(axis=1), low.sum(axis=1)])
        sizes = np.minimum(written, MOST_WORDS)
        if self.balanced:
            sizes[:] = sizes.min(axis=1, keepdims=True)
        self._sums = padded(self._sums, high.shape[1])
        high_rows, low_rows = [(side.indptr, side.indices, side.data) for side in (high, low)]
        _add_agents(self._sums, high_rows, low_rows, sizes, sizes / np.maximum(written, 1))
        self._sizes += sizes.sum(axis=0)
        self._size_products += sizes.T @ sizes
        self.n_agents += int(sizes.any(axis=1).sum())

    def table(self) -> pl.DataFrame:
        """One row for each word, in the vocabulary's order. Unused words have NaN."""
        counts, sizes = self._sums[:, COUNTS:USED], self._sizes
        with np.errstate(divide="ignore", invalid="ignore"):
            share, prior = counts.sum(axis=1) / sizes.sum(), PRIOR_SHARE * sizes.sum() * sizes.all()
            posterior = counts + prior * share[:, None]
            log_odds = np.log(posterior / (sizes + prior - posterior)) @ [1, -1]
            z_words = log_odds / np.sqrt((1 / posterior).sum(axis=1))
            z_agents, rates = self._z_agents(share), RATE_BASE * counts / sizes
        return pl.DataFrame(
            {
                "log_odds": log_odds,
                "z": np.where(np.abs(z_agents) < np.abs(z_words), z_agents, z_words),
                "z_words": z_words,
                "high_rate": rates[:, 0],
                "low_rate": rates[:, 1],
                "n_agents": self._sums[:, USED].astype(np.int64),
            }
        )

    def _z_agents(self, share: Array) -> Array:
        """Σu², multiplied out, needs only each word's sums of products."""
        signed = np.array([1, -1]) / self._sizes
        pairs = np.outer(signed, signed).ravel()
        counts_squared = self._sums[:, COUNT_PRODUCTS + np.array([0, 1, 1, 2])] @ pairs
        counts_by_sizes = self._sums[:, BY_SIZES:] @ pairs
        squares = (
            counts_squared - 2 * share * counts_by_sizes + share**2 * (self._size_products.ravel() @ pairs)
        )
        return self._sums[:, COUNTS:USED] @ signed / np.sqrt(squares)


@kernel
def _add_agents(sums: Array, high: SparseRows, low: SparseRows, sizes: Array, weights: Array) -> None:
    counts = np.zeros((len(sums), 2))  # of one agent
    for agent in range(len(sizes)):
        for side, (starts, words, uses) in enumerate((high, low)):
            for place in range(starts[agent], starts[agent + 1]):
                counts[words[place], side] = uses[place] * weights[agent, side]
        n_high, n_low = sizes[agent]
        for starts, words, _ in (high, low):
            for word in words[starts[agent] : starts[agent + 1]]:
                y_high, y_low = counts[word, 0], counts[word, 1]
                counts[word, 0] = counts[word, 1] = 0  # so that a word on both sides is added once
                if y_high or y_low:
                    products = y_high**2, y_high * y_low, y_low**2
                    by_sizes = y_high * n_high, y_high * n_low, y_low * n_high, y_low * n_low
                    for column, value in enumerate((y_high, y_low, 1.0, *products, *by_sizes)):
                        sums[word, column] += value
