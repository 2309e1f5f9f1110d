"""How much noise the scores may hold beyond what is known.

Noise differs from a true score's fast part only in that nothing of it is left a week later, and thin data
hardly show that. So the `ScoreModel` is fitted along a range of shares of unexplained noise, and estimators
reject a value of their effect only if it fails at every share that the scores leave possible.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array
from chirplab.network.noise import KnownNoise
from chirplab.network.score_likelihood import HIGHEST, SLOW_SHOCK, UNEXPLAINED, ScoreFit, ScoreLikelihood
from chirplab.network.score_list import ScoreList
from chirplab.network.score_model import ScoreModel

CRITICAL = 3.84  # χ² at the 5% level

# Shares are handled as odds, unexplained noise over true shock, in which effects are nearly linear and the
# deviance nearly quadratic.
FIRST_STEPS, LONGEST_STEP = (0.02, 0.3), 0.5  # in log(1 + odds)
POINTS_BETWEEN = 40

# Thin data fit any amount, and effects grow without limit with it. So the estimate takes unexplained noise
# only if that cuts the deviance by NOISE_PENALTY + ODDS_PENALTY·odds². Intervals allow HEADROOM more in
# 1 + odds and, unless the noise was measured, a noise share of at least USUAL_CEILING in all.
NOISE_PENALTY, ODDS_PENALTY = 1.0, 0.1
USUAL_CEILING, HEADROOM = 0.5, 0.25

# A fast part that is less lasting than ONE_PEAK hides no slow one. Above SLOW_ENOUGH it more likely is one.
ONE_PEAK, SLOW_ENOUGH, SOME_DRIFT = 0.4, 0.85, 0.1


@dataclass(frozen=True, eq=False)
class NoiseProfile:
    """`odds` are the amounts of unexplained noise still possible, and `deviance` is each one's χ².

    `fits` lie at `fitted_odds`, which span them. `best` is the place in `odds` of the estimate. `is_capped`
    says that a ceiling, not the data, ended them.
    """

    fits: list[ScoreFit]
    fitted_odds: Array
    odds: Array
    deviance: Array
    best: int
    is_capped: bool

    def along(self, values: Array | list) -> Array:
        """Interpolate to `odds` what was computed for each of `fits`, which is the first axis."""
        return np.apply_along_axis(lambda column: np.interp(self.odds, self.fitted_odds, column), 0, values)

    @property
    def model(self) -> ScoreModel:
        """The estimated model."""
        return ScoreModel(*self.along([fit.model for fit in self.fits])[self.best].tolist())


def fit_noise_profile(
    scores: ScoreList,
    values: Array,
    known: KnownNoise,
    counted: Array | None = None,
    *,
    shared_shocks: bool = False,
) -> NoiseProfile:
    """Fit `values`, which are the `scores` with any week effects removed.

    Shocks that groups of agents share make the amount of noise less certain than so many agents suggest. If
    the values may still hold such `shared_shocks`, the possible amounts allow for that.
    """
    likelihood = ScoreLikelihood(scores, values, known, counted)
    if known.is_complete:
        fit = _first_fit(likelihood, False)
        return NoiseProfile([fit], np.zeros(1), np.zeros(1), np.zeros(1), 0, False)

    first = _first_fit(likelihood, True)
    by_week = likelihood.dispersion_by_week(first) if shared_shocks else 1.0
    fits = _walk(likelihood, first, by_week)
    shares = np.array([fit.parameters[UNEXPLAINED] for fit in fits])
    fitted = shares / (1 - shares)
    odds = np.unique(np.linspace(fitted[:-1], fitted[1:], POINTS_BETWEEN + 1))
    deviance = _curve(odds, fitted, np.array([fit.deviance for fit in fits]))
    dispersion = min(fits, key=lambda fit: fit.deviance).dispersion
    deviance = (deviance - deviance.min()) / dispersion

    penalised = deviance + NOISE_PENALTY * (odds > 0) + ODDS_PENALTY * odds**2
    best = odds[np.argmin(np.where(deviance < CRITICAL, penalised, np.inf))]
    ceiling = best + HEADROOM * (1 + best)
    if known.variance is None:
        ceiling = max(ceiling, (1 - fits[0].model.noise_share) / (1 - USUAL_CEILING) - 1)
    allowed = odds <= ceiling
    deviance = (deviance - deviance[allowed].min()) / max(by_week / dispersion, 1)
    possible = allowed & (deviance < CRITICAL)
    is_capped, odds = bool(possible[allowed][-1]), odds[possible]
    span = slice(np.searchsorted(fitted, odds[0], "right") - 1, np.searchsorted(fitted, odds[-1]) + 1)
    place = int(np.searchsorted(odds, best))
    return NoiseProfile(fits[span], fitted[span], odds, deviance[possible], place, is_capped)


def _first_fit(likelihood: ScoreLikelihood, find_unexplained: bool) -> ScoreFit:
    """The likelihood may have two peaks: a lasting fast part with noise, or a fleeting one with drift."""
    simple = likelihood.fit(likelihood.start, slow=False, find_unexplained=find_unexplained)
    from_simple = likelihood.fit(simple.parameters)
    if simple.model.persistence < ONE_PEAK:
        return from_simple
    start = likelihood.start.copy()
    start[SLOW_SHOCK] = SOME_DRIFT
    from_slow = likelihood.fit(start)
    allowance = CRITICAL if from_simple.model.persistence > SLOW_ENOUGH else -NOISE_PENALTY
    return from_slow if from_slow.deviance < from_simple.deviance + allowance else from_simple


def _walk(likelihood: ScoreLikelihood, first: ScoreFit, least_dispersion: float) -> list[ScoreFit]:
    """Fit ever more and ever less unexplained noise, until the scores rule out going further."""
    fits = [first]
    first_step = np.clip(1.5 * first.share_error / (1 - first.parameters[UNEXPLAINED]), *FIRST_STEPS)
    for direction, end in ((-1, 0.0), (1, HIGHEST[UNEXPLAINED])):
        step, walked = first_step, 0
        while (here := (last := fits[-1 if direction > 0 else 0]).parameters[UNEXPLAINED]) != end:
            least = min(fits, key=lambda fit: fit.deviance)
            ruled_out = last.deviance > least.deviance + CRITICAL * max(least.dispersion, least_dispersion)
            if walked and len(fits) > 2 and ruled_out:
                break
            share, beyond = (1 - (1 - here) * np.exp(-direction * step * times) for times in (1, 1.3))
            share = end if direction * (beyond - end) > 0 else share
            start = last.parameters + last.tangent * (share - here)
            start[UNEXPLAINED] = share
            fits.insert(len(fits) if direction > 0 else 0, likelihood.fit(start))
            step, walked = min(1.4 * step, LONGEST_STEP), walked + 1
    return fits


def _curve(odds: Array, fitted: Array, deviances: Array) -> Array:
    from scipy.interpolate import CubicSpline

    return CubicSpline(np.log1p(fitted), deviances)(np.log1p(odds))
