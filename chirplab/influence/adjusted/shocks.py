"""Do neighbours share shocks, and do the scores follow their model?

The checks for shocks use the fitted coefficients on scores with week effects only. With community effects
taken out, fellow members would be unrelated by construction.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from chirplab.core.kernels import Array
from chirplab.core.verdicts import LEVEL
from chirplab.influence.adjusted.equation import Equation, Filters, accumulated
from chirplab.influence.adjusted.moments import PeerInstrument
from chirplab.influence.adjusted.sample import WindowChanges, lagged
from chirplab.influence.inference import COLLINEAR, p_value, solve
from chirplab.influence.ties import divide

MOSTLY_MUTUAL = 0.75  # above this share of returned ties, too little of the directed instrument is left
OWN_LAGS = 3


@dataclass(frozen=True)
class Diagnostics:
    """`same_week_p` tests whether tied agents' residuals of one week are positively correlated.

    Influence takes a week, so it leaves them uncorrelated. The placebo is the effect, beside the followees',
    of the community members whom an agent does not follow; it is None when there is only one community.
    `overid_p` tests whether residuals are uncorrelated with the agent's own earlier ones (Hansen 1982).
    """

    instrument: PeerInstrument
    same_week_p: float
    placebo_estimate: float | None
    placebo_p: float | None
    overid_p: float

    @classmethod
    def check(cls, fitted: Equation, filters: Filters, estimates: list[float]) -> "Diagnostics":
        sample = fitted.sample
        equation = Equation(sample, np.zeros_like(sample.community))
        equation.pushed = fitted.pushed
        deviations, pushed = filters.deviations, np.tensordot(estimates, equation.inputs(filters), 1)
        residuals = sample.centred(deviations(equation.scores - pushed), equation.group)
        same_week_p = _same_week_p(sample, residuals)
        instrument: PeerInstrument = "followees"
        if same_week_p < LEVEL:
            instrument = "timed" if sample.ties.mutual_share() > MOSTLY_MUTUAL else "directed"

        variables = _among_stand_ins(sample, equation.fast_parts(filters), equation.true_scores(filters))
        fast, stand_ins = (accumulated(lagged(values), filters.model.persistence) for values in variables)
        products = np.column_stack([residuals, deviations(stand_ins)])
        products *= sample.centred(deviations.of_instrument(fast), equation.group)[:, None]
        overid_p = _overid_p(sample, filters, fitted.scores - fitted.pushed)
        if not sample.community.any() or abs(products[:, 1].sum()) <= COLLINEAR * residuals @ residuals:
            return cls(instrument, same_week_p, None, None, overid_p)
        (placebo,) = solve(np.add.reduceat(products, sample.start[:-1])[:, None])
        placebo_p = p_value(placebo.statistic(0), sample.n_agents - 1)
        return cls(instrument, same_week_p, float(placebo.estimate), placebo_p, overid_p)


def _overid_p(sample: WindowChanges, filters: Filters, unexplained: Array) -> float:
    """The J statistic makes no allowance for the fitted parameters, so the test is conservative."""
    kalman = filters.kalman
    news = np.pad(kalman.errors(unexplained) * np.sqrt(kalman.precision), ((0, 0), (OWN_LAGS, 0)))
    earlier = news[sample.agent[:, None], sample.week[:, None] + np.arange(OWN_LAGS)]
    by_agent = np.add.reduceat(earlier * filters.deviations(unexplained)[:, None], sample.start[:-1])
    j_statistic = by_agent.sum(axis=0) @ np.linalg.lstsq(by_agent, np.ones(len(by_agent)))[0]
    return float(special.chdtrc(OWN_LAGS, max(j_statistic, 0)))


def _among_stand_ins(sample: WindowChanges, *variables: Array) -> list[Array]:
    """Means over the other members of an agent's community whom it does not follow."""
    community, ties = sample.community, sample.ties
    followed = replace(ties.where(community[ties.follower] == community[ties.followee]), weight=None)

    def total(values: Array) -> Array:
        whole = np.column_stack([np.bincount(community, week) for week in values.T])
        return whole[community] - values - followed.followee_sum(values)

    count = total(np.ones(sample.scores.shape))
    return [divide(total(values), count) for values in variables]


def _same_week_p(sample: WindowChanges, residuals: Array) -> float:
    weekly = np.zeros(sample.scores.shape)
    weekly[sample.agent, sample.week] = residuals
    products = np.einsum("at,at->a", weekly, sample.followee_mean(weekly) + sample.follower_part(weekly))
    variance = 2 * products @ products  # each tie is in the sum of both its ends
    return float(special.ndtr(-products.sum() / np.sqrt(variance))) if variance else 1.0
