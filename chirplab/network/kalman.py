"""The Kalman filter, smoother and likelihood of a `ScoreModel` (Durbin and Koopman 2012, chapters 4 and 7).

Arrays have one row for each agent and one column for each week. The state is (level, slow, fast), with mean
0 at the start. Its covariance is held as the six numbers ll, ls, lf, ss, sf and ff.
"""

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.score_model import ScoreModel

LEVEL, SLOW, FAST = range(3)
FLAT = 1e7  # a level's variance, in those of the other parts, when nothing is assumed of it

Covariance = tuple[float, float, float, float, float, float]


class KalmanFilter:
    """A linear filter for any series seen in the weeks where `noise`, each score's variance, is not NaN.

    `level_variance` is that of agents' levels; None assumes nothing of them. `variance` is the true score's,
    given the scores up to each week, and `precision` is that of each score's forecast, or 0 in a gap.
    """

    def __init__(self, model: ScoreModel, noise: Array, level_variance: float | None = None) -> None:
        self.model = np.array(model, np.float64)
        flat = FLAT * (model.fast_variance + model.slow_variance + model.noise_variance)
        self.level_variance = float(flat if level_variance is None else level_variance)
        self.gains, self.precision, self.variance = _gains(self.model, noise, self.level_variance)

    def states(self, values: Array) -> Array:
        """The expected level, slow and fast part (the last axis), given the values up to each week."""
        states = np.empty(self.gains.shape)
        _filter(values, self.model, self.gains, self.precision, states)
        return states

    def errors(self, values: Array) -> Array:
        """Each value less its forecast from the earlier ones; 0 in a gap."""
        return _filter(values, self.model, self.gains, self.precision, None)

    def smoothed(self, values: Array) -> Array:
        """The expected true score in each week, given all of the agent's values."""
        return _smooth(self.errors(values) * self.precision, self.model, self.gains, self.level_variance)


