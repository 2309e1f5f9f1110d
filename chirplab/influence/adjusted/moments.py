"""The instruments, and the moment conditions that give peer and the covariates' coefficients.

A row's residual holds only shocks of its own week and later, so it is uncorrelated with the instruments. That
of a covariate is its departure from the agent's mean so far. That of peer is one of these:

    followees   the followees' mean fast part last week, as filtered from their scores up to then. It holds
                nothing of the levels on which agents choose each other.
    directed    that, less the same for the followers, tie for tie. Whatever moves both ends of a tie alike
                then cancels, whether or not it follows the communities' borders.
    timed       for mutual ties, which have no direction: the followees' news of last week, less that of the
                weeks beside it. A shared shock fades, so it ties last week's news to the agent at least as
                much as older news, and at most by the mean of older and this week's. The two ends give two
                instruments, between whose estimates the effect lies. The first is right for a lasting shock.
"""

from typing import Literal

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.influence.adjusted.equation import Equation, Filters, accumulate
from chirplab.influence.inference import COLLINEAR, NO_VARIATION, Coefficient, critical_t, solve
from chirplab.influence.ties import divide
from chirplab.network.kalman import FAST
from chirplab.network.score_model import ScoreModel

PeerInstrument = Literal["followees", "directed", "timed"]


class MomentConditions:
    """The instruments come from one score model. Another would change their strength, not validity."""

    def __init__(self, equation: Equation, filters: Filters, instrument: PeerInstrument) -> None:
        self.equation, self.shares_shocks = equation, instrument != "followees"
        sample, model = equation.sample, filters.model

        def at_rows(values: Array, lagged: bool) -> Array:
            rows = filters.deviations.of_instrument(
                sample.scores.pick(accumulate(values, model.persistence, lagged))
            )
            return sample.centred(rows, equation.group)

        covariates = [at_rows(_departures(values), False) for values in equation.covariates]
        peers = [at_rows(values, True) for values in _peer_instruments(equation, filters, instrument)]
        self.instrument_sets = [np.column_stack([peer, *covariates]) for peer in peers]
        self._check_instruments(model)

    def solve(self, columns: Array) -> list[list[Coefficient]]:
        """The coefficients of the equation's inputs, for each set of instruments."""
        return [self._solve(z[:, :, None] * columns[:, None]) for z in self.instrument_sets]

    def _solve(self, products: Array) -> list[Coefficient]:
        """Errors are clustered by agent. Shared shocks link the agents of one week, so with those, errors
        clustered by week are used wherever they are larger.
        """
        sample = self.equation.sample
        by_agent = solve(np.add.reduceat(products, sample.start[:-1]))
        if not self.shares_shocks:
            return by_agent
        weekly = np.zeros((sample.scores.shape[1], *products.shape[1:]))
        np.add.at(weekly, sample.week, products)
        n_weeks = max(len(np.unique(sample.week)), 2)
        few_weeks = n_weeks / (n_weeks - 1) * (critical_t(n_weeks) / critical_t(sample.n_agents)) ** 2
        return [
            term._replace(variance=np.maximum(term.variance, few_weeks * by_week.variance))
            for term, by_week in zip(by_agent, solve(weekly), strict=True)
        ]

    def _check_instruments(self, model: ScoreModel) -> None:
        sample, instruments = self.equation.sample, self.instrument_sets[0]
        sources = {"The instrument for peer (the followees' earlier scores)": sample.scores.score}
        sources |= {f"The covariate {name!r}": values for name, values in sample.covariates.items()}
        products = instruments.T @ instruments
        left = products.copy()  # of each instrument, after those before it
        for place, (name, values) in enumerate(sources.items()):
            rounding = NO_VARIATION * np.nanmean(values**2) / model.fast_variance * len(instruments)
            if left[place, place] <= max(rounding, COLLINEAR * products[place, place]):
                raise NotEstimable(f"{name} does not vary beyond the effects and the other terms.")
            left -= np.outer(left[place], left[place]) / left[place, place]


def _peer_instruments(equation: Equation, filters: Filters, instrument: PeerInstrument) -> list[Array]:
    sample = equation.sample
    if instrument == "timed":
        kalman = filters.kalman
        news = sample.scores.spread(
            kalman.errors(equation.scores) * kalman.gains[FAST] * sample.scores.is_later
        )
        beside = np.pad(news, ((0, 0), (1, 1)))
        older, newer = beside[:, :-2], beside[:, 2:]
        return [sample.followee_mean(news - other) for other in ((older + newer) / 2, older)]
    fast = equation.fast_parts(filters)
    followees = sample.followee_mean(fast)
    return [followees - sample.follower_part(fast) if instrument == "directed" else followees]


def _departures(values: Array) -> Array:
    known = np.isfinite(values)
    so_far = divide(np.where(known, values, 0).cumsum(axis=1), known.cumsum(axis=1))
    return np.where(known, values - so_far, 0)
