"""Do neighbours share shocks, and do the scores follow their model?

The checks for shocks use the fitted coefficients on scores with week effects only. With community effects
taken out, fellow members would be unrelated by construction.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from chirplab.core.kernels import Array
from chirplab.core.verdicts import LEVEL
from chirplab.influence.adjusted.equation import Equation, Filters, accumulate, weighted_sum
from chirplab.influence.adjusted.moments import PeerInstrument
from chirplab.influence.adjusted.sample import WindowChanges
from chirplab.influence.inference import COLLINEAR, p_value, solve
from chirplab.influence.ties import reciprocal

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
    def check(
        cls, fitted: Equation, pushed: Array, filters: Filters, estimates: list[float]
    ) -> "Diagnostics":
        sample = fitted.sample
        overid_p = _overid_p(sample, filters, fitted.unexplained)
        equation = Equation(sample, np.zeros_like(sample.community))
        equation.push(pushed)
        deviations, pick = filters.deviations, sample.scores.pick
        explained = weighted_sum(estimates, [pick(values) for values in equation.inputs(filters)])
        residuals = sample.centred(deviations(equation.scores - explained), equation.group)
        same_week_p = _same_week_p(sample, residuals)
        instrument: PeerInstrument = "followees"
        if same_week_p < LEVEL:
            instrument = "timed" if sample.ties.mutual_share() > MOSTLY_MUTUAL else "directed"

        fast, stand_ins = _among_stand_ins(equation, filters)
        products = np.column_stack([residuals, deviations(stand_ins)])
        products *= sample.centred(deviations.of_instrument(fast), equation.group)[:, None]
        if not sample.community.any() or abs(products[:, 1].sum()) <= COLLINEAR * residuals @ residuals:
            return cls(instrument, same_week_p, None, None, overid_p)
        (placebo,) = solve(np.add.reduceat(products, sample.start[:-1])[:, None])
        placebo_p = p_value(placebo.statistic(0), sample.n_agents - 1)
        return cls(instrument, same_week_p, float(placebo.estimate), placebo_p, overid_p)


def _overid_p(sample: WindowChanges, filters: Filters, unexplained: Array) -> float:
    """The J statistic makes no allowance for the fitted parameters, so the test is conservative."""
    kalman = filters.kalman
    news = sample.scores.spread(kalman.errors(unexplained) * np.sqrt(kalman.precision))
    cells, residuals = sample.agent * news.shape[1] + sample.week, filters.deviations(unexplained)
    earlier = (news.take(cells - lag) * (sample.week >= lag) for lag in range(1, 1 + OWN_LAGS))
    by_agent = np.column_stack([np.add.reduceat(values * residuals, sample.start[:-1]) for values in earlier])
    j_statistic = by_agent.sum(axis=0) @ np.linalg.lstsq(by_agent, np.ones(len(by_agent)))[0]
    return float(special.chdtrc(OWN_LAGS, max(j_statistic, 0)))


def _among_stand_ins(equation: Equation, filters: Filters) -> list[Array]:
    """As inputs, the mean fast part and true score of fellow members whom an agent does not follow."""
    from scipy.sparse import csr_array

    sample = equation.sample
    community, ties = sample.community, sample.ties
    followed = replace(ties.where(community[ties.follower] == community[ties.followee]), weight=None)
    members = csr_array((np.ones(len(community)), (community, np.arange(len(community)))))

    def total(values: Array) -> Array:
        """It takes the place of the values."""
        whole = members @ values
        values += followed.followee_sum(values)
        return np.subtract(whole[community], values, out=values)

    def as_input(values: Array) -> Array:
        means = np.multiply(total(values), share, out=values)
        return sample.scores.pick(accumulate(means, filters.model.persistence, True))

    share = reciprocal(total(np.ones(sample.scores.shape)))
    return [as_input(series(filters)) for series in (equation.fast_parts, equation.true_scores)]


def _same_week_p(sample: WindowChanges, residuals: Array) -> float:
    weekly = np.zeros(sample.scores.shape)
    weekly[sample.agent, sample.week] = residuals
    products = np.vecdot(weekly, sample.followee_mean(weekly))
    products += np.vecdot(weekly, sample.follower_part(weekly))
    variance = 2 * products @ products  # each tie is in the sum of both its ends
    return float(special.ndtr(-products.sum() / np.sqrt(variance))) if variance else 1.0
