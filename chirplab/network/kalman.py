"""The Kalman filter, smoother and likelihood of a `ScoreModel` (Durbin and Koopman 2012, chapters 4 and 7).

Series have a value for each score of a `ScoreList`, and the filter steps from one score to the next. The
state is (level, slow, fast), with mean 0 at the start. Its covariance is held as the six numbers ll, ls, lf,
ss, sf and ff.
"""

from collections.abc import Iterable
from itertools import combinations_with_replacement

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.score_list import ScoreList
from chirplab.network.score_model import ScoreModel

LEVEL, SLOW, FAST = range(3)
ERROR, PRECISION = 9, 10
FLAT = 1e7  # a level's variance, in those of the other parts, when nothing is assumed of it

Covariance = tuple[float, float, float, float, float, float]


class KalmanFilter:
    """A linear filter for any series that is seen with the `scores`, whose noise variances are `noise`.

    `level_variance` is that of agents' levels; None assumes nothing of them. `precision` is that of each
    score's forecast, and `gains[part]` is how far that forecast's error moves a part of the state.
    """

    def __init__(
        self, model: ScoreModel, scores: ScoreList, noise: Array, level_variance: float | None = None
    ) -> None:
        flat = FLAT * (model.fast_variance + model.slow_variance + model.noise_variance)
        level_variance = flat if level_variance is None else level_variance
        self._variances = np.array([level_variance, model.slow_variance, model.fast_variance], float)
        self._kept = np.array([1, model.slow_persistence, model.persistence], float)
        self._scores = scores
        self._steps = scores.start, scores.week, self._kept ** np.arange(scores.shape[1] + 1)[:, None]
        self.gains, self.precision = np.empty((3, len(scores))), np.empty(len(scores))
        _fill_gains(*self._steps, self._variances, noise, self.gains, self.precision)

    def errors(self, values: Array) -> Array:
        """Each value less its forecast from the earlier ones."""
        errors = np.empty(len(values))
        _fill_errors(*self._steps, self.gains, values, errors)
        return errors

    def filtered(self, values: Array, parts: Iterable[int] = (LEVEL, SLOW, FAST)) -> Array:
        """Agents × weeks of the expected sum of these `parts`, given the values up to each week."""
        total, errors = np.zeros(self._scores.shape), self.errors(values)
        for part in parts:
            self._add_fading(self.gains[part] * errors, self._kept[part], total)
        return total

    def variance(self) -> Array:
        """Agents × weeks of the true score's variance, given the scores up to each week.

        A score of d weeks ago takes (Σ over parts of gain·keptᵈ)² / precision off it.
        """
        total = np.full(self._scores.shape, self._variances.sum())
        for a, b in combinations_with_replacement((LEVEL, SLOW, FAST), 2):
            explained = self.gains[a] * self.gains[b] / self.precision
            self._add_fading(explained * (-1 if a == b else -2), self._kept[a] * self._kept[b], total)
        return total.clip(0, out=total)

    def smoothed(self, values: Array) -> Array:
        """Agents × weeks of the expected true score, given all of the agent's values."""
        true, weighted = np.empty(self._scores.shape), self.errors(values) * self.precision
        _fill_smoothed(
            *self._steps, self._variances, self.gains, weighted, np.empty((2, true.shape[1])), true
        )
        return true

    def _add_fading(self, pushes: Array, kept: float, total: Array) -> None:
        _add_fading(self._scores.start, self._scores.week, pushes, kept, np.zeros(total.shape[1]), total)


@kernel
def _forecast(before: Covariance, slow_kept: float, fast_kept: float, slow: float, fast: float) -> Covariance:
    """The covariance some weeks on, when these shares of the parts, with these variances, are kept."""
    ll, ls, lf, ss, sf, ff = before
    return (
        ll,
        slow_kept * ls,
        fast_kept * lf,
        slow + slow_kept * slow_kept * (ss - slow),
        slow_kept * fast_kept * sf,
        fast + fast_kept * fast_kept * (ff - fast),
    )


