"""Forward orthogonal deviations (Arellano and Bover 1995) of a Kalman filter's forecast errors.

The agent's level in each error is fitted to its later changes only. What is left is uncorrelated with all of
its earlier scores, and so with the ties that it chose by them, however short the panel is.
"""

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.kalman import KalmanFilter
from chirplab.network.score_model import ScoreModel


class ForwardDeviations:
    """Turns agents × weeks of values into one row for each change but an agent's last."""

    def __init__(self, model: ScoreModel, noise: Array, is_change: Array) -> None:
        self._filter = KalmanFilter(model, noise, level_variance=0)
        self._cells, self._n_changes = np.flatnonzero(is_change), is_change.sum(axis=1)
        self._weights = np.sqrt(self._filter.precision.take(self._cells))
        self._levels = self._errors(np.ones(noise.shape))

    def __call__(self, values: Array) -> Array:
        return _less_later_rows(self._errors(values), self._levels, self._n_changes)

    def of_instrument(self, values: Array) -> Array:
        """The same rows with no later week taken off, since an instrument must not hold the future."""
        return np.delete(self._errors(values), self._n_changes[self._n_changes > 0].cumsum() - 1)

    def _errors(self, values: Array) -> Array:
        return self._filter.errors(values).take(self._cells) * self._weights


@kernel
def _less_later_rows(errors: Array, levels: Array, n_changes: Array) -> Array:
    """`levels` holds how much of its agent's level is in each error."""
    rows = np.empty(len(errors) - np.count_nonzero(n_changes))
    first = agents_before = 0
    for count in n_changes[n_changes > 0]:
        last = first + count - 1
        later, information = levels[last] * errors[last], levels[last] ** 2
        for row in range(last - 1, first - 1, -1):
            share = levels[row] / information
            rows[row - agents_before] = (errors[row] - share * later) / np.sqrt(1 + levels[row] * share)
            later += levels[row] * errors[row]
            information += levels[row] ** 2
        first, agents_before = last + 1, agents_before + 1
    return rows
