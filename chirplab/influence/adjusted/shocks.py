"""Do neighbours share shocks?

Both checks use the fitted coefficients on scores with week effects only. With community effects taken out,
fellow members would be unrelated by construction.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from chirplab.core.kernels import Array
from chirplab.influence.adjusted.forward_deviations import forward_deviations
from chirplab.influence.adjusted.kalman import expected_scores
from chirplab.influence.adjusted.moments import PERSISTENCE_RANGE, gaps_at_own_mean, surprises
from chirplab.influence.adjusted.sample import WindowChanges, lagged, less_group_weeks
from chirplab.influence.inference import COLLINEAR, p_value, solve
from chirplab.influence.ties import divide


@dataclass(frozen=True)
class SharedShocks:
    """`same_week_p` tests whether tied agents' residuals of one week are positively correlated.

    Influence takes a week, so it leaves them uncorrelated. The placebo is the effect, beside the followees',
    of the community members whom an agent does not follow; it is None when there is only one community.
    """

    same_week_p: float
    placebo_estimate: float | None
    placebo_p: float | None

    @classmethod
    def check(cls, sample: WindowChanges, estimates: Array, noise: float) -> "SharedShocks":
        everyone = np.zeros_like(sample.community)
        scores = less_group_weeks(sample.scores, everyone)
        persistence = float(np.clip(estimates[0], *PERSISTENCE_RANGE))
        expected, hindsight = expected_scores(scores, persistence, noise)
        stand_in_surprises, stand_ins = _among_stand_ins(sample, surprises(scores)[0], expected)
        covariates = [gaps_at_own_mean(less_group_weeks(v, everyone)) for v in sample.covariates.values()]

        # A followee's score this week tells of its unseen score last week. Without that hindsight, influence
        # itself would pass for a shared shock.
        expected[:, :-1] += hindsight[:, 1:]
        inputs = np.array([lagged(sample.followee_mean(expected)), *covariates, lagged(stand_ins)])
        rows = forward_deviations(
            scores, inputs, np.zeros(scores.shape), sample.is_change, persistence, noise
        )
        residuals = sample.centred(rows[:, 0] - rows[:, 1:-1] @ estimates[1:], everyone)
        same_week_p = _same_week_p(sample, residuals)

        instrument = sample.centred(sample.at_rows(stand_in_surprises, lag=1), everyone)
        products = instrument[:, None] * np.column_stack([residuals, rows[:, -1]])
        if not sample.community.any() or abs(products[:, 1].sum()) <= COLLINEAR * residuals @ residuals:
            return cls(same_week_p, None, None)
        (placebo,) = solve(np.add.reduceat(products, sample.start[:-1])[:, None])
        return cls(same_week_p, float(placebo.estimate), p_value(placebo.statistic(0), sample.n_agents - 1))


def _among_stand_ins(sample: WindowChanges, *variables: Array) -> list[Array]:
    """Means over the other members of an agent's community whom it does not follow."""
    community, ties = sample.community, sample.ties
    followed = ties.where(community[ties.follower] == community[ties.followee])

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
