"""True scores behind noisy and stale ones.

Agents react to true scores. Given the scores so far, a Kalman filter makes each true score normal, with a
known mean and variance. Putting a pair's expected true gap in place of its recorded one undoes the
attenuation from both noise and staleness (regression calibration).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.kalman import KalmanFilter
from chirplab.network.noise import KnownNoise
from chirplab.network.noise_profile import NoiseProfile, fit_noise_profile
from chirplab.network.score_model import ScoreModel
from chirplab.selection.adjusted.intervals import Scale
from chirplab.selection.adjusted.new_ties import NewTies
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.scores import WindowScores

LEAST_SHARE = 0.01  # of the scores' variance, for the true score's and for its lasting level's
MOST_NOISE = 0.8  # of the variance within agents; the correction grows without end as this nears 1
CLEAR = 3.0  # standard errors


@dataclass(frozen=True, eq=False)
class TrueScores:
    """The true scores under one model. `profile` has the others that fit; None if scores never change."""

    scores: WindowScores
    known: KnownNoise
    fitted: ScoreModel
    profile: NoiseProfile | None
    noise_is_capped: bool = False

    @classmethod
    def fit(cls, scores: WindowScores, known: KnownNoise, chosen: Array) -> "TrueScores":
        """The model is fitted to the `chosen` scores."""
        if not scores.ever_change:
            return cls(scores, known, ScoreModel(0, 0, 0, 0, 0, known.variance or 0.0), None)
        capped = known.variance is not None and known.variance > MOST_NOISE * scores.variance_within_agents
        if capped:
            known = replace(known, variance=MOST_NOISE * scores.variance_within_agents)
        of_chosen = (
            scores.listed.take(chosen),
            scores.centred[chosen],
            replace(known, pattern=known.pattern[chosen]),
        )
        profile = fit_noise_profile(*of_chosen, shared_shocks=True)
        return cls(scores, known, profile.model, profile, capped)

    def scale(self, correction: Callable[["TrueScores"], float], relative_error: float) -> Scale:
        """How an effect changes over the amounts of noise that fit, given what it is proportional to."""
        if self.profile is None:
            return Scale(np.ones(1), np.zeros(1), relative_error)
        factors = self.profile.along([correction(one) for one in self._at_each_fit])
        return Scale(factors / factors[self.profile.best], self.profile.deviance, relative_error)

    @cached_property
    def _at_each_fit(self) -> list["TrueScores"]:
        return [replace(self, fitted=fit.model) for fit in self.profile.fits] if self.profile else []

    @property
    def changes_may_be_noise(self) -> bool:
        """Whether nothing shows that true scores change: stated noise explains it all, or no change lasts."""
        if self.noise_is_capped:
            return True
        if self.profile is None or self.known.variance is not None or not self.profile.is_capped:
            return False
        fit = self.profile.fits[0]
        lasts = abs(fit.model.persistence) > CLEAR * fit.persistence_error
        return not lasts and fit.model.slow_variance < fit.model.fast_variance / 4

    @property
    def noise(self) -> Array:
        """Each score's noise variance."""
        return self.fitted.noise(self.known.pattern)

    @cached_property
    def variance(self) -> float:
        """The variance of true scores within a week."""
        return max(
            self.scores.variance - self.scores.mean_in_steps(self.noise), LEAST_SHARE * self.scores.variance
        )

    @cached_property
    def model(self) -> ScoreModel:
        """The fit sees only changes, so a drift may get more variance than scores have. Its pace is kept."""
        slow, room = (
            self.fitted.slow_variance,
            max(self.variance - self.fitted.fast_variance, self.variance / 2),
        )
        if slow <= room:
            return self.fitted
        kept = 1 - (1 - self.fitted.slow_persistence) * slow / room
        return self.fitted._replace(slow_variance=room, slow_persistence=max(kept, 0))

    @property
    def level_variance(self) -> float:
        moving = self.model.fast_variance + self.model.slow_variance
        return max(self.variance - moving, LEAST_SHARE * self.variance)

    def covariance(self) -> Array:
        """That of a true score with the agent's score 0, 1, 2, … columns earlier."""
        age, model = np.arange(self.scores.n_columns), self.model
        moving = (
            model.slow_variance * model.slow_persistence**age + model.fast_variance * model.persistence**age
        )
        return self.level_variance + moving

    def usual_levels(self) -> Array:
        """Each agent's mean score, shrunk towards the mean of all if it has few."""
        lasting = self.level_variance + self.model.slow_variance
        listed, prior = self.scores.listed, max(self.scores.variance / lasting - 1, LEAST_SHARE)
        return listed.agent_sums(self.scores.centred) / (listed.agent_counts + prior)

    def gap_contrast(self, sample: SwapSample) -> Array:
        """Each swap's contrast of expected true gaps, in standard deviations of the true score."""
        sent, received, sent_variance, received_variance = self._at_ends(sample.ties)
        return sample.swaps.contrast(
            lambda one, other: expected_gap(
                sent[one] - received[other], sent_variance[one] + received_variance[other]
            )
        )

    def _at_ends(self, ties: NewTies) -> list[Array]:
        """The mean of the true score of each tie's follower and of its followee; then their variances."""
        listed, values, noise = self.scores.listed, self.scores.centred, self.noise
        if self.profile is None:  # a score that is only repeated is one score
            first = ~listed.is_later
            listed, values, noise = listed.take(first), values[first], noise[first]
        kalman, ends = KalmanFilter(self.model, listed, noise, self.level_variance), self.scores.cells(ties)
        means = list(map(kalman.filtered(values / np.sqrt(self.variance)).take, ends))
        variance = kalman.variance()
        variance /= self.variance
        return [*means, *map(variance.take, ends)]


@kernel
def expected_gap(difference: Array, variance: Array) -> Array:
    """Replace the mean of each normal D, which has the given variance, with E|D|."""
    for pair in range(len(difference)):
        gap, scale = abs(difference[pair]), math.sqrt(2 * variance[pair])
        if gap < 6 * scale:  # or else the sign of D is beyond doubt
            ratio = gap / scale
            gap = gap * math.erf(ratio) + scale * math.exp(-ratio * ratio) / math.sqrt(math.pi)
        difference[pair] = gap
    return difference
