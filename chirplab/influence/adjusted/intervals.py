"""Intervals and p-values that allow for what is unknown about the noise.

A value is rejected only if it fails for every amount of noise. Its statistic is the least, over these, of its
Anderson-Rubin statistic plus the χ² by which the scores speak against that amount.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array
from chirplab.influence.inference import Coefficient, critical_t, p_value
from chirplab.network.noise_profile import NoiseProfile

DEVIATIONS = np.linspace(-2, 2, 41)  # the values tried for a coefficient's scale, in standard errors


@dataclass(frozen=True)
class ProfiledCoefficient:
    """One coefficient. The axes of `each` are the amounts of noise and the sets of instruments.

    Unexplained noise moves it along `profile`. The other parameters of the score model rescale it, with the
    relative standard error `scale_error` at each amount.
    """

    estimate: float
    each: Coefficient
    profile: NoiseProfile
    scale_error: Array
    n_agents: int

    @classmethod
    def from_fits(
        cls, fitted: list[list[Coefficient]], scale_errors: list[float], profile: NoiseProfile, n_agents: int
    ) -> "ProfiledCoefficient":
        """`fitted` and `scale_errors` have one entry for each of the profile's fits."""
        each = Coefficient(*np.moveaxis(profile.along(fitted), -1, 0))
        # Interpolated last, since a weak instrument's other fields pass through infinity between two fits.
        estimate = profile.along([sets[0].fuller_estimate for sets in fitted])[profile.best]
        return cls(float(estimate), each, profile, profile.along(scale_errors), n_agents)

    @property
    def at_best(self) -> Coefficient:
        return Coefficient(*(field[self.profile.best, 0] for field in self.each))

    def interval(self) -> tuple[float, float]:
        """The smallest interval that holds every value not rejected."""
        slack = (
            critical_t(self.n_agents) ** 2 - self.profile.deviance[:, None] - DEVIATIONS[:, None, None] ** 2
        )
        possible, slack = slack >= 0, np.maximum(slack, 0)
        if not self.each.is_bounded(slack).all():
            return -np.inf, np.inf
        signal = np.maximum(1 + DEVIATIONS[:, None, None] * self.scale_error[:, None], 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = (np.where(possible, end / signal, np.nan) for end in self.each.roots(slack))
        return float(np.nanmin(low)), float(np.nanmax(high))

    def p_value(self) -> float:
        """Below 0.05 exactly when `interval` leaves out 0."""
        with np.errstate(divide="ignore"):
            statistic = np.minimum(self.each.statistic(0), 1 / self.each.weakness)
        statistic[np.ptp(np.sign(self.each.estimate), axis=1) > 0] = 0
        return p_value((statistic + self.profile.deviance[:, None]).min(), self.n_agents - 1)
