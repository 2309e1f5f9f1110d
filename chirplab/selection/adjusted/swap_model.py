"""The conditional logit of swaps, with errors that allow for swaps that share a tie or an agent.

If the odds of a new tie are  sender-week effect × receiver-week effect × exp(θ·x),  then, given that either
i→j and k→l or else i→l and k→j formed, the effects cancel and the chance of the first is

    1 / (1 + exp(−θ·d)),   d = x(i,j) + x(k,l) − x(i,l) − x(k,j).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from chirplab.core.kernels import Array
from chirplab.core.newton import maximise
from chirplab.selection.adjusted.swaps import CHUNK, Swaps

CLEAR, VERY_CLEAR = 2.0, 3.0  # standard errors


@dataclass(frozen=True, eq=False)
class SwapFit:
    """`degrees_of_freedom` belongs to the first term."""

    coefficients: Array
    errors: Array
    faults: dict[int, str]
    degrees_of_freedom: float

    def z(self, term: int) -> float:
        return 0.0 if term in self.faults else abs(self.coefficients[term]) / self.errors[term]


def fit_swaps(swaps: Swaps, contrasts: Array, follower: Array, followee: Array, start: Array) -> SwapFit:
    """Maximise the weighted sum of the swaps' log chances; `contrasts` holds d as (terms, swaps)."""

    def likelihood(theta: Array) -> tuple[float, Array, Array]:
        value, gradient, information = 0.0, np.zeros(len(theta)), np.zeros((len(theta),) * 2)
        for first in range(0, len(swaps), CHUNK):
            contrast, weight = contrasts[:, first : first + CHUNK], swaps.weight[first : first + CHUNK]
            odds = np.exp(np.minimum(-theta @ contrast, 300))  # of the swapped pair
            chance = odds / (1 + odds)
            value -= np.log1p(odds) @ weight
            gradient += contrast @ (weight * chance)
            information += (contrast * (weight * chance / (1 + odds))) @ contrast.T
        return value, gradient, information

    reach = np.maximum(contrasts.max(axis=1), -contrasts.min(axis=1))
    best = maximise(likelihood, start, reach)
    influence_function = best.covariance @ contrasts * (swaps.weight * expit(-best.coefficients @ contrasts))
    variance, degrees_of_freedom = _variance(influence_function, swaps, follower, followee)
    return SwapFit(best.coefficients, np.sqrt(variance), best.faults, degrees_of_freedom)


def _variance(
    influence_function: Array, swaps: Swaps, follower: Array, followee: Array
) -> tuple[Array, float]:
    """For each term, the sum of products over couples of swaps, once for each tie or further agent shared.

    Squared totals by agent count a couple twice if it shares a tie and four times if it is one swap, which
    the squared totals by tie and by swap undo. By chance that can fall below the variance from shared ties
    alone, which is therefore the least.
    """
    n_ties, n_agents = len(follower), max(follower.max(), followee.max()) + 1
    by_tie = np.array(
        [
            np.bincount(swaps.one, row, n_ties) + np.bincount(swaps.other, row, n_ties)
            for row in influence_function
        ]
    )
    by_agent = np.array(
        [np.bincount(follower, row, n_agents) + np.bincount(followee, row, n_agents) for row in by_tie]
    )
    agents, ties, alone = (
        np.einsum("tc,tc->t", total, total) for total in (by_agent, by_tie, influence_function)
    )
    variance = np.max([agents - ties - alone, ties - alone, alone], axis=0)
    # Satterthwaite's rule, with each tie counted at two agents: few dominant agents widen the interval.
    share = by_agent[0] ** 2 / max(agents[0], np.finfo(float).tiny)
    return variance, max(1.5 / max(share @ share, 1e-9), 1.0)
