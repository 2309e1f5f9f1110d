"""The adjusted model's moment conditions, solved at one level of scorer noise.

Each row's residual (see `forward_deviations`) holds only shocks of its own week and later, so it
is uncorrelated with these instruments:

    self        the agent's latest surprise, and its older ones, up to last week
    peer        the followees' mean latest surprise, up to last week
    covariate   the covariate's own surprise

That is one condition more than there are coefficients. The overidentifying one measures the noise.

The *directed* instrument for peer is the followees' surprises less the followers', tie for tie. Whatever
moves both ends of a tie alike then cancels, whether or not it follows the communities' borders.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, kernel
from chirplab.influence.adjusted.forward_deviations import forward_deviations
from chirplab.influence.adjusted.kalman import expected_scores
from chirplab.influence.adjusted.sample import WindowChanges, lagged, less_group_weeks
from chirplab.influence.inference import COLLINEAR, NO_VARIATION, Coefficient, invert, solve
from chirplab.influence.ties import divide

OLDER, LATEST, FOLLOWEES, DIRECTED = 0, 1, 2, -1  # the instruments; those of covariates come before the last

MEMORY = 0.5  # weekly decay inside the instruments; it affects their strength, never their validity
FIRST_GUESS = 0.3
PERSISTENCE_RANGE = (-0.95, 1.05)
NEWTON_STEPS, LONGEST_STEP, TOLERANCE, NUDGE = 8, 0.4, 0.01, 1e-4
FORECASTS_HOLD = 0.1  # the peers' expected scores barely depend on a change in persistence this small


@dataclass(frozen=True)
class MomentFit:
    """Each agent's moments for the instruments, which `used` combines into one for each coefficient.

    The coefficients are persistence (1 + self), peer and the covariates'. `overid_z` is the z statistic
    of the overidentifying condition.
    """

    noise: float
    moments: Array
    used: Array
    persistence: float
    converged: bool
    overid_z: float
    noise_variance: float

    def coefficients(self, directed: bool) -> list[Coefficient]:
        used = self.used.copy()
        if directed:
            if np.sum(self.moments[:, DIRECTED] ** 2) <= COLLINEAR * np.sum(self.moments[:, FOLLOWEES] ** 2):
                raise NotEstimable(
                    "Neighbours share shocks, and mutual ties cannot tell those from influence."
                )
            used[1, [FOLLOWEES, DIRECTED]] = 0, 1
        return solve(used @ self.moments)


class MomentConditions:
    """The model for one sample, with weekly effects for each community."""

    def __init__(self, sample: WindowChanges) -> None:
        self.sample = sample
        self.scores = less_group_weeks(sample.scores, sample.community)
        covariates = [less_group_weeks(values, sample.community) for values in sample.covariates.values()]
        self.covariates = [gaps_at_own_mean(values) for values in covariates]

        latest, older = surprises(self.scores)
        followees = sample.followee_mean(latest)
        columns = [sample.at_rows(values, lag=1) for values in (older, latest, followees)]
        columns += [sample.at_rows(surprises(values)[0]) for values in covariates]
        columns += [sample.at_rows(followees - sample.follower_part(latest), lag=1)]
        self.instruments = np.column_stack([sample.centred(z, sample.community) for z in columns])
        self.products = self.instruments.T @ self.instruments
        self._check_instruments()

    def fit(self, noise: float, persistence: float) -> MomentFit:
        """Solve by Newton's method from `persistence`; the residual is linear in the other coefficients."""
        sample, forecast_at, slopes = self.sample, np.inf, np.zeros(1 + len(self.covariates))
        for _ in range(NEWTON_STEPS):
            if abs(persistence - forecast_at) > FORECASTS_HOLD:
                forecast_at, forecasts = persistence, expected_scores(self.scores, persistence, noise)
                peers, hindsight = (lagged(sample.followee_mean(values)) for values in forecasts)
                inputs = np.array([peers, *self.covariates])
            here, nudged = (
                forward_deviations(self.scores, inputs, hindsight, sample.is_change, value, noise)
                for value in (persistence, persistence + NUDGE)
            )
            own = (here - nudged) @ np.append(1, -slopes) / NUDGE
            columns = np.column_stack([here[:, 0] + persistence * own, own, here[:, 1:]])
            total = self.instruments.T @ columns
            used = self._combination(total[:, 1])
            response = invert(used @ total[:, 1:]) @ used
            estimates = response @ total[:, 0]
            step, slopes = estimates[0] - persistence, estimates[1:]
            persistence += np.clip(step, -LONGEST_STEP, LONGEST_STEP)
            persistence = float(np.clip(persistence, *PERSISTENCE_RANGE))
            if abs(step) < TOLERANCE:
                break

        moments, weights = moments_by_agent(sample.start, self.instruments, columns), np.append(1, -estimates)
        errors = moments @ weights
        # The overidentifying condition's influence function allows for the fitted coefficients.
        influence_function = errors[:, OLDER] - errors @ (total[OLDER, 1:] @ response)
        squares = influence_function @ influence_function
        is_overidentified = squares > COLLINEAR * (errors[:, LATEST] @ errors[:, LATEST])
        z = influence_function.sum() / np.sqrt(squares) if is_overidentified else 0.0
        variance = np.mean((columns @ weights) ** 2)
        if variance <= COLLINEAR * np.mean(columns[:, 0] ** 2):
            raise NotEstimable("The model fits exactly, so there is no error to estimate.")
        return MomentFit(noise, moments, used, persistence, abs(step) < TOLERANCE, z, noise * variance)

    def _combination(self, covariance_with_own: Array) -> Array:
        """One instrument for each coefficient: the two of the agent's own past merge by least squares."""
        used = np.eye(len(self.products))[LATEST:DIRECTED]
        weights = np.linalg.lstsq(self.products[:2, :2], covariance_with_own[:2], rcond=COLLINEAR)[0]
        used[0, :2] = weights if weights[LATEST] > 0 else (0, 1)
        return used

    def _check_instruments(self) -> None:
        sample = self.sample
        sources = {
            "The instrument for self (the agent's earlier scores)": sample.scores,
            "The instrument for peer (the followees' earlier scores)": sample.scores,
        } | {f"The covariate {name!r}": values for name, values in sample.covariates.items()}
        left = self.products[LATEST:, LATEST:].copy()  # of each instrument, after those before it
        for place, (name, values) in enumerate(sources.items()):
            rounding = NO_VARIATION * np.nanmean(values**2) * len(sample.agent)
            if left[place, place] <= max(rounding, COLLINEAR * self.products.diagonal()[LATEST + place]):
                raise NotEstimable(f"{name} does not vary beyond the effects and the other terms.")
            left -= np.outer(left[place], left[place]) / left[place, place]


