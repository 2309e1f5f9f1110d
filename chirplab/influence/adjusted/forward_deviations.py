"""Forward orthogonal deviations (Arellano and Bover 1995) of a Kalman filter's forecast errors.

The agent's level in each error is fitted to its later changes only. What is left is uncorrelated with all of
its earlier scores, and so with the ties that it chose by them, however short the panel is.
"""

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.kalman import KalmanFilter
from chirplab.network.score_list import ScoreList
from chirplab.network.score_model import ScoreModel


class ForwardDeviations:
    """Turns a value for each score into one row for each change but an agent's last."""

    def __init__(
        self, model: ScoreModel, scores: ScoreList, noise: Array, changes: Array, start: Array
    ) -> None:
        """`changes` are places among the scores, and the i-th agent's rows are `start[i]:start[i + 1]`."""
        self._filter = KalmanFilter(model, scores, noise, level_variance=0)
        self._changes, self._start = changes, start
        self._weights = np.sqrt(self._filter.precision.take(changes))
        self._levels = self._errors(np.ones(len(scores)))

    def __call__(self, values: Array) -> Array:
        rows = np.empty(self._start[-1])
        _less_later_changes(self._errors(values), self._levels, self._start, rows)
        return rows

    def of_instrument(self, values: Array) -> Array:
        """The same rows with no later week taken off, since an instrument must not hold the future."""
        return np.delete(self._errors(values), self._start[1:] + np.arange(len(self._start) - 1))

    def _errors(self, values: Array) -> Array:
        return self._filter.errors(values).take(self._changes) * self._weights


@kernel
def _less_later_changes(errors: Array, levels: Array, start: Array, rows: Array) -> None:
    """`levels` holds how much of its agent's level is in each error."""
    for agent in range(len(start) - 1):
        last = start[agent + 1] + agent  # each earlier agent has one change more than it has rows
        later, information = levels[last] * errors[last], levels[last] * levels[last]
        for row in range(start[agent + 1] - 1, start[agent] - 1, -1):
            level, error = levels[np.uint64(row + agent)], errors[np.uint64(row + agent)]
            share = level / information
            rows[np.uint64(row)] = (error - share * later) / np.sqrt(1 + level * share)
            later += level * error
            information += level * level
