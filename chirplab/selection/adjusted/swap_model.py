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
from chirplab.selection.adjusted.swaps import add_at_both, chunks

MAX_ITERATIONS = 40
CONVERGED = 1e-4  # the last step, in log-odds of a typical swap; what it leaves is of the order of its square
FEW_TIES = 60  # the score test's error leaves out half of what so many ties seem to explain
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
        reach = np.maximum(self.controls.max(axis=1), -self.controls.min(axis=1))
        self.null = maximise(self._likelihood, np.zeros(len(controls)), reach)
        self.null_chance = np.empty(len(self.weight))
        for part in chunks(len(self.weight)):
            self.null_chance[part] = _chance(np.dot(self.null.coefficients, self.controls[:, part]))

    def solve(self, gap: Array, instrument: Array, reported: int) -> SwapFit:
        """Newton's method from the null fit. Errors are for the gap and the first `reported` controls."""
        free = [term for term in range(len(self.controls)) if term not in self.null.faults]
        squares = [values @ values for values in (gap, *(self.controls[term] for term in free))]
        spread, beta = np.sqrt(np.array(squares) / len(gap)), self.null.coefficients.copy()
        effect, chance = 0.0, np.empty(len(gap))

        def combined(weights: Array) -> Array:
            """The instruments, which are Z and the free controls, summed with these weights."""
            total = weights[0] * instrument
            for part in chunks(len(total)):
                total[part] += np.dot(weights[1:], self.controls[free, part])
            return total

        for iteration in range(MAX_ITERATIONS):
            moments, jacobian = np.zeros(len(spread)), np.zeros((len(spread),) * 2)
            for part in chunks(len(gap)):
                controls = self.controls[:, part]
                chance[part] = _chance(effect * gap[part] + np.dot(beta, controls))
                residual = self.weight[part] * chance[part]
                regressors, instruments = (
                    np.vstack([first[part], controls[free]]) for first in (gap, instrument)
                )
                moments += instruments @ residual
                jacobian += _products(instruments * (residual * (1 - chance[part])), regressors)
            if not np.linalg.cond(jacobian) < 1e14 or (inverse := np.linalg.inv(jacobian))[0, 0] <= 0:
                break
            if not iteration:
                z, degrees_of_freedom = self._score_test(combined(inverse[0]))
            step = inverse @ moments
            step /= max(move := np.abs(step) @ spread, 1)
            effect += step[0]
            beta[free] += step[1:]
            if move < CONVERGED:
                coefficients, errors = np.zeros((2, 1 + reported))
                chance *= self.weight
                for place, term in enumerate([0, *(term + 1 for term in free if term < reported)]):
                    coefficients[term] = beta[term - 1] if term else effect
                    terms = combined(inverse[place])
                    errors[term] = _std_error(np.multiply(terms, chance, out=terms), self.sample)[0]
                faults = {term + 1: fault for term, fault in self.null.faults.items()}
                return SwapFit(coefficients, errors, faults, z, degrees_of_freedom)
        raise NotEstimable(NO_SOLUTION)

    def _score_test(self, instrument: Array) -> tuple[float, float]:
        """The error leaves out what the instrument explains, or an effect among hubs would hide itself.

        Few ties seem to explain much by chance, so less is left out then.
        """
        n_ties = self.sample.swaps.n_ties_among(instrument != 0)
        chance, score, information = self.null_chance, 0.0, 0.0
        for part in chunks(len(chance)):
            terms = instrument[part] * self.weight[part] * chance[part]
            score += terms.sum()
            information += terms @ (instrument[part] * (1 - chance[part]))
        explained = score / information * n_ties / (n_ties + FEW_TIES)
        for part in chunks(len(chance)):  # each swap's term takes its instrument's place
            unexplained = 1 - (1 - chance[part]) * instrument[part] * explained
            instrument[part] *= self.weight[part] * chance[part] * unexplained
        error, degrees_of_freedom = _std_error(instrument, self.sample)
        return score / error, degrees_of_freedom

    def _likelihood(self, beta: Array) -> tuple[float, Array, Array]:
        value, gradient, information = 0.0, np.zeros(len(beta)), np.zeros((len(beta),) * 2)
        for part in chunks(len(self.weight)):
            contrast, weight = self.controls[:, part], self.weight[part].astype(float)
            odds = np.exp(np.minimum(np.dot(-beta, contrast), 300))  # of the swapped pair
            chance = odds / (1 + odds)
            value -= np.log1p(odds) @ weight
            gradient += contrast @ (weight * chance)
            information += _products(contrast * (weight * chance / (1 + odds)), contrast)
        return value, gradient, information


def _products(left: Array, right: Array) -> Array:
    """left @ right.T, at which BLAS is slow for so few rows."""
    return np.vecdot(left[:, None], right)


def _chance(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(np.minimum(log_odds, 300)))


def _std_error(influence_function: Array, sample: SwapSample) -> tuple[float, float]:
    """A sandwich error for swaps that share a tie or an agent, and its degrees of freedom.

    The variance sums products over couples of swaps, once for each tie or further agent shared. Squared
    totals by agent count a couple twice if it shares a tie and four times if it is one swap, which the
    squared totals by tie and by swap undo. By chance that can fall below the variance from shared ties
    alone, which is therefore the least.
    """
    follower, followee = sample.ties.follower, sample.ties.followee
    by_tie = sample.swaps.by_tie(influence_function, len(follower))
    by_agent = add_at_both(follower, followee, by_tie, np.zeros(max(follower.max(), followee.max()) + 1))
    agents, ties, alone = (float(total @ total) for total in (by_agent, by_tie, influence_function))
    tiny = float(np.finfo(float).tiny)
    variance = np.max([agents - ties - alone, ties - alone, alone, tiny])
    # Satterthwaite's rule, with each tie counted at two agents: few dominant agents widen the interval.
    share = by_agent**2 / max(agents, tiny)
    return float(np.sqrt(variance)), max(1.5 / max(float(share @ share), 1e-9), 1.0)
