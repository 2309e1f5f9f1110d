"""How much noise the scores may hold beyond what is known.

Noise differs from a true score's fast part only in that nothing of it is left a week later, and thin data
hardly show that. So the `ScoreModel` is fitted along a range of shares of unexplained noise, and estimators
reject a value of their effect only if it fails at every share that the scores leave possible.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array
from chirplab.network.noise import KnownNoise
from chirplab.network.score_likelihood import HIGHEST, UNEXPLAINED, ScoreFit, ScoreLikelihood
from chirplab.network.score_model import ScoreModel

CRITICAL = 3.84  # χ² at the 5% level

# Shares are handled as odds, unexplained noise over true shock, in which effects are nearly linear and the
# deviance nearly quadratic.
FIRST_STEPS, LONGEST_STEP = (0.02, 0.3), 0.5  # in log(1 + odds)
POINTS_BETWEEN = 40

NOISE_PENALTY = 1.0
USUAL_CEILING, HEADROOM = 0.5, 0.25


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


def fit_noise_profile(scores: Array, known: KnownNoise, counted: Array | None = None) -> NoiseProfile:
    """Fit agents × weeks of scores, from which any week effects have been removed."""
    likelihood = ScoreLikelihood(scores, known, counted)
    if known.is_complete:
        fit = likelihood.fit(likelihood.fit(likelihood.start, slow=False).parameters)
        return NoiseProfile([fit], np.zeros(1), np.zeros(1), np.zeros(1), 0, False)

    fits = _walk(likelihood)
    shares = np.array([fit.parameters[UNEXPLAINED] for fit in fits])
    fitted = shares / (1 - shares)
    odds = np.unique(np.linspace(fitted[:-1], fitted[1:], POINTS_BETWEEN + 1))
    deviance = _curve(odds, fitted, np.array([fit.deviance for fit in fits]))
    deviance = (deviance - deviance.min()) / min(fits, key=lambda fit: fit.deviance).dispersion

    penalised = deviance + NOISE_PENALTY * odds
    best = odds[np.argmin(np.where(deviance < CRITICAL, penalised, np.inf))]
    ceiling = best + HEADROOM * (1 + best)
    if known.variance is None:
        ceiling = max(ceiling, (1 - fits[0].model.noise_share) / (1 - USUAL_CEILING) - 1)
    allowed = odds <= ceiling
    deviance -= deviance[allowed].min()
    possible = allowed & (deviance < CRITICAL)
    is_capped, odds = bool(possible[allowed][-1]), odds[possible]
    span = slice(np.searchsorted(fitted, odds[0], "right") - 1, np.searchsorted(fitted, odds[-1]) + 1)
    place = int(np.searchsorted(odds, best))
    return NoiseProfile(fits[span], fitted[span], odds, deviance[possible], place, is_capped)


def _walk(likelihood: ScoreLikelihood) -> list[ScoreFit]:
    """Fit ever more and ever less unexplained noise, until the scores rule out going further.

    The walk starts from the best model without a slow part. From no noise, it could take a lasting fast part
    for the slow one, and the noise for the fast one.
    """
    simple = likelihood.fit(likelihood.start, slow=False, find_unexplained=True)
    first_step = np.clip(1.5 * simple.share_error / (1 - simple.parameters[UNEXPLAINED]), *FIRST_STEPS)
    fits = [likelihood.fit(simple.parameters)]
    for direction, end in ((-1, 0.0), (1, HIGHEST[UNEXPLAINED])):
        step, walked = first_step, 0
        while (here := (last := fits[-1 if direction > 0 else 0]).parameters[UNEXPLAINED]) != end:
            least = min(fits, key=lambda fit: fit.deviance)
            if walked and len(fits) > 2 and last.deviance > least.deviance + CRITICAL * least.dispersion:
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
