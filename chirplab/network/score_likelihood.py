"""Gaussian quasi-likelihood fits of a `ScoreModel`, by Fisher scoring within bounds.

Agents' levels are left free. Standard errors are clustered by agent, so scores need not be normal.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.network.kalman import deviance
from chirplab.network.noise import KnownNoise
from chirplab.network.score_list import ScoreList
from chirplab.network.score_model import ScoreModel

# The parameters, with variances in units of half the mean squared change. MOVEMENT is the variance of the
# fast part's shock plus the unexplained noise, and UNEXPLAINED that noise's share of it. EXPLAINED is that of
# the noise that is stated or follows the pattern, and UNEVEN the share of this that follows the pattern.
PERSISTENCE, MOVEMENT, SLOW_SHOCK, SLOW_PERSISTENCE, EXPLAINED, UNEVEN, UNEXPLAINED = range(7)
LOWEST = np.array([-0.9, 0.005, 0.0, 0.8, 0.0, 0.0, 0.0])
HIGHEST = np.array([0.98, 50.0, 50.0, 0.995, 50.0, 1.0, 0.9])

# Short panels hardly show how slow the slow part is, so a weak prior keeps it apart from the fast one.
USUAL_SLOW_PERSISTENCE, SLOW_PERSISTENCE_SD = 0.93, 0.06
WIDEST_PATTERN_ERROR = 0.15  # a pattern that measures the noise less well than this is not used to do so
STEP, MOST_ITERATIONS, TOLERANCE, RIDGE = 1e-5, 25, 0.3, 1.0


@dataclass(frozen=True, eq=False)
class ScoreFit:
    """`covariance` holds the unexplained noise fixed. A change in `deviance` over `dispersion` is χ².

    `tangent` is how the parameters would follow the unexplained share, and `share_error` its standard error.
    """

    parameters: Array
    model: ScoreModel
    deviance: float
    dispersion: float
    covariance: Array
    tangent: Array
    share_error: float

    @property
    def persistence_error(self) -> float:
        return float(np.sqrt(self.covariance[PERSISTENCE, PERSISTENCE]))

    @property
    def signal_error(self) -> float:
        """The relative standard error of 1 − `noise_share`."""
        movement, explained = self.parameters[[MOVEMENT, EXPLAINED]]
        slope = np.zeros(len(self.parameters))
        slope[[MOVEMENT, EXPLAINED]] = explained / movement, -1
        return float(np.sqrt(slope @ self.covariance @ slope) / (movement + explained))


class ScoreLikelihood:
    """The likelihood of the `counted` scores, by default all, each given its agent's earlier ones."""

    def __init__(
        self, scores: ScoreList, values: Array, known: KnownNoise, counted: Array | None = None
    ) -> None:
        is_later, pattern = scores.is_later, known.pattern
        is_counted = is_later if counted is None else is_later & counted
        changes = np.diff(values, prepend=0)[is_counted]
        if not changes.any():
            raise NotEstimable("No agent's score ever changes.")
        self.unit = float(np.mean(changes**2) / 2)
        start = np.append(np.flatnonzero(~is_later), len(scores))
        values = values / np.sqrt(self.unit)
        self._rows = start, np.diff(scores.week, prepend=0) * is_later, values, pattern, is_counted
        self._agent, self._week = np.cumsum(~is_later) - 1, scores.week

        self.start = np.array([0.3, 1.0, 0.0, USUAL_SLOW_PERSISTENCE, 0.0, 1.0, 0.0])
        self._prior_weight = np.zeros(len(self.start))
        self._prior_weight[SLOW_PERSISTENCE] = SLOW_PERSISTENCE_SD**-2
        self._noise_terms = []
        unevenness = pattern[is_counted].std()
        if known.variance is None:
            if np.sqrt(2 / len(changes)) < WIDEST_PATTERN_ERROR * unevenness:
                self._noise_terms.append(EXPLAINED)
        else:
            self.start[EXPLAINED] = min(known.variance / self.unit, HIGHEST[EXPLAINED])
            self.start[MOVEMENT] = max(1 - self.start[EXPLAINED], 0.1)
            if known.variance and unevenness:
                self._noise_terms.append(UNEVEN)
            if known.std_error:
                self._noise_terms.append(EXPLAINED)
                self._prior_weight[EXPLAINED] = max(known.std_error / self.unit, 10 * STEP) ** -2

    def fit(self, start: Array, slow: bool = True, find_unexplained: bool = False) -> ScoreFit:
        """Maximise from `start`, which also gives the parameters that are held fixed."""
        terms = self._terms(slow)
        is_free = np.append(np.ones(len(terms) - 1, bool), find_unexplained)
        here, least, step = np.clip(start, LOWEST, HIGHEST), np.inf, np.zeros(len(start))
        for _ in range(MOST_ITERATIONS):
            trial = self._evaluate(here + step, terms, self._agent)
            if not trial[0] < least:
                step /= 3
                continue
            here, (least, by_agent, slope, curvature) = here + step, trial
            room = (LOWEST - here)[terms], (HIGHEST - here)[terms]
            step[terms] = move = _bounded_step(slope, curvature, *room, is_free)
            gain = -slope @ move - move @ curvature @ move / 2
            if gain < TOLERANCE:
                here, least = here + step, least - gain
                break

        # The sandwich is never taken below the model's own variance, which few agents would often make it.
        spread = by_agent.T @ by_agent + np.diag(4 * self._prior_weight[terms] + 2 * RIDGE)
        column, inverse = np.linalg.inv(curvature)[-1], np.linalg.inv(curvature[:-1, :-1])
        dispersion = max(column @ spread @ column / (2 * column[-1]), 1.0)
        covariance = np.zeros((len(start), len(start)))
        covariance[np.ix_(terms[:-1], terms[:-1])] = inverse @ spread[:-1, :-1] @ inverse
        model = ScoreModel(*_models(here[None], self.unit)[0].tolist())
        inside = [place for place, term in enumerate(terms[:-1]) if LOWEST[term] < here[term] < HIGHEST[term]]
        tangent = np.eye(len(start))[UNEXPLAINED]
        tangent[np.array(terms)[inside]] = -np.linalg.solve(
            curvature[inside][:, inside], curvature[inside, -1]
        )
        share_error = float(np.sqrt(2 * column[-1] * dispersion))
        return ScoreFit(here, model, least, float(dispersion), covariance, tangent, share_error)

    def dispersion_by_week(self, fit: ScoreFit) -> float:
        """As `fit.dispersion`, but clustered by week, which allows for shocks that many agents share."""
        _, by_week, _, curvature = self._evaluate(fit.parameters, self._terms(True), self._week)
        column = np.linalg.inv(curvature)[-1]
        slopes = by_week[by_week.any(axis=1)] @ column
        return float(len(slopes) * slopes.var(ddof=1) / (2 * column[-1])) if len(slopes) > 1 else 1.0

    def _terms(self, slow: bool) -> list[int]:
        slow_terms = [SLOW_SHOCK, SLOW_PERSISTENCE] if slow else []
        return [PERSISTENCE, MOVEMENT, *self._noise_terms, *slow_terms, UNEXPLAINED]

    def _evaluate(
        self, parameters: Array, terms: list[int], cluster: Array
    ) -> tuple[float, Array, Array, Array]:
        """The deviance, its slope for each cluster and in all, and its expected curvature."""
        nearby = np.vstack([parameters, parameters + STEP * np.eye(len(parameters))[terms]])
        total, by_cluster, curvature = deviance(*self._rows, cluster, _models(nearby, 1.0))
        by_cluster, pull = by_cluster / STEP, self._prior_weight * (parameters - self.start)
        curvature = curvature / STEP**2 + np.diag(2 * self._prior_weight[terms] + RIDGE)
        slope = by_cluster.sum(axis=0) + 2 * pull[terms]
        return total + pull @ (parameters - self.start), by_cluster, slope, curvature


