"""The equation's variables in one window, under a given `ScoreModel`.

An input, such as the followees' mean, pushes the fast part of a score, and each push fades as that part does.
So score − Σ coefficient·accumulated input follows the score model.
"""

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.influence.adjusted.forward_deviations import ForwardDeviations
from chirplab.influence.adjusted.sample import WindowChanges, lagged, less_group_weeks
from chirplab.influence.ties import divide
from chirplab.network.kalman import FAST, KalmanFilter
from chirplab.network.score_model import ScoreModel


class Filters:
    """The two filters of a window's scores under one model."""

    def __init__(self, sample: WindowChanges, model: ScoreModel) -> None:
        noise = model.noise(sample.noise.pattern)
        self.model, self.kalman = model, KalmanFilter(model, noise)
        self.deviations = ForwardDeviations(model, noise, sample.is_change)


class Equation:
    """Scores and covariates, less the weekly effects of each `group`.

    `pushed` is the part of each score that the inputs are thought to explain; it is 0 until they are fitted.
    """

    def __init__(self, sample: WindowChanges, group: Array) -> None:
        self.sample, self.group = sample, group
        self.scores = less_group_weeks(sample.scores, group)
        self.covariates = [less_group_weeks(values, group) for values in sample.covariates.values()]
        self.pushed = np.zeros(self.scores.shape)

    def true_scores(self, filters: Filters) -> Array:
        """Expected given all of the agent's scores, so that the error is unrelated to any of them."""
        return self.pushed + filters.kalman.smoothed(self.scores - self.pushed)

    def fast_parts(self, filters: Filters) -> Array:
        """Expected given the agent's scores up to each week."""
        return filters.kalman.states(self.scores)[:, :, FAST] * self.sample.has_two_scores

    def inputs(self, filters: Filters) -> list[Array]:
        """Last week's mean of the followees' true scores, and the covariates, each accumulated."""
        peers = lagged(self.sample.followee_mean(self.true_scores(filters)))
        weekly = [peers, *map(_gaps_at_own_mean, self.covariates)]
        return [accumulated(values, filters.model.persistence) for values in weekly]

    def columns(self, filters: Filters, inputs: list[Array] | None = None) -> Array:
        """The rows of the regression: the forward deviations of the scores, and of each input."""
        variables = self.scores, *(inputs or self.inputs(filters))
        return np.column_stack([filters.deviations(values) for values in variables])


@kernel
def accumulated(inputs: Array, persistence: float) -> Array:
    """What is left in each week of the inputs so far, as if those of the first week had always held."""
    total = np.empty(inputs.shape)
    for agent in range(len(inputs)):
        left = inputs[agent, 0] / (1 - persistence)
        for week in range(inputs.shape[1]):
            total[agent, week] = left = persistence * left + inputs[agent, week]
    return total


def _gaps_at_own_mean(values: Array) -> Array:
    known = np.isfinite(values)
    usual = divide(np.where(known, values, 0).sum(axis=1), known.sum(axis=1))
    return np.where(known, values, usual[:, None])
