"""Estimates, clustered errors and Anderson-Rubin sets from each agent's moments."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.core.verdicts import LEVEL

Rows = dict[str, dict[str, Any]]  # a fit's part of the result table, by term

# Shares of a sum of squares that are only rounding: after subtracting values, and after subtracting products.
NO_VARIATION, COLLINEAR = 1e-20, 1e-11


class WindowFit(NamedTuple):
    """One method in one window. An adjusted fit also has what its verdict needs.

    `peer_interval` is in score units, and `shortage` says what the estimate rests on or why there is none.
    """

    rows: Rows
    guards: dict[str, Any] | None = None
    peer_interval: tuple[float, float] | tuple[None, None] = (None, None)
    shortage: str = ""


class Coefficient(NamedTuple):
    """One coefficient, as the root of Σ(aᵢ − θ·bᵢ) over agents i, once the others are concentrated out.

    With eᵢ = (aᵢ − estimate·bᵢ)/Σb and fᵢ = bᵢ/Σb, the last three fields are Σe², Σef and Σf².
    Fields may be arrays, which stand for many fits at once.
    """

    estimate: Array
    variance: Array
    covariance: Array
    weakness: Array

    @property
    def fuller_estimate(self) -> Array:
        """Fuller's (1977) form, (Σa·Σb + Σab) / ((Σb)² + Σb²), which a weak instrument cannot blow up."""
        return self.estimate + self.covariance / (1 + self.weakness)

    def statistic(self, value: float) -> Array:
        """The Anderson-Rubin statistic (Σ(a − value·b))² / Σ(a − value·b)²."""
        gap = self.estimate - value
        return gap**2 / (self.variance + 2 * gap * self.covariance + gap**2 * self.weakness)

    def roots(self, critical: Array | float) -> tuple[Array, Array]:
        """Where the statistic equals `critical`, in order; NaN if it never does."""
        curvature, slope = 1 - critical * self.weakness, critical * self.covariance
        with np.errstate(invalid="ignore", divide="ignore"):
            reach = np.sqrt(slope**2 + curvature * critical * self.variance) / np.abs(curvature)
            centre = self.estimate - slope / curvature
        return centre - reach, centre + reach

    def is_bounded(self, critical: Array | float) -> Array:
        """Whether the set lies between the roots; otherwise it lies outside them."""
        return critical * self.weakness < 1


def solve(moments: Array) -> list[Coefficient]:
    """Solve a just-identified model. The variances are the cluster sandwich, with no small-sample factor.

    `moments[i]` is Zᵢ'[y X] for agent i: one row for each instrument, one column for y and each regressor.
    """
    total = moments.sum(axis=0)
    inverse = invert(total[:, 1:])
    estimates = inverse @ total[:, 0]
    errors = (moments[:, :, 0] - moments[:, :, 1:] @ estimates) @ inverse.T
    coefficients = []
    for term, estimate in enumerate(estimates):
        # How all the coefficients move when this one is held at another value and the rest are refitted.
        rest = np.arange(len(estimates)) != term
        direction = np.ones(len(estimates))
        direction[rest] = -invert(total[:, 1:][rest][:, rest]) @ total[rest, 1 + term]
        e, f = errors[:, term], moments[:, :, 1:] @ direction @ inverse[term]
        coefficients.append(Coefficient(estimate, e @ e, e @ f, f @ f))
    return coefficients


def invert(covariances: Array) -> Array:
    """Invert Z'X, the instruments' covariances with the regressors."""
    try:
        return np.linalg.inv(covariances)
    except np.linalg.LinAlgError as error:
        raise NotEstimable("An instrument is unrelated to the term it stands for.") from error


def critical_t(n_agents: int) -> float:
    return float(special.stdtrit(n_agents - 1, 1 - LEVEL / 2))


def p_value(squared_t: Array | float, degrees_of_freedom: int) -> float:
    return float(special.fdtrc(1, degrees_of_freedom, max(float(squared_t), 0.0)))


def anderson_rubin_set(coefficient: Coefficient, critical: float) -> tuple[float, float, str]:
    """The ends and shape of the set. "two rays" is everything but the values between the ends."""
    low, high = map(float, coefficient.roots(critical))
    if np.isnan(low):
        return -np.inf, np.inf, "whole line"
    return low, high, "interval" if coefficient.is_bounded(critical) else "two rays"
