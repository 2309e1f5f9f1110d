"""The conditional logit's likelihood for a set of picks whose order says nothing.

A chooser takes the m candidates with the highest V + Gumbel noise, where V = x·β. With
r_i = exp(V_i) / Σ_unchosen exp(V_j), the chance of the chosen set S is

    P(S) = ∫ Π_{i in S} (1 − exp(−r_i t)) exp(−t) dt,  over t > 0.

For m = 1 this is exp(V_i) / Σ_all exp(V_j). It equals the sum over all m! orders of picking, at a cost
linear in m. Its logarithm is concave in β.
"""

import math
from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array, kernel

CERTAIN = 40.0  # past r·t = 40, 1 − exp(−r·t) is 1 in double precision
LOG_RATE_RANGE = 200.0


@dataclass(frozen=True, eq=False)
class Choices:
    """Decision d offered rows `start[d]:start[d + 1]` of `x`, and took those where `taken` is true."""

    x: Array
    taken: Array
    start: Array


@dataclass(frozen=True, eq=False)
class Likelihood:
    value: float
    scores: Array  # the gradient of each decision
    information: Array


def log_likelihood(choices: Choices, weights: Array) -> Likelihood:
    n_decisions, n_terms = len(choices.start) - 1, choices.x.shape[1]
    scores, information = np.zeros((n_decisions, n_terms)), np.zeros((n_terms, n_terms))
    # V is shifted so that the best unchosen candidate has 0, which no weight can overflow.
    utility = choices.x @ weights
    best = np.maximum.reduceat(np.where(choices.taken, -np.inf, utility), choices.start[:-1])
    utility -= np.repeat(best, np.diff(choices.start))
    appeal = np.exp(np.minimum(utility, 0))
    value = _accumulate(choices.x, choices.taken, choices.start, utility, appeal, scores, information)
    return Likelihood(value, scores, information)


@kernel
def _accumulate(
    x: Array, taken: Array, start: Array, utility: Array, appeal: Array, scores: Array, information: Array
) -> float:
    """With d_i = x_i − mean of the unchosen x, z = r_i·t, q = z / (exp(z) − 1) and E over the integrand:

    score = E Σ q_i d_i
    information = Cov_unchosen(x) E Σ q_i − Σ E[q_i (1 − q_i − z_i)] d_i d_iᵀ − Var Σ q_i d_i
    """
    n_terms, longest = x.shape[1], 0
    for decision in range(len(start) - 1):
        longest = max(longest, start[decision + 1] - start[decision])
    mean, slope = np.empty(n_terms), np.empty(n_terms)
    gaps, rate = np.empty((longest, n_terms)), np.empty(longest)
    bend, mean_bend = np.empty(longest), np.empty(longest)
    slope_squares = np.empty((n_terms, n_terms))
    value = 0.0
    for decision in range(len(start) - 1):
        rows = range(start[decision], start[decision + 1])
        total = 0.0
        mean[:] = 0.0
        for row in rows:
            if not taken[row]:
                total += appeal[row]
                for a in range(n_terms):
                    mean[a] += appeal[row] * x[row, a]
        for a in range(n_terms):
            mean[a] /= total
        m = 0
        for row in rows:
            if taken[row]:
                log_rate = utility[row] - math.log(total)
                rate[m] = math.exp(min(max(log_rate, -LOG_RATE_RANGE), LOG_RATE_RANGE))
                value += min(log_rate + LOG_RATE_RANGE, 0.0)
                for a in range(n_terms):
                    gaps[m, a] = x[row, a] - mean[a]
                m += 1

        # The trapezoid rule in v, where t = exp(v − exp(−v)); the integrand's peak narrows as m grows.
        step, v, t = min(0.17, 0.6 / math.sqrt(m + 1)), -3.25, 0.0
        mass = mean_q = 0.0
        peak = -np.inf
        mean_bend[:m] = 0.0
        slope_squares[:] = 0.0
        while t < 25 + 3 * m:
            bent = math.exp(-v)
            t = math.exp(v - bent)
            log_height, product, sum_q = v - bent - t, step * (1 + bent), 0.0
            slope[:] = 0.0
            for i in range(m):
                z, bend[i] = rate[i] * t, 0.0
                if z < CERTAIN:
                    reached = -math.expm1(-z)
                    q = z * (1 - reached) / reached
                    bend[i], sum_q, product = q * (1 - q - z), sum_q + q, product * reached
                    if product < 1e-150:
                        log_height, product = log_height + math.log(product), 1.0
                    for a in range(n_terms):
                        slope[a] += q * gaps[i, a]
            # Sums are kept relative to the highest point so far, since a long product underflows.
            log_height += math.log(product)
            ratio = math.exp(-abs(log_height - peak))
            keep, height = (ratio, 1.0) if log_height > peak else (1.0, ratio)
            peak = max(peak, log_height)
            mass, mean_q = keep * mass + height, keep * mean_q + height * sum_q
            for i in range(m):
                mean_bend[i] = keep * mean_bend[i] + height * bend[i]
            for a in range(n_terms):
                scores[decision, a] = keep * scores[decision, a] + height * slope[a]
                for b in range(a + 1):
                    slope_squares[a, b] = keep * slope_squares[a, b] + height * slope[a] * slope[b]
            v += step

        value += peak + math.log(mass)
        for a in range(n_terms):
            scores[decision, a] /= mass
            for b in range(a + 1):
                spread = curvature = 0.0
                for row in rows:
                    if not taken[row]:
                        spread += appeal[row] * (x[row, a] - mean[a]) * (x[row, b] - mean[b])
                for i in range(m):
                    curvature += mean_bend[i] * gaps[i, a] * gaps[i, b]
                information[a, b] += (mean_q * spread / total - curvature - slope_squares[a, b]) / mass
                information[a, b] += scores[decision, a] * scores[decision, b]
                information[b, a] = information[a, b]
    return value
