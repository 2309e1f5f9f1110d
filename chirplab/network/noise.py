"""What is known of the noise in the scores before any model is fitted."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.network.score_list import ScoreList

STATED_ERROR = 0.1  # standard errors rest on assumptions, such as independent posts, and are never exact


@dataclass(frozen=True, eq=False)
class KnownNoise:
    """`pattern` has an entry for each score of a `ScoreList`.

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
        cls, scores: ScoreList, reliability: float | None = None, reliability_error: float | None = None
    ) -> "KnownNoise":
        if not len(scores):
            return cls(np.empty(0), None)
        if scores.n_posts is not None and np.isfinite(scores.n_posts).any():
            pattern, source = _gaps_at_mean(1 / scores.n_posts), "n_posts"
        else:
            pattern, source = _silent_share(scores), None
        variance, std_error = None, 0.0
        if scores.std_error is not None and np.isfinite(scores.std_error).any():
            squared = scores.std_error**2
            scale = np.nanmean(squared) / pattern[np.isfinite(squared)].mean() if source else np.nan
            pattern = _gaps_at_mean(np.where(np.isfinite(squared), squared, scale * pattern))
            variance, source = float(pattern.mean()), "std_error"
            sampling_error = np.nanstd(squared) / np.sqrt(np.isfinite(squared).sum())
            std_error = float(np.hypot(sampling_error, STATED_ERROR * variance))
        known = cls(_with_mean_one(pattern), source, variance, std_error)
        if reliability is None:
            return known
        total = float(scores.score.var())
        return replace(
            known,
            source="reliability",
            variance=(1 - reliability) * total,
            std_error=(reliability_error or 0.0) * total,
            is_complete=reliability_error is None,
        )

    def among(self, chosen: Array) -> "KnownNoise":
        """The same for some of the scores, which may be noisier than the rest."""
        pattern = self.pattern[chosen]
        if self.variance is None or self.source == "reliability" or not len(pattern):
            return replace(self, pattern=_with_mean_one(pattern))
        variance = self.variance * float(pattern.mean())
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


def _silent_share(scores: ScoreList) -> Array:
    """The share of weeks since an agent's first score in which others were scored and it was not."""
    first, wave = scores.start[scores.agent], (scores.week_counts > 0).cumsum()[scores.week]
    return 1 - (np.arange(1, len(scores) + 1) - first) / (1 + wave - wave[first])


def _gaps_at_mean(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nanmean(values))


def _with_mean_one(pattern: Array) -> Array:
    total = pattern.sum()
    return pattern * (len(pattern) / total) if total else pattern + 1
