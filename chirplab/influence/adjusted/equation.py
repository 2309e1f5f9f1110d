"""The equation's variables in one window, under a given `ScoreModel`.

An input, such as the followees' mean, pushes the fast part of a score, and each push fades as that part does.
So score − Σ coefficient·accumulated input follows the score model.
"""

from collections.abc import Sequence

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.influence.adjusted.forward_deviations import ForwardDeviations
from chirplab.influence.adjusted.sample import WindowChanges
from chirplab.influence.fixed_effects import group_week_effects
from chirplab.influence.ties import divide
from chirplab.network.kalman import FAST, KalmanFilter
from chirplab.network.panel import ScorePanel
from chirplab.network.score_list import ScoreList
from chirplab.network.score_model import ScoreModel


class Filters:
    """The two filters of a window's scores under one model."""

    def __init__(self, sample: WindowChanges, model: ScoreModel) -> None:
        noise = model.noise(sample.noise.pattern)
        self.model, self.kalman = model, KalmanFilter(model, sample.scores, noise)
        self.deviations = ForwardDeviations(model, sample.scores, noise, sample.changes, sample.start)


class Equation:
    """Scores and covariates, less the weekly effects of each `group`.

    `pushed` is the part of the true scores that the inputs are thought to explain, and `unexplained` is the
    rest of each score. Series that need no score, such as `pushed`, are agents × weeks.
    """

    def __init__(self, sample: WindowChanges, group: Array) -> None:
        self.sample, self.group, scores = sample, group, sample.scores
        self.scores = scores.score - group_week_effects(scores, group)[group[scores.agent], scores.week]
        self.covariates = [
            values - group_week_effects(ScoreList.of(ScorePanel(values.T)), group)[group]
            for values in sample.covariates.values()
        ]
        self.pushed: Array | float = 0.0
        self.unexplained = self.scores

    def push(self, pushed: Array) -> None:
        self.pushed, self.unexplained = pushed, self.scores - self.sample.scores.pick(pushed)

    def true_scores(self, filters: Filters) -> Array:
        """Expected given all of the agent's scores, so that the error is unrelated to any of them."""
        true = filters.kalman.smoothed(self.unexplained)
        return np.add(true, self.pushed, out=true)

    def fast_parts(self, filters: Filters) -> Array:
        """Expected given the agent's scores up to each week."""
        fast = filters.kalman.filtered(self.scores, [FAST])
        return np.multiply(fast, self.sample.has_two_scores, out=fast)

    def inputs(self, filters: Filters) -> list[Array]:
        """Last week's mean of the followees' true scores, and the covariates, each accumulated."""
        peers, persistence = self.sample.followee_mean(self.true_scores(filters)), filters.model.persistence
        covariates = (accumulate(_gaps_at_own_mean(values), persistence, False) for values in self.covariates)
        return [accumulate(peers, persistence, True), *covariates]

    def columns(self, filters: Filters, inputs: list[Array] | None = None) -> Array:
        """The rows of the regression: the forward deviations of the scores, and of each input."""
        variables = self.scores, *map(self.sample.scores.pick, inputs or self.inputs(filters))
        return np.column_stack([filters.deviations(values) for values in variables])


def weighted_sum(weights: Sequence[float], series: list[Array]) -> Array:
    total = weights[0] * series[0]
    for weight, values in zip(weights[1:], series[1:], strict=True):
        total += weight * values
    return total


@kernel
def accumulate(inputs: Array, persistence: float, lagged: bool) -> Array:
    """Replace the inputs with what is left of them in each week, as if the first week's had always held.

    A `lagged` input acts a week later.
    """
    for agent in range(len(inputs)):
        left = inputs[agent, 0] / (1 - persistence)
        for week in range(inputs.shape[1]):
            before, left = left, persistence * left + inputs[agent, week]
            inputs[agent, week] = before if lagged else left
    return inputs


def _gaps_at_own_mean(values: Array) -> Array:
    known = np.isfinite(values)
    usual = divide(np.where(known, values, 0).sum(axis=1), known.sum(axis=1))
    return np.where(known, values, usual[:, None])
