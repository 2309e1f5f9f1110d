"""One window's association, and its adjusted selection."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.selection.adjusted.intervals import Scale, inference, interval
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.swap_model import SwapFit, SwapLogit
from chirplab.selection.adjusted.timing import timing
from chirplab.selection.adjusted.true_scores import TrueScores
from chirplab.selection.fits import WindowFit

MIN_TIES = 20
MODEL_ERROR = 0.04  # relative; what the model of the scores, being approximate, was seen to add
UNLIMITED = 1e4  # as a factor
NEVER_CHANGE = (
    "No agent's score changes before these ties, so their timing says nothing. The association can be "
    "given, but its cause cannot be told: that needs scores that change, over at least three waves."
)
NO_HISTORY = (
    "Too few ties follow a change in their agents' scores. Telling selection from lasting similarity "
    "needs at least three waves, so that two scores come before a tie."
)
FEW_WAVES = "With under four waves, shocks or drift that neighbours share are not fully allowed for."
ALL_NOISE = "The changes in the scores may be nearly all noise. Scores from more text would help."
MORE_TIES = "More ties, or scores in more weeks, would help."
MAY_BE_NOISE = (
    "The changes in the scores may be nearly all noise, so the interval reaches as far as the association. "
    "Scores from more text, with their std_error, would narrow it."
)


@dataclass(frozen=True, eq=False)
class WindowEstimator:
    """Instruments come from `unaided`, the model of the scores without any stated reliability.

    So stating one changes no test. `true` is the model with it.
    """

    sample: SwapSample
    unaided: TrueScores
    true: TrueScores
    terms: list[str]
    standardize: bool

    def association(self) -> WindowFit:
        fit = self._association
        return self._window_fit(
            fit, fit.coefficients[0], interval(fit, self._association_scale()), self.sample.swaps.n_ties
        )

    def adjusted(self) -> WindowFit:
        sample, true = self.sample, self.true
        if not true.scores.ever_change:
            raise NotEstimable(NEVER_CHANGE)
        gap = self._gap  # now, while the logit and the instrument take no memory
        # Lasting similarity makes some swaps far likelier than others. Without this control it would shrink
        # an effect, or feign one where popularity follows the score.
        logit = SwapLogit(sample, [*sample.controls(), *sample.usual_contrasts(self.unaided.usual_levels())])
        timed = timing(sample, self.unaided, sample.swaps.weight * logit.null_chance)
        n_ties = sample.swaps.n_ties_among(timed.instrument != 0)
        if n_ties < MIN_TIES or timed.sensitivity(true) <= 0:
            raise NotEstimable(NO_HISTORY)
        try:
            fit = logit.solve(gap, timed.instrument, len(self.terms) - 1)
        except NotEstimable as reason:
            raise NotEstimable(f"{reason} {ALL_NOISE if true.changes_may_be_noise else MORE_TIES}") from None
        del logit  # before the association's takes its memory

        weakest = timed.sensitivity(true) / UNLIMITED
        scale = true.scale(
            lambda one: self._unit(one) / max(timed.sensitivity(one), weakest),
            np.hypot(MODEL_ERROR, max(one.signal_error for one in true.profile.fits) if true.profile else 0),
        )
        notes = [FEW_WAVES] if np.count_nonzero(true.scores.listed.week_counts) < 3 else []
        if true.changes_may_be_noise:
            scale, notes = scale.up_to(UNLIMITED), [*notes, MAY_BE_NOISE]
        estimate, ends = self._within_association(fit, scale)
        return replace(self._window_fit(fit, estimate, ends, n_ties), note=" ".join(notes) or None)

    def _within_association(self, fit: SwapFit, scale: Scale) -> tuple[float, Array]:
        """The estimate and its interval, which doubtful noise may carry no further than the association."""
        estimate, ends = fit.coefficients[0], interval(fit, scale)
        try:
            association = interval(self._association, self._association_scale())
        except NotEstimable:
            return estimate, ends
        if estimate * association[0] > 0 and estimate * association[1] > 0:
            estimate = np.clip(estimate, *_span(association, estimate * scale.factors.min(), 0.0))
        return estimate, ends.clip(*_span(association, interval(fit, scale.without_further_noise())))

    @cached_property
    def _gap(self) -> Array:
        return self.true.gap_contrast(self.sample)

    @cached_property
    def _association(self) -> SwapFit:
        instrument = self._gap if self.unaided is self.true else self.unaided.gap_contrast(self.sample)
        return SwapLogit(self.sample, self.sample.controls()).solve(
            self._gap, instrument, len(self.terms) - 1
        )

    def _association_scale(self) -> Scale:
        """Noise shrinks the association, for each standard deviation, by at most reliability^1.5."""
        true = self.true
        error = 1.5 * true.known.std_error / true.variance
        scale = true.scale(lambda one: self._unit(one) / one.variance**1.5, error)
        return (
            scale.up_to((true.variance / true.level_variance) ** 1.5) if true.changes_may_be_noise else scale
        )

    def _unit(self, true: TrueScores) -> float:
        """The unit of the result, in standard deviations of the true score."""
        return 1.0 if self.standardize else true.variance**-0.5

    def _window_fit(self, fit: SwapFit, estimate: float, ends: Array, n_ties: int) -> WindowFit:
        unit = self._unit(self.true)
        return WindowFit(self.terms, inference(fit, estimate, ends, unit), fit.faults, n_ties, gap_unit=unit)


def _span(*values: Array | float) -> Array:
    return np.sort(np.hstack(values))[[0, -1]]