@kernel
def _observe(before: Covariance, noise: float) -> tuple[Covariance, tuple[float, float, float], float]:
    """The covariance after a score, the gains, and the precision of the score's forecast."""
    ll, ls, lf, ss, sf, ff = before
    level, slow, fast = ll + ls + lf, ls + ss + sf, lf + sf + ff
    precision = 1 / (level + slow + fast + noise)
    a, b, c = level * precision, slow * precision, fast * precision
    after = ll - a * level, ls - a * slow, lf - a * fast, ss - b * slow, sf - b * fast, ff - c * fast
    return after, (a, b, c), precision


@kernel
def _fill_gains(
    start: Array, week: Array, kept: Array, variances: Array, noise: Array, gains: Array, precision: Array
) -> None:
    """`kept[d, part]` is the share of a part that is left after d weeks."""
    slow, fast = variances[SLOW], variances[FAST]
    for agent in range(len(start) - 1):
        covariance, last = (variances[LEVEL], 0.0, 0.0, slow, 0.0, fast), 0
        for row in range(np.uint64(start[agent]), np.uint64(start[agent + 1])):
            since, last = np.uint64(week[row] - last), week[row]
            covariance = _forecast(covariance, kept[since, SLOW], kept[since, FAST], slow, fast)
            covariance, gain, precision[row] = _observe(covariance, noise[row])
            gains[LEVEL, row], gains[SLOW, row], gains[FAST, row] = gain


@kernel
def _fill_errors(start: Array, week: Array, kept: Array, gains: Array, values: Array, errors: Array) -> None:
    for agent in range(len(start) - 1):
        level, slow, fast, last = 0.0, 0.0, 0.0, 0
        for row in range(np.uint64(start[agent]), np.uint64(start[agent + 1])):
            since, last = np.uint64(week[row] - last), week[row]
            slow, fast = kept[since, SLOW] * slow, kept[since, FAST] * fast
            errors[row] = error = values[row] - level - slow - fast
            level += gains[LEVEL, row] * error
            slow += gains[SLOW, row] * error
            fast += gains[FAST, row] * error


@kernel
def _add_fading(start: Array, week: Array, pushes: Array, kept: float, weekly: Array, total: Array) -> None:
    """Add what is left in each week of a push at each score. `weekly` is 0 before and after."""
    for agent in range(len(start) - 1):
        for row in range(np.uint64(start[agent]), np.uint64(start[agent + 1])):
            weekly[np.uint64(week[row])] = pushes[row]
        left = 0.0
        for column in range(len(weekly)):
            left, weekly[column] = kept * left + weekly[column], 0.0
            total[agent, column] += left


@kernel
def _fill_smoothed(
    start: Array,
    week: Array,
    kept: Array,
    variances: Array,
    gains: Array,
    weighted_errors: Array,
    scratch: Array,
    true: Array,
) -> None:
    """Find each score's weight u, from the last back. true(t) = Σ over scores of covariance(t, score)·u."""
    n_weeks, slow_kept, fast_kept = true.shape[1], kept[1, SLOW], kept[1, FAST]
    slow_variance, fast_variance = variances[SLOW], variances[FAST]
    for agent in range(len(start) - 1):
        for column in range(n_weeks):
            scratch[0, column] = 0.0
        level, slow, fast, last = 0.0, 0.0, 0.0, n_weeks
        for place in range(start[agent + 1] - 1, start[agent] - 1, -1):
            row = np.uint64(place)
            until, last = np.uint64(last - week[row]), week[row]
            slow, fast = kept[until, SLOW] * slow, kept[until, FAST] * fast
            u = weighted_errors[row] - gains[LEVEL, row] * level
            u -= gains[SLOW, row] * slow + gains[FAST, row] * fast
            level, slow, fast, scratch[0, np.uint64(last)] = level + u, slow + u, fast + u, u
        slow = fast = later_slow = later_fast = 0.0
        for column in range(n_weeks):  # the scores up to each week, and from the other end those after it
            slow, fast = slow_kept * slow + scratch[0, column], fast_kept * fast + scratch[0, column]
            true[agent, column] = slow_variance * slow + fast_variance * fast
            back = np.uint64(n_weeks - 1 - column)
            scratch[1, back] = slow_variance * later_slow + fast_variance * later_fast
            later_slow = slow_kept * (later_slow + scratch[0, back])
            later_fast = fast_kept * (later_fast + scratch[0, back])
        level *= variances[LEVEL]
        for column in range(n_weeks):
            true[agent, column] += level + scratch[1, column]


