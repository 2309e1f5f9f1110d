"""True scores behind noisy ones.

A score is the true score plus noise of variance σ². Earlier scores predict it, with an error of variance S,
so given both the true score has

    mean = score − (σ²/S)·(score − prediction),   variance = σ²·(1 − σ²/S).

Putting a pair's expected true gap in place of its observed gap undoes the attenuation (regression
calibration). No model of how scores move is needed, only that noise is new each week.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import erf

from chirplab.core.kernels import Array
from chirplab.network.panel import ScorePanel

HISTORY_LENGTHS = (1, 2, 4, 8)  # scores with at least so many earlier ones share a regression
MIN_SCORES = 50  # for a regression; with fewer, the prediction is the week's mean


@dataclass(frozen=True, eq=False)
class Readings:
    """Scores, each with its departure from its prediction and the variance of such departures."""

    score: Array
    surprise: Array
    surprise_variance: Array

    def true_mean(self, noise_variance: float) -> Array:
        return (
            self.score - self._noise_share(noise_variance) * self.surprise if noise_variance else self.score
        )

    def true_variance(self, noise_variance: float) -> Array:
        return noise_variance * (1 - self._noise_share(noise_variance))

    def _noise_share(self, noise_variance: float) -> Array:
        return noise_variance / np.maximum(self.surprise_variance, noise_variance)


@dataclass(frozen=True, eq=False)
class ScoreLog:
    """Every observed score, in week order. `latest[t, i]` is the place of i's latest by week t, or −1.

    `squares[t]` sums the squared deviations of the `count[t]` latest scores from their mean.
    """

    score: Array
    centred: Array  # on the week's mean
    earlier: Array  # the agent's last and mean earlier centred score
    history: Array  # a number for how many and how recent those are
    week: Array
    latest: Array
    squares: Array
    count: Array
    ever_change: bool

    @classmethod
    def from_panel(cls, panel: ScorePanel) -> "ScoreLog":
        week, agent = np.nonzero(~np.isnan(panel.observed))
        score, (n_weeks, n_agents) = panel.observed[week, agent], panel.observed.shape
        bounds = week.searchsorted(np.arange(n_weeks + 1))
        latest, previous = np.full((n_weeks, n_agents), -1, np.int32), np.empty(len(score), np.int32)
        centred, earlier_count, earlier_total = np.zeros((3, len(score)))
        squares, count = np.zeros((2, n_weeks))
        for t in range(1, n_weeks):
            now, latest[t] = np.arange(bounds[t], bounds[t + 1]), latest[t - 1]
            previous[now], latest[t, agent[now]] = latest[t - 1, agent[now]], now
            if len(known := score[latest[t][latest[t] >= 0]]):
                squares[t], count[t] = known.var() * len(known), len(known)
            if len(now):
                centred[now] = score[now] - score[now].mean()
                again = now[previous[now] >= 0]
                earlier_count[again] = earlier_count[previous[again]] + 1
                earlier_total[again] = earlier_total[previous[again]] + centred[previous[again]]
        repeat = previous >= 0
        group = (
            2 * np.searchsorted(HISTORY_LENGTHS, earlier_count, "right") + (week[previous] == week - 1)
        ) * repeat
        earlier = np.array([centred[previous] * repeat, earlier_total / earlier_count.clip(1)])
        ever_change = bool((repeat & (score != score[previous])).any())
        return cls(score, centred, earlier, group, week, latest, squares, count, ever_change)

    def readings(self, places: Array) -> list[Readings]:
        """The scores at each row of `places`. Predictions are fitted to those weeks, and to no later one."""
        first, stop = self.week.searchsorted([self.week[places.min()], self.week[places.max()] + 1])
        surprise, variance = _surprises(
            self.centred[first:stop], self.earlier[:, first:stop], self.history[first:stop]
        )
        return [Readings(self.score[row], surprise[row - first], variance[row - first]) for row in places]

    def variance(self, window: tuple[int, int]) -> float:
        """The variance of agents' latest scores within a week, pooled over the window's steps."""
        steps = slice(*window)
        return float(self.squares[steps].sum() / max((self.count[steps] - 1).clip(0).sum(), 1))


def _surprises(centred: Array, earlier: Array, group: Array) -> tuple[Array, Array]:
    """Regress scores on their agents' last and mean earlier score, within groups of like history."""
    surprise, variance = centred.copy(), np.full(len(centred), centred @ centred / max(len(centred), 1))
    for number in np.flatnonzero(np.bincount(group) >= MIN_SCORES):
        rows = np.flatnonzero(group == number)
        predictors = earlier.take(rows, 1)
        slopes = np.linalg.lstsq(predictors @ predictors.T, predictors @ centred[rows], rcond=1e-10)[0]
        surprise[rows] -= slopes @ predictors
        variance[rows] = np.mean(surprise[rows] ** 2)
    return surprise, variance


def expected_gap(difference: Array, variance: Array) -> Array:
    """E|D| for a normal D with the given mean and variance."""
    scale = np.sqrt(2 * variance)
    ratio = np.abs(difference) / np.maximum(scale, 1e-100)
    return np.abs(difference) * erf(ratio) + scale * np.exp(-(ratio.clip(max=30) ** 2)) / np.sqrt(np.pi)
