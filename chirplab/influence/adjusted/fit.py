"""The adjusted estimator of influence, for one window.

    X(i,t) = level(i) + slow(i,t) + fast(i,t)
    fast(i,t) − fast(i,t−1) = self·fast(i,t−1) + peer·P(i,t−1) + community × week effect + shock

X is the true score and P its mean over the agent's followees. Without the slow part, which is a drift of the
agent's own, this is the published equation. X is seen with noise, and only in the weeks when the agent was
scored. The estimator is the method of moments on forward orthogonal deviations (Arellano and Bover 1995),
applied to a Kalman filter's forecast errors. Its steps are:

1. `sample` picks the changes between really scored weeks.
2. A first estimate, with no slow part and no unexplained noise, takes the inputs' part out of the scores.
3. `network.noise_profile` fits self, the slow part and the noise to the rest, by quasi-likelihood.
4. `shocks` tests for shocks that neighbours share, and so chooses the instrument for peer.
5. `forward_deviations` removes the agent's level from the forecast errors, using later weeks only, and
   `moments` makes these residuals uncorrelated with the instruments, for each possible amount of noise.
6. `intervals` gives the Anderson-Rubin intervals over all those amounts.
"""

from typing import Any

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.core.windows import Window
from chirplab.influence.adjusted.equation import Equation, Filters, weighted_sum
from chirplab.influence.adjusted.intervals import ProfiledCoefficient
from chirplab.influence.adjusted.moments import MomentConditions
from chirplab.influence.adjusted.sample import InfluenceData, WindowChanges
from chirplab.influence.adjusted.shocks import Diagnostics
from chirplab.influence.inference import Coefficient, WindowFit, critical_t
from chirplab.network.noise_profile import NoiseProfile, fit_noise_profile
from chirplab.network.score_likelihood import ScoreLikelihood

OVERID_LEVEL = 0.001
MOST_NOISE = 0.98
ALL_NOISE = (
    "The measured or stated noise is as large as all of the scores' weekly movement, so no true movement is "
    "left to follow. More text for each score, or a longer period, would help."
)
SHARED_SHOCKS = {
    "directed": "Neighbours share shocks, so only an effect in the direction of the ties is counted.",
    "timed": "Neighbours share shocks and ties are mutual, so only timing tells influence from them, and its "
    "size is approximate.",
}


def fit_adjusted(data: InfluenceData, window: Window, standardize: bool) -> WindowFit:
    sample = WindowChanges(data, *window)
    equation = Equation(sample, sample.community)
    equation.push(pushed := _first_estimate(equation))
    profile = fit_noise_profile(sample.scores, equation.unexplained, sample.noise, sample.is_described)
    if profile.model.noise_share > MOST_NOISE:
        raise NotEstimable(ALL_NOISE)
    filters = Filters(sample, profile.model)
    columns = [equation.columns(Filters(sample, fit.model)) for fit in profile.fits]
    coefficients = _coefficients(MomentConditions(equation, filters, "followees"), columns, profile)
    diagnostics = Diagnostics.check(equation, pushed, filters, [term.estimate for term in coefficients[1:]])
    instrument = diagnostics.instrument
    if instrument != "followees":
        coefficients = _coefficients(MomentConditions(equation, filters, instrument), columns, profile)

    scales = sample.term_sds / sample.change_sd if standardize else np.ones(len(data.terms))
    rows = dict(zip(data.terms, map(_row, coefficients, scales), strict=True))
    placebo = {
        "placebo_estimate": diagnostics.placebo_estimate and diagnostics.placebo_estimate * scales[1],
        "placebo_p": diagnostics.placebo_p,
    }
    shares = profile.along([fit.model.noise_share for fit in profile.fits])
    note = " ".join(_warnings(sample, profile, diagnostics, shares[-1])) or None
    guards = placebo | {
        "communities": int(sample.community.max()) + 1,
        "same_week_p": diagnostics.same_week_p,
        "directed": instrument == "directed",
        "slow_sd": np.sqrt(profile.model.slow_variance),
        "noise_source": sample.noise.source,
        "noise_share": shares[profile.best],
        "noise_low": shares[0],
        "noise_high": shares[-1],
        "misfit_p": diagnostics.overid_p,
        "note": note,
    }
    for row in rows.values():
        row |= {"n_obs": sample.n_obs, "first_stage_f": rows["peer"]["conditional_f"]}
    rows["peer"] |= placebo | {"note": note}
    return WindowFit(rows, guards, coefficients[1].interval(), sample.shortage())


