"""The conditional logit of swaps, solved with an instrument for the gap.

If the odds of a new tie are  sender-week effect × receiver-week effect × exp(θ·gap + β·controls),  then,
given that either i→j and k→l or else i→l and k→j formed, the effects cancel. With D the contrast of gaps and
H that of the controls, the chance of the swapped pair is  p = 1 / (1 + exp(θ·D + β·H)).  The estimate solves

    Σ weight · Z · p = 0,    Σ weight · H · p = 0

for an instrument Z. With Z = D this is the conditional logit's own first-order condition.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.core.newton import maximise
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.swaps import CHUNK

MAX_ITERATIONS = 40
CONVERGED = 1e-4  # the last step, in log-odds of a typical swap; what it leaves is of the order of its square
NO_SOLUTION = "No finite effect of the gap fits these ties."


@dataclass(frozen=True, eq=False)
class SwapFit:
    """The gap's coefficient comes first. `z` is the score test of no selection, which does not involve D."""

    coefficients: Array
    errors: Array
    faults: dict[int, str]
    z: float
    degrees_of_freedom: float


class SwapLogit:
    """`null` is the fit of the controls alone, and `null_chance` each swap's p in it."""

    def __init__(self, sample: SwapSample, controls: Sequence[Array]) -> None:
        self.sample, self.weight = sample, sample.swaps.weight
        self.controls = np.array(controls, float).reshape(len(controls), len(self.weight))
        reach = np.abs(self.controls).max(axis=1)
        self.null = maximise(self._likelihood, np.zeros(len(controls)), reach)
        self.null_chance = _chance(self.null.coefficients @ self.controls)

    def solve(self, gap: Array, instrument: Array, reported: int) -> SwapFit:
        """Newton's method from the null fit. Errors are for the gap and the first `reported` controls."""
        free = [term for term in range(len(self.controls)) if term not in self.null.faults]
        held = list(self.null.faults)
        offset = self.null.coefficients[held] @ self.controls[held]
        regressors, instruments = (np.vstack([first, self.controls[free]]) for first in (gap, instrument))
        spread = np.sqrt(np.einsum("ts,ts->t", regressors, regressors) / len(gap))
        theta, chance = np.append(0.0, self.null.coefficients[free]), self.null_chance
        for iteration in range(MAX_ITERATIONS):
            slope = self.weight * chance * (1 - chance)
            jacobian = (instruments * slope) @ regressors.T
            if not np.linalg.cond(jacobian) < 1e14 or (inverse := np.linalg.inv(jacobian))[0, 0] <= 0:
                break
            residual = self.weight * chance
            step = inverse @ (instruments @ residual)
            if not iteration:
                z, degrees_of_freedom = self._score_test(inverse[0] @ instruments, residual, slope)
            theta += step / max(move := np.abs(step) @ spread, 1)
            if move < CONVERGED:
                coefficients, errors = np.zeros((2, 1 + reported))
                for place, term in enumerate([0, *(term + 1 for term in free if term < reported)]):
                    coefficients[term] = theta[place]
                    errors[term] = _std_error(inverse[place] @ instruments * residual, self.sample)[0]
                faults = {term + 1: fault for term, fault in self.null.faults.items()}
                return SwapFit(coefficients, errors, faults, z, degrees_of_freedom)
            chance = _chance(offset + theta @ regressors)
        raise NotEstimable(NO_SOLUTION)

    def _score_test(self, instrument: Array, residual: Array, slope: Array) -> tuple[float, float]:
        """The error leaves out what the instrument explains, or an effect among hubs would hide itself."""
        score = instrument @ residual
        unexplained = residual - slope * instrument * score / (slope @ instrument**2)
        error, degrees_of_freedom = _std_error(instrument * unexplained, self.sample)
        return score / error, degrees_of_freedom

    def _likelihood(self, beta: Array) -> tuple[float, Array, Array]:
        value, gradient, information = 0.0, np.zeros(len(beta)), np.zeros((len(beta),) * 2)
        for first in range(0, len(self.weight), CHUNK):
            contrast, weight = self.controls[:, first : first + CHUNK], self.weight[first : first + CHUNK]
            odds = np.exp(np.minimum(-beta @ contrast, 300))  # of the swapped pair
            chance = odds / (1 + odds)
            value -= np.log1p(odds) @ weight
            gradient += contrast @ (weight * chance)
            information += (contrast * (weight * chance / (1 + odds))) @ contrast.T
        return value, gradient, information


def _chance(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(np.minimum(log_odds, 300)))


def _std_error(influence_function: Array, sample: SwapSample) -> tuple[float, float]:
    """A sandwich error for swaps that share a tie or an agent, and its degrees of freedom.

    The variance sums products over couples of swaps, once for each tie or further agent shared. Squared
    totals by agent count a couple twice if it shares a tie and four times if it is one swap, which the
    squared totals by tie and by swap undo. By chance that can fall below the variance from shared ties
    alone, which is therefore the least.
    """
    by_tie = sample.swaps.by_tie(influence_function, len(sample.ties))
    by_agent = np.bincount(np.append(sample.ties.follower, sample.ties.followee), np.tile(by_tie, 2))
    agents, ties, alone = (float(total @ total) for total in (by_agent, by_tie, influence_function))
    tiny = float(np.finfo(float).tiny)
    variance = np.max([agents - ties - alone, ties - alone, alone, tiny])
    # Satterthwaite's rule, with each tie counted at two agents: few dominant agents widen the interval.
    share = by_agent**2 / max(agents, tiny)
    return float(np.sqrt(variance)), max(1.5 / max(float(share @ share), 1e-9), 1.0)