def _models(parameters: Array, unit: float) -> Array:
    """For each row of parameters, the fields of its `ScoreModel`."""
    persistence, movement, slow_shock, slow_persistence, explained, uneven, unexplained = parameters.T
    fast = unit * movement * (1 - unexplained) / (1 - persistence**2)
    slow = unit * slow_shock / (1 - slow_persistence**2)
    even_noise = unit * (movement * unexplained + explained * (1 - uneven))
    return np.column_stack([persistence, fast, slow_persistence, slow, even_noise, unit * explained * uneven])


def _bounded_step(slope: Array, curvature: Array, lowest: Array, highest: Array, is_free: Array) -> Array:
    """Newton's step, which goes on along each bound that it meets."""
    step, free = np.zeros(len(slope)), is_free.copy()
    free &= ~((lowest >= 0) & (slope > 0) | (highest <= 0) & (slope < 0))
    while free.any():
        onward = np.zeros(len(slope))
        onward[free] = -np.linalg.solve(curvature[free][:, free], (slope + curvature @ step)[free])
        room = np.where(onward > 0, highest, lowest) - step
        reach = np.divide(room, onward, out=np.full(len(slope), np.inf), where=onward != 0)
        step += min(reach.min(), 1) * onward
        if reach.min() >= 1:
            break
        free[reach.argmin()] = False
    return np.clip(step, lowest, highest)