def _first_estimate(equation: Equation) -> Array:
    """The inputs' part of the scores. Uncertain coefficients are shrunk, lest they add noise of their own."""
    sample = equation.sample
    likelihood = ScoreLikelihood(sample.scores, equation.scores, sample.noise, sample.is_described)
    filters = Filters(sample, likelihood.fit(likelihood.start, slow=False).model)
    inputs = equation.inputs(filters)
    (coefficients,) = MomentConditions(equation, filters, "followees").solve(
        equation.columns(filters, inputs)
    )
    slopes = [term.estimate * term.statistic(0) / (1 + term.statistic(0)) for term in coefficients]
    slopes[0] = np.clip(slopes[0], -1, 1) if coefficients[0].is_bounded(4) else 0
    return weighted_sum(slopes, inputs)


def _coefficients(
    conditions: MomentConditions, columns: list[Array], profile: NoiseProfile
) -> list[ProfiledCoefficient]:
    """Self, peer and the covariates' coefficients, from the `columns` under each of the profile's fits."""
    equation, fits = conditions.equation, profile.fits
    n_agents = equation.sample.n_agents
    own = [
        [Coefficient(*np.array([fit.model.persistence - 1, fit.persistence_error**2, 0, 0]))] for fit in fits
    ]
    terms = [ProfiledCoefficient.from_fits(own, [0.0] * len(fits), profile, n_agents)]
    solved = list(map(conditions.solve, columns))
    for term in range(1 + len(equation.covariates)):
        # Noise shrinks only peer, whose input is itself a score.
        errors = [np.hypot(fit.persistence_error, fit.signal_error if term == 0 else 0) for fit in fits]
        fitted = [[coefficients[term] for coefficients in sets] for sets in solved]
        terms.append(ProfiledCoefficient.from_fits(fitted, errors, profile, n_agents))
    return terms


def _row(coefficient: ProfiledCoefficient, scale: float) -> dict[str, Any]:
    best, n_agents = coefficient.at_best, coefficient.n_agents
    low, high = (end * scale for end in coefficient.interval())
    bounded = np.isfinite(high - low)
    return {
        "estimate": coefficient.estimate * scale,
        "std_error": (high - low) / 2 / critical_t(n_agents) if bounded else np.sqrt(best.variance) * scale,
        "ci_low": low,
        "ci_high": high,
        "p_value": coefficient.p_value(),
        "n_agents": n_agents,
        "conditional_f": 1 / (best.weakness - 1 / n_agents) if best.weakness else None,
        "ar_low": low,
        "ar_high": high,
        "ar_shape": "whole line" if np.isinf([low, high]).all() else "interval",
    }


def _warnings(
    sample: WindowChanges, profile: NoiseProfile, diagnostics: Diagnostics, highest_share: float
) -> list[str]:
    warnings = []
    if sample.is_in_waves:
        warnings.append("Scores come in waves, so effects are from one wave to the next.")
    if diagnostics.instrument in SHARED_SHOCKS:
        warnings.append(SHARED_SHOCKS[diagnostics.instrument])
    if profile.is_capped:
        warnings.append(
            f"The interval assumes that noise is at most {highest_share:.0%} of a week's random movement; "
            "more would hide a larger effect."
        )
    if diagnostics.overid_p < OVERID_LEVEL:
        warnings.append(
            "Scores do not quite follow the model of their movement, so the sizes are approximate."
        )
    return warnings
