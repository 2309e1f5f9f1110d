"""The adjusted estimator of influence, for one window.

    X(i,t) − X(i,t−1) = self·X(i,t−1) + peer·P(i,t−1) + agent effect + community × week effect + shock

X is the true score and P its mean over the agent's followees. X is seen with noise, and only in the weeks
when the agent was scored. The estimator is the method of moments on forward orthogonal deviations (Arellano
and Bover 1995), applied to a Kalman filter's forecast errors. Its steps are:

1. `sample` picks the changes between really scored weeks.
2. `kalman` forecasts each score from the agent's earlier ones, across silent weeks and through noise.
3. `forward_deviations` removes the agent effect from the forecast errors, using later weeks only.
4. `moments` makes these residuals uncorrelated with instruments from earlier weeks.
5. `noise` repeats that along the possible amounts of noise, for Anderson-Rubin intervals.
6. `shocks` tests for shocks that neighbours share, and if there are any, changes the instrument.
"""

from typing import Any

import numpy as np

from chirplab.influence.adjusted.moments import MomentConditions
from chirplab.influence.adjusted.noise import NoiseProfile, fit_over_shares
from chirplab.influence.adjusted.sample import InfluenceData, WindowChanges
from chirplab.influence.adjusted.shocks import SharedShocks
from chirplab.influence.inference import LEVEL, Rows, critical_t, p_value

PEER = 1  # its place among the coefficients
LARGE_EFFECT = 0.2  # in score units; "none found" needs an interval that rules this out
OVERID_LEVEL = 0.001
UNBOUNDED = "The data cannot tell: the instruments are too weak to bound this effect."


def fit_adjusted(
    data: InfluenceData, first_week: int, last_week: int, standardize: bool, reliability: float | None
) -> tuple[Rows, dict[str, Any]]:
    """Return the rows, and what the guards found."""
    sample = WindowChanges(data, first_week, last_week)
    noise_variance = None if reliability is None else (1 - reliability) * float(np.nanvar(sample.scores))
    fits = fit_over_shares(MomentConditions(sample), noise_variance)
    profile = NoiseProfile.from_fits(fits, noise_variance, directed=False)
    shocks = SharedShocks.check(sample, profile.estimates, profile.share)
    if directed := shocks.same_week_p < LEVEL:
        profile = NoiseProfile.from_fits(fits, noise_variance, directed=True)

    scales = sample.term_sds / sample.change_sd if standardize else np.ones(len(sample.term_sds))
    rows = {term: _row(profile, place, scales[place]) for place, term in enumerate(data.terms)}
    guards = {
        "communities": int(sample.community.max()) + 1,
        "placebo_estimate": shocks.placebo_estimate and shocks.placebo_estimate * scales[PEER],
        "placebo_p": shocks.placebo_p,
        "same_week_p": shocks.same_week_p,
        "directed": directed,
        "noise_share": profile.share,
        "noise_low": profile.shares[0],
        "noise_high": profile.shares[-1],
        "misfit_p": p_value(profile.least_j_statistic, sample.n_agents - 1),
    }
    warnings = _warnings(profile, directed)
    if guards["misfit_p"] < OVERID_LEVEL:
        model = "the model's one-week memory"
        if reliability is not None:
            model += " at the reliability given"
        warnings.append(f"Scores do not follow {model}, so the sizes are approximate.")
    if not fits[0].converged:
        warnings.append("Scores hardly return to a usual level here, so self is poorly determined.")
    guards["note"] = " ".join(warnings) or None
    for row in rows.values():
        row |= {"n_obs": sample.n_obs, "first_stage_f": rows["peer"]["conditional_f"]}
    verdict, reason = _verdict(*profile.interval(PEER))
    rows["peer"] |= {name: guards[name] for name in ("placebo_estimate", "placebo_p")}
    rows["peer"] |= {"verdict": verdict, "note": " ".join([*reason, *warnings]) or None}
    return rows, guards


def _row(profile: NoiseProfile, term: int, scale: float) -> dict[str, Any]:
    coefficient, zero = profile.coefficients[term], float(term == 0)  # self is persistence − 1
    low, high = ((end - zero) * scale for end in profile.interval(term))
    bounded = np.isfinite(high)
    sandwich = np.sqrt(coefficient.variance[profile.best]) * scale
    return {
        "estimate": (coefficient.estimate[profile.best] - zero) * scale,
        "std_error": (high - low) / 2 / critical_t(profile.n_agents) if bounded else sandwich,
        "ci_low": low,
        "ci_high": high,
        "p_value": profile.p_value(term, zero),
        "n_agents": profile.n_agents,
        "conditional_f": 1 / (coefficient.weakness[profile.best] - 1 / profile.n_agents),
        "ar_low": low,
        "ar_high": high,
        "ar_shape": "interval" if bounded else "whole line",
        "note": None if bounded else UNBOUNDED,
    }


def _verdict(low: float, high: float) -> tuple[str, list[str]]:
    if low > 0 or high < 0:
        return "positive" if low > 0 else "negative", []
    if max(-low, high) < LARGE_EFFECT:
        return "none found", []
    if np.isinf(high):
        return "cannot tell", [UNBOUNDED]
    return "cannot tell", ["The data cannot tell: they fit both no influence and a large one."]


def _warnings(profile: NoiseProfile, directed: bool) -> list[str]:
    warnings = []
    if directed:
        warnings.append(
            "Neighbours share shocks, so only the followees' pull beyond the followers' is counted."
        )
    if profile.is_capped:
        warnings.append(
            f"The interval assumes that scorer noise is at most {profile.shares[-1]:.0%} of a week's random "
            "movement; more noise would hide a larger effect."
        )
    return warnings