def gaps_at_own_mean(values: Array) -> Array:
    known = np.isfinite(values)
    usual = divide(np.where(known, values, 0).sum(axis=1), known.sum(axis=1))
    return np.where(known, values, usual[:, None])


@kernel
def surprises(values: Array) -> tuple[Array, Array]:
    """Departures from the agent's own mean so far, which hold nothing of its usual level or its future.

    Returns the latest departure up to each week and the sum of those before that week, both fading.
    """
    latest, older = np.zeros(values.shape), np.zeros(values.shape)
    for agent in range(len(values)):
        count, mean, last, faded_sum = 0, 0.0, 0.0, 0.0
        for week in range(values.shape[1]):
            older[agent, week] = faded_sum
            last, faded_sum = MEMORY * last, MEMORY * faded_sum
            if not np.isnan(values[agent, week]):
                count += 1
                mean += (values[agent, week] - mean) / count
                last = values[agent, week] - mean
                faded_sum += last
            latest[agent, week] = last
    return latest, older


@kernel
def moments_by_agent(start: Array, instruments: Array, columns: Array) -> Array:
    """Zᵢ'Xᵢ for each agent i, whose rows are `start[i]:start[i + 1]`."""
    moments = np.zeros((len(start) - 1, instruments.shape[1], columns.shape[1]))
    for agent in range(len(start) - 1):
        for instrument in range(instruments.shape[1]):
            for column in range(columns.shape[1]):
                total = 0.0
                for row in range(np.uint64(start[agent]), np.uint64(start[agent + 1])):
                    total += instruments[row, instrument] * columns[row, column]
                moments[agent, instrument, column] = total
    return moments
