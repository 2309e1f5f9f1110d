"""Is a degree distribution a power law or a lognormal?

The method is that of Clauset, Shalizi and Newman, "Power-law distributions in empirical data".
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_ndtr, ndtr, zeta

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array

MIN_TAIL_NODES = 50
MIN_TAIL_DEGREES = 5  # distinct ones; a lognormal's two parameters fit fewer almost exactly
MAX_EXPONENT = 50
LEVEL = 0.05


@dataclass(frozen=True)
class DegreeFit:
    """Both laws, fitted to the degrees from `lowest_degree` up. A positive ratio favours the power law."""

    lowest_degree: int
    nodes: int
    exponent: float
    lognormal_mu: float
    lognormal_sigma: float
    log_likelihood_ratio: float
    p_value: float
    favours: str


def fit_degrees(degrees: Array) -> dict[str, DegreeFit]:
    """Fit P(k) = k^−a / ζ(a, k₀) and a rounded lognormal by maximum likelihood, and apply Vuong's test.

    For the "tail", k₀ is the start that brings the power law closest to the data in Kolmogorov-Smirnov
    distance. A short tail seldom tells the laws apart, so the "whole" of the positive degrees is fitted too.
    """
    values, counts = np.unique(degrees[degrees > 0], return_counts=True)
    starts = [
        first for first in range(len(values) - MIN_TAIL_DEGREES + 1) if counts[first:].sum() >= MIN_TAIL_NODES
    ]
    if not starts:
        raise NotEstimable(
            f"a fit needs {MIN_TAIL_NODES} nodes with ties, and {MIN_TAIL_DEGREES} distinct degrees"
        )
    tail = min(starts, key=lambda first: _power_law(values[first:], counts[first:]))
    return {"tail": _both_laws(values[tail:], counts[tail:]), "whole": _both_laws(values, counts)}


def _both_laws(values: Array, counts: Array) -> DegreeFit:
    _, exponent = _power_law(values, counts)
    mu, sigma = _lognormal(values, counts)

    power_law = -exponent * np.log(values) - np.log(zeta(exponent, values[0]))
    log_ratios = np.repeat(power_law - _lognormal_log_mass(values, mu, sigma), counts)
    z = log_ratios.mean() / log_ratios.std() * np.sqrt(len(log_ratios))
    p_value = float(2 * ndtr(-abs(z)))
    favours = "neither" if p_value >= LEVEL else "power law" if z > 0 else "lognormal"
    return DegreeFit(
        int(values[0]), len(log_ratios), exponent, mu, sigma, float(log_ratios.sum()), p_value, favours
    )


def _power_law(values: Array, counts: Array) -> tuple[float, float]:
    """The Kolmogorov-Smirnov distance and the exponent."""
    shares = counts / counts.sum()
    mean_log = shares @ np.log(values)
    exponent = minimize_scalar(
        lambda alpha: alpha * mean_log + np.log(zeta(alpha, values[0])), bounds=(1, MAX_EXPONENT)
    ).x
    above = 1 - np.cumsum(shares)
    # The distance is largest just before or just after a step of the data.
    fitted = zeta(exponent, [values, values + 1]) / zeta(exponent, values[0])
    return float(np.abs(fitted - [above + shares, above]).max()), float(exponent)


def _lognormal(values: Array, counts: Array) -> tuple[float, float]:
    """A power law is the limit of large sigma at fixed mu / sigma², so the search runs over that ratio."""
    logs, shares = np.log(values), counts / counts.sum()
    mean = shares @ logs
    variance = shares @ (logs - mean) ** 2

    def parameters(point: Array) -> tuple[float, float]:
        return float(mean + point[0] * np.exp(2 * point[1])), float(np.exp(point[1]))

    best = minimize(
        lambda point: -shares @ _lognormal_log_mass(values, *parameters(point)),
        [-1.0, np.log(variance) / 2],
        method="Nelder-Mead",
        bounds=[(None, None), (-7, 4)],
        options={"xatol": 1e-6, "fatol": 1e-10, "maxiter": 2_000},
    )
    return parameters(best.x)


def _lognormal_log_mass(values: Array, mu: float, sigma: float) -> Array:
    """ln P(k − ½ < X < k + ½ | X > k₀ − ½), in logs throughout so that far tails do not underflow."""
    low, high = ((np.log(values + half) - mu) / sigma for half in (-0.5, 0.5))
    larger, smaller = log_ndtr(np.where(low > 0, [-low, -high], [high, low]))
    return larger + np.log(-np.expm1(smaller - larger)) - log_ndtr(-low[0])
