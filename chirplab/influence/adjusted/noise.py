"""Inference that allows for an unknown amount of scorer noise.

The noise share is the scorer's error variance over that plus the variance of a week's true shock. The model
is fitted along a range of shares. A coefficient's value is rejected only if it fails at every share: its
statistic is the least, over shares, of its Anderson-Rubin statistic plus the overidentification statistic
J (Hansen 1982) at that share.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array
from chirplab.influence.adjusted.moments import FIRST_GUESS, MomentConditions, MomentFit
from chirplab.influence.inference import Coefficient, critical_t, p_value

FITTED_SHARES = (0.0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9)
STEP = 0.002  # between the shares interpolated from those

# Thin data fit any share, and near 1 the coefficients grow without limit. So the estimate takes a share only
# if that cuts J by NOISE_PENALTY + share/(1 − share), and intervals stop at the larger of
# USUAL_CEILING and the estimated share plus HEADROOM.
NOISE_PENALTY, USUAL_CEILING, HEADROOM = 1.5, 0.5, 0.25


def fit_over_shares(model: MomentConditions, noise_variance: float | None) -> list[MomentFit]:
    """Raise the share until the data, or a known `noise_variance`, rule out any higher one."""
    critical = critical_t(model.sample.n_agents) ** 2
    fits = [model.fit(0.0, FIRST_GUESS)]
    for share in FITTED_SHARES[1:]:
        overid_z = np.array([fit.overid_z for fit in fits])
        least = 0.0 if overid_z.min() * overid_z.max() < 0 else np.min(overid_z**2)
        if noise_variance is None:
            at_ceiling = overid_z[0] ** 2 < NOISE_PENALTY and fits[-1].noise >= USUAL_CEILING
            far_enough = at_ceiling or overid_z[-1] ** 2 > least + critical
        else:
            far_enough = fits[-1].noise_variance >= noise_variance
        if far_enough or not (fit := model.fit(share, fits[-1].persistence)).converged:
            break
        fits.append(fit)
    return fits


@dataclass(frozen=True)
class NoiseProfile:
    """Every coefficient at each of the `shares` still possible; `best` is the place of the estimated one.

    `j_statistic` is counted from `least_j_statistic`. `is_capped` says that a ceiling, not the data, ended
    the shares.
    """

    shares: Array
    coefficients: list[Coefficient]
    j_statistic: Array
    least_j_statistic: float
    best: int
    is_capped: bool
    n_agents: int

    @classmethod
    def from_fits(cls, fits: list[MomentFit], noise_variance: float | None, directed: bool) -> "NoiseProfile":
        fitted, n_agents = [fit.noise for fit in fits], len(fits[0].moments)
        critical = critical_t(n_agents) ** 2
        if noise_variance is None:
            shares = np.linspace(0, fitted[-1], round(fitted[-1] / STEP) + 1)
        else:
            shares = np.interp([noise_variance], [fit.noise_variance for fit in fits], fitted)
        j_statistic = np.interp(shares, fitted, [fit.overid_z for fit in fits]) ** 2
        penalised = j_statistic + NOISE_PENALTY * (shares > 0) + shares / (1 - shares)
        best = shares[np.argmin(np.where(j_statistic < j_statistic.min() + critical, penalised, np.inf))]

        allowed = shares <= max(USUAL_CEILING, best + HEADROOM)
        least = float(j_statistic[allowed].min())
        possible = allowed & (j_statistic < least + critical)
        is_capped = noise_variance is None and bool(possible[allowed][-1])
        shares, fields = shares[possible], np.array([fit.coefficients(directed) for fit in fits])
        between = np.apply_along_axis(lambda values: np.interp(shares, fitted, values), 0, fields)
        coefficients = [Coefficient(*term) for term in between.transpose(1, 2, 0)]
        place = int(np.searchsorted(shares, best))
        return cls(shares, coefficients, j_statistic[possible] - least, least, place, is_capped, n_agents)

    @property
    def share(self) -> float:
        return float(self.shares[self.best])

    @property
    def estimates(self) -> Array:
        return np.array([coefficient.estimate[self.best] for coefficient in self.coefficients])

    def interval(self, term: int) -> tuple[float, float]:
        """The smallest interval that holds every value not rejected."""
        slack = critical_t(self.n_agents) ** 2 - self.j_statistic
        if not self.coefficients[term].is_bounded(slack).all():
            return -np.inf, np.inf
        low, high = self.coefficients[term].roots(slack)
        return float(low.min()), float(high.max())

    def p_value(self, term: int, value: float) -> float:
        """Below 0.05 exactly when `interval` leaves out `value`, so never when that is unbounded."""
        coefficient = self.coefficients[term]
        statistic = np.minimum(coefficient.statistic(value), 1 / coefficient.weakness)
        return p_value((statistic + self.j_statistic).min(), self.n_agents - 1)
