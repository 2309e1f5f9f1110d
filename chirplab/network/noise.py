"""What is known of the noise in the scores before any model is fitted."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.network.panel import ScorePanel

STATED_ERROR = 0.1  # standard errors rest on assumptions, such as independent posts, and are never exact


@dataclass(frozen=True, eq=False)
class KnownNoise:
    """Arrays have one row for each agent and one column for each week, from week 0, with NaN in gaps.

    A score's noise variance is taken to rise with its `pattern`: its squared standard error, or else one over
    its number of posts, or else its agent's share of silent weeks, since those who often post nothing seldom
    post much. `variance` is the mean noise variance, if it was stated, and `std_error` is the uncertainty of
    that. Noise that was measured is a floor, as a week's topic may add more; only a bare reliability
    `is_complete`.
    """

    pattern: Array
    source: str | None
    variance: float | None = None
    std_error: float = 0.0
    is_complete: bool = False

    @classmethod
    def of(
        cls, panel: ScorePanel, reliability: float | None = None, reliability_error: float | None = None
    ) -> "KnownNoise":
        scored = np.isfinite(panel.observed.T)
        if not scored.any():
            return cls(np.full(scored.shape, np.nan), None)
        pattern, source = (_silent_share(scored), None)
        if panel.n_posts is not None and np.isfinite(panel.n_posts).any():
            pattern, source = _gaps_at_mean(1 / panel.n_posts.T), "n_posts"
        variance, std_error = None, 0.0
        if panel.std_error is not None and np.isfinite(panel.std_error).any():
            squared = panel.std_error.T**2
            scale = np.nanmean(squared) / pattern[np.isfinite(squared)].mean() if source else np.nan
            pattern = _gaps_at_mean(np.where(np.isfinite(squared), squared, scale * pattern))
            variance, source = float(pattern[scored].mean()), "std_error"
            sampling_error = np.nanstd(squared) / np.sqrt(np.isfinite(squared).sum())
            std_error = float(np.hypot(sampling_error, STATED_ERROR * variance))
        known = cls(_with_mean_one(np.where(scored, pattern, np.nan)), source, variance, std_error)
        if reliability is None:
            return known
        total = float(np.nanvar(panel.observed))
        return replace(
            known,
            source="reliability",
            variance=(1 - reliability) * total,
            std_error=(reliability_error or 0.0) * total,
            is_complete=reliability_error is None,
        )

    def within(self, weeks: Array) -> "KnownNoise":
        """The same for some weeks, whose scores may be noisier than the rest."""
        pattern = self.pattern.take(weeks, axis=1)
        if self.variance is None or self.source == "reliability" or not np.isfinite(pattern).any():
            return replace(self, pattern=_with_mean_one(pattern))
        variance = self.variance * float(np.nanmean(pattern))
        return replace(self, pattern=_with_mean_one(pattern), variance=variance)


def check_reliability(reliability: object, reliability_error: object) -> dict[str, float | None]:
    """Return both settings as plain JSON values."""
    if reliability is not None and not (isinstance(reliability, Real) and 0 < float(reliability) <= 1):
        raise InputError(f"reliability must be above 0 and at most 1, not {reliability!r}.")
    if reliability_error is None:
        return {"reliability": None if reliability is None else float(reliability), "reliability_error": None}
    if reliability is None:
        raise InputError("reliability_error is the standard error of reliability. Give that too.")
    if not (isinstance(reliability_error, Real) and 0 <= float(reliability_error) <= 1):
        raise InputError(f"reliability_error must be from 0 to 1, not {reliability_error!r}.")
    return {"reliability": float(reliability), "reliability_error": float(reliability_error)}


def _silent_share(scored: Array) -> Array:
    """The share of weeks since an agent's first score in which others were scored and it was not."""
    count = scored.cumsum(axis=1)
    return 1 - count / np.maximum(((count > 0) & scored.any(axis=0)).cumsum(axis=1), 1)


def _gaps_at_mean(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nanmean(values))


def _with_mean_one(pattern: Array) -> Array:
    total = np.nansum(pattern)
    return np.ascontiguousarray(pattern * (np.isfinite(pattern).sum() / total) if total else pattern + 1)