def deviance(
    start: Array, gap: Array, scores: Array, pattern: Array, counted: Array, cluster: Array, models: Array
) -> tuple[float, Array, Array]:
    """−2 log likelihood of `models[0]` for the `counted` scores, each given its agent's earlier ones.

    Agent i's scores are `start[i]:start[i + 1]`, each `gap` weeks after the one before. The other models lie
    a small step from the first. Also returns the change in deviance along each step for each `cluster` of
    scores, and the expected second derivatives along the steps.
    """
    n_models, weeks = len(models), np.arange(gap.max() + 1)[:, None]
    kept, state = (models[:, 2] ** weeks, models[:, 0] ** weeks), np.empty((n_models, 11))
    slopes, curvature = np.zeros((cluster.max() + 1, n_models)), np.zeros((n_models, n_models))
    total = _deviance(start, gap, scores, pattern, counted, cluster, models, *kept, state, slopes, curvature)
    return total, slopes[:, 1:], (curvature + np.tril(curvature, -1).T)[1:, 1:]


@kernel
def _deviance(
    start: Array,
    gap: Array,
    scores: Array,
    pattern: Array,
    counted: Array,
    cluster: Array,
    models: Array,
    slow_kept: Array,
    fast_kept: Array,
    state: Array,
    slopes: Array,
    curvature: Array,
) -> float:
    """A model's `state` is its three parts, their covariance, and its last forecast's error and precision."""
    total, n_models = 0.0, np.uint64(len(models))
    for agent in range(len(start) - 1):
        first = start[agent]
        for m in range(n_models):  # with nothing assumed of the level, the first score only sets that
            fast, slow, noise = models[m, 1], models[m, 3], models[m, 4] + models[m, 5] * pattern[first]
            state[m, LEVEL], state[m, SLOW], state[m, FAST] = scores[first], 0.0, 0.0
            state[m, 3], state[m, 4], state[m, 5] = slow + fast + noise, -slow, -fast
            state[m, 6], state[m, 7], state[m, 8] = slow, 0.0, fast
        for row in range(np.uint64(first + 1), np.uint64(start[agent + 1])):
            score, unevenness, since = scores[row], pattern[row], np.uint64(gap[row])
            for m in range(n_models):
                a, b = slow_kept[since, m], fast_kept[since, m]
                before = state[m, 3], state[m, 4], state[m, 5], state[m, 6], state[m, 7], state[m, 8]
                before = _forecast(before, a, b, models[m, 3], models[m, 1])
                after, gain, state[m, PRECISION] = _observe(before, models[m, 4] + models[m, 5] * unevenness)
                state[m, 3], state[m, 4], state[m, 5], state[m, 6], state[m, 7], state[m, 8] = after
                level, slow, fast = state[m, LEVEL], a * state[m, SLOW], b * state[m, FAST]
                state[m, ERROR] = miss = score - level - slow - fast
                state[m, LEVEL], state[m, SLOW] = level + gain[LEVEL] * miss, slow + gain[SLOW] * miss
                state[m, FAST] = fast + gain[FAST] * miss
            if not counted[row]:
                continue
            miss, weight, own = state[0, ERROR], state[0, PRECISION], np.uint64(cluster[row])
            variance, squared = 1 / weight, miss * miss * weight
            total += squared - np.log(weight)
            for m in range(np.uint64(1), n_models):
                state[m, ERROR] = moved = state[m, ERROR] - miss
                state[m, PRECISION] = widened = 1 - state[m, PRECISION] * variance
                slopes[own, m] += widened * (1 - squared) + 2 * weight * miss * moved
                for n in range(np.uint64(1), m + np.uint64(1)):
                    curvature[m, n] += widened * state[n, PRECISION] + 2 * weight * moved * state[n, ERROR]
    return total
