"""Maximises a concave log-likelihood, and says which terms have no finite estimate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array

# Coefficients to the log-likelihood, its gradient and the information matrix.
Likelihood = Callable[[Array], tuple[float, Array, Array]]

MAX_ITERATIONS = 200
FIRST_RADIUS = 4.0  # how far the first step may move any log-odds
CONVERGED = 1e-9  # the squared length of the last step, in standard errors
STILL_MOVING = 1e-2  # log-odds; under separation each step adds about 1, however little is gained
NO_INFORMATION = 1e4  # log-odds; so large an error means that a step overshot to where all is flat
COLLINEAR = 1e-10

ALIASED = "This term does not vary among the alternatives, or it repeats other terms."
SEPARATED = "Separation: the likelihood keeps rising as this term goes to {}, so it has no estimate."
UNDETERMINED = "Separation in other terms leaves nothing that tells of this one."
NOT_CONVERGED = "The fit did not converge. Use fewer terms or a longer window."


@dataclass(frozen=True, eq=False)
class Maximum:
    """`faults[k]` says why term k has no estimate; the other terms take their values in that limit.

    Under separation the coefficients are still finite, and large enough to act like infinite ones.
    """

    coefficients: Array
    covariance: Array
    log_likelihood: float
    n_free: int
    faults: dict[int, str]


def maximise(likelihood: Likelihood, start: Array, reach: Array, tolerance: float = CONVERGED) -> Maximum:
    """Newton's method in a trust region. `reach` is the largest absolute value of each term."""
    coefficients, radius = start.astype(float), FIRST_RADIUS
    value, gradient, information = likelihood(coefficients)
    free = _independent_terms(information, reach)
    for _ in range(MAX_ITERATIONS):
        covariance = _invert(information, free)
        step = covariance @ gradient
        moves = np.abs(step) * reach
        if abs(step @ gradient) < tolerance:
            faults = {term: ALIASED for term in range(len(start)) if term not in free}
            for term in np.flatnonzero(np.abs(covariance.diagonal()) * reach**2 > NO_INFORMATION**2).tolist():
                faults[term] = UNDETERMINED
            if moves.max(initial=0) > STILL_MOVING:
                next_covariance = _invert(likelihood(coefficients + step)[2], free)
                for term in free:
                    if moves[term] > STILL_MOVING:
                        faults[term] = SEPARATED.format("infinity" if step[term] > 0 else "minus infinity")
                    elif next_covariance[term, term] > (1 + STILL_MOVING) * covariance[term, term]:
                        faults[term] = UNDETERMINED
            return Maximum(coefficients + step, covariance, value, len(free), faults)
        trial = coefficients + step * min(1.0, radius / moves.max())
        at_trial = likelihood(trial)
        if at_trial[0] >= value - 1e-11 * (1 + abs(value)):
            coefficients, (value, gradient, information), radius = trial, at_trial, 2 * radius
        else:
            radius = min(radius, moves.max()) / 4
    raise NotEstimable(NOT_CONVERGED)


def _invert(information: Array, free: list[int]) -> Array:
    covariance, block = np.zeros_like(information), np.ix_(free, free)
    try:
        covariance[block] = np.linalg.inv(information[block])
    except np.linalg.LinAlgError as error:
        raise NotEstimable(NOT_CONVERGED) from error
    return covariance


def _independent_terms(information: Array, reach: Array) -> list[int]:
    """The terms that carry information beyond that of the terms before them."""
    free: list[int] = []
    for term in np.flatnonzero(reach > 0).tolist():
        shared = information[free, term]
        explained = shared @ np.linalg.solve(information[np.ix_(free, free)], shared)
        if information[term, term] - explained > COLLINEAR * abs(information[term, term]):
            free.append(term)
    return free