@kernel
def _forecast(before: Covariance, slow_kept: float, fast_kept: float, slow: float, fast: float) -> Covariance:
    """The covariance some weeks on, when these shares of the parts, with these variances, are kept."""
    ll, ls, lf, ss, sf, ff = before
    return (
        ll,
        slow_kept * ls,
        fast_kept * lf,
        slow + slow_kept**2 * (ss - slow),
        slow_kept * fast_kept * sf,
        fast + fast_kept**2 * (ff - fast),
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
def _gains(model: Array, noise: Array, level_variance: float) -> tuple[Array, Array, Array]:
    fast_kept, fast, slow_kept, slow = model[0], model[1], model[2], model[3]
    n_agents, n_weeks = noise.shape
    gains, precision, variance = (
        np.zeros((n_agents, n_weeks, 3)),
        np.zeros(noise.shape),
        np.empty(noise.shape),
    )
    for agent in range(n_agents):
        covariance = level_variance, 0.0, 0.0, slow, 0.0, fast
        for week in range(n_weeks):
            covariance = _forecast(covariance, slow_kept, fast_kept, slow, fast)
            if not np.isnan(noise[agent, week]):
                covariance, gain, precision[agent, week] = _observe(covariance, noise[agent, week])
                gains[agent, week, LEVEL], gains[agent, week, SLOW], gains[agent, week, FAST] = gain
            ll, ls, lf, ss, sf, ff = covariance
            variance[agent, week] = max(ll + ss + ff + 2 * (ls + lf + sf), 0.0)
    return gains, precision, variance


@kernel
def _filter(values: Array, model: Array, gains: Array, precision: Array, states: Array | None) -> Array:
    """Return the forecast errors, and fill `states`."""
    fast_kept, slow_kept = model[0], model[2]
    errors = np.empty(values.shape)
    for agent in range(len(values)):
        level = slow = fast = 0.0
        for week in range(values.shape[1]):
            slow, fast = slow_kept * slow, fast_kept * fast
            error = values[agent, week] - level - slow - fast
            errors[agent, week] = error = error if precision[agent, week] > 0 else 0.0
            level += gains[agent, week, LEVEL] * error
            slow += gains[agent, week, SLOW] * error
            fast += gains[agent, week, FAST] * error
            if states is not None:
                states[agent, week, LEVEL], states[agent, week, SLOW] = level, slow
                states[agent, week, FAST] = fast
    return errors


@kernel
def _smooth(weighted_errors: Array, model: Array, gains: Array, level_variance: float) -> Array:
    """The fast state smoother: gather what later errors say of each week's shocks, then add these up."""
    fast_kept, fast_variance, slow_kept, slow_variance = model[0], model[1], model[2], model[3]
    n_agents, n_weeks = weighted_errors.shape
    true, slow_news, fast_news = np.empty((n_agents, n_weeks)), np.empty(n_weeks), np.empty(n_weeks)
    for agent in range(n_agents):
        level = slow = fast = 0.0
        for week in range(n_weeks - 1, -1, -1):
            slow, fast = slow_kept * slow, fast_kept * fast
            news = weighted_errors[agent, week] - gains[agent, week, LEVEL] * level
            news -= gains[agent, week, SLOW] * slow + gains[agent, week, FAST] * fast
            level, slow, fast = level + news, slow + news, fast + news
            slow_news[week], fast_news[week] = slow_variance * slow, fast_variance * fast
        level, slow, fast = level_variance * level, slow_news[0], fast_news[0]
        true[agent, 0] = level + slow + fast
        for week in range(1, n_weeks):
            slow = slow_kept * slow + (1 - slow_kept**2) * slow_news[week]
            fast = fast_kept * fast + (1 - fast_kept**2) * fast_news[week]
            true[agent, week] = level + slow + fast
    return true


@kernel
def deviance(
    start: Array, gap: Array, scores: Array, pattern: Array, counted: Array, models: Array
) -> tuple[float, Array, Array]:
    """−2 log likelihood of `models[0]` for the `counted` scores, each given its agent's earlier ones.

    Agent i's scores are `start[i]:start[i + 1]`, each `gap` weeks after the one before. The other models lie
    a small step from the first. Also returns each agent's change in deviance along each step, and the
    expected second derivatives along the steps.
    """
    n_models = len(models)
    weeks = np.arange(gap.max() + 1).reshape(-1, 1)
    fast_kept, slow_kept = models[:, 0] ** weeks, models[:, 2] ** weeks
    state, error, precision = np.empty((n_models, 9)), np.empty(n_models), np.empty(n_models)
    total, slopes = 0.0, np.zeros((len(start) - 1, n_models))
    curvature = np.zeros((n_models, n_models))
    for agent in range(len(start) - 1):
        first = start[agent]
        for m in range(n_models):  # with nothing assumed of the level, the first score only sets that
            fast, slow, noise = models[m, 1], models[m, 3], models[m, 4] + models[m, 5] * pattern[first]
            state[m, LEVEL], state[m, SLOW], state[m, FAST] = scores[first], 0.0, 0.0
            state[m, 3], state[m, 4], state[m, 5] = slow + fast + noise, -slow, -fast
            state[m, 6], state[m, 7], state[m, 8] = slow, 0.0, fast
        for row in range(np.uint64(first + 1), np.uint64(start[agent + 1])):
            score, unevenness, since = scores[row], pattern[row], np.uint64(gap[row])
            for m in range(np.uint64(n_models)):
                a, b = slow_kept[since, m], fast_kept[since, m]
                before = state[m, 3], state[m, 4], state[m, 5], state[m, 6], state[m, 7], state[m, 8]
                before = _forecast(before, a, b, models[m, 3], models[m, 1])
                after, gain, precision[m] = _observe(before, models[m, 4] + models[m, 5] * unevenness)
                state[m, 3], state[m, 4], state[m, 5], state[m, 6], state[m, 7], state[m, 8] = after
                level, slow, fast = state[m, LEVEL], a * state[m, SLOW], b * state[m, FAST]
                error[m] = miss = score - level - slow - fast
                state[m, LEVEL], state[m, SLOW] = level + gain[LEVEL] * miss, slow + gain[SLOW] * miss
                state[m, FAST] = fast + gain[FAST] * miss
            if not counted[row]:
                continue
            miss, weight = error[0], precision[0]
            variance, squared = 1 / weight, miss**2 * weight
            total += squared - np.log(weight)
            for m in range(np.uint64(1), np.uint64(n_models)):
                error[m] = moved = error[m] - miss
                precision[m] = widened = 1 - precision[m] * variance
                slopes[agent, m] += widened * (1 - squared) + 2 * weight * miss * moved
                for n in range(np.uint64(1), m + np.uint64(1)):
                    curvature[m, n] += widened * precision[n] + 2 * weight * moved * error[n]
    return total, slopes[:, 1:], (curvature + np.tril(curvature, -1).T)[1:, 1:]
