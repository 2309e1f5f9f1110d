"""The gap's effect in one window, allowing for noise in the scores.

If ties follow the true score and the recorded one is noisy, earlier scores help to predict ties. The noise
variance is that at which they stop helping, so that shrinking scores further towards their predictions
adds nothing. Only a clear selection effect can show this. Noise never creates an effect, so the test is
always that of the recorded scores.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array
from chirplab.selection.adjusted.guards import Guard
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.swap_model import CLEAR, VERY_CLEAR, SwapFit
from chirplab.selection.fits import Inference, wald

MAX_NOISE, NOISE_STEP = 0.6, 0.02  # shares of the scores' variance
MAX_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class GapEffect:
    """`variance` is that of the recorded scores."""

    sample: SwapSample
    variance: float
    standardize: bool

    def estimate(self, reliability: float | None) -> tuple[Inference, dict[int, str], Guard]:
        """Return each term's inference, the terms' faults, and what was done."""
        if reliability is not None:
            fit = self._fit(1 - reliability)[0]
            note = f"The estimate allows for the given reliability of {reliability:.2f}."
            return (
                self._inference(fit, 1 - reliability),
                fit.faults,
                Guard("noise", reliability < 1, reliability, note),
            )
        plain, gaps = self._fit(0.0)
        inference = self._inference(plain, 0.0)
        share, error = self._further_noise(0.0, gaps, plain) if plain.z(0) >= VERY_CLEAR else (0.0, 0.0)
        if not error:
            note = "The ties cannot show how noisy scores are. Noise would hide selection, not feign it."
            return inference, plain.faults, Guard("noise", False, None, note)
        if share < CLEAR * error:
            # At worst the effect shrinks as reliability², or as reliability to the 3/2 if standardised.
            power = 2 - self.standardize / 2
            growth = (1 - np.clip(share, -MAX_NOISE, MAX_NOISE)) ** -power
            widened = self._inference(plain, 0.0, power * min(error, MAX_NOISE))
            _stretch(inference, growth * widened.ci_low[0], growth * widened.ci_high[0], True)
            note = "No noise is evident in the scores. The interval's far end allows for hidden noise."
            return inference, plain.faults, Guard("noise", False, None, note)
        return self._corrected(plain, share, error)

    def _corrected(
        self, plain: SwapFit, share: float, error: float
    ) -> tuple[Inference, dict[int, str], Guard]:
        doubtful, more, share = share < VERY_CLEAR * error, share, 0.0
        for _ in range(MAX_ROUNDS):
            share = float(np.clip(share + more, NOISE_STEP, MAX_NOISE))
            fit, gaps = self._fit(share)
            more, error = self._further_noise(share, gaps, fit)
            if abs(np.clip(share + more, NOISE_STEP, MAX_NOISE) - share) < NOISE_STEP / 2:
                break
        uncorrected = self._inference(plain, 0.0)
        growth = abs(self._inference(fit, share).estimate[0] / uncorrected.estimate[0])
        inference = self._inference(fit, share, abs(np.log(growth)) / share * error)
        _stretch(uncorrected, inference.ci_low[0], inference.ci_high[0], doubtful)
        inference.ci_low[0], inference.ci_high[0] = uncorrected.ci_low[0], uncorrected.ci_high[0]
        inference.p_value[0] = uncorrected.p_value[0]
        note = (
            f"Earlier scores help to predict ties, as they would at a reliability of {1 - share:.2f}. "
            f"Allowing for that noise multiplied the estimate by {growth:.2f}."
        )
        return inference, fit.faults, Guard("noise", True, 1 - share, note)

    def _fit(self, share: float) -> tuple[SwapFit, Array]:
        gaps = self.sample.gap_contrast(share * self.variance)
        return self.sample.fit(gaps), gaps

    def _further_noise(self, share: float, gaps: Array, fit: SwapFit) -> tuple[float, float]:
        """The further share of noise, by one Gauss-Newton step, and its error; zeros if unknown."""
        shrunk = self.sample.gap_contrast(share * self.variance, NOISE_STEP * self.variance)
        joint = self.sample.fit(gaps, (shrunk - gaps) / NOISE_STEP, start=np.insert(fit.coefficients, 1, 0))
        if joint.faults.keys() & {0, 1}:
            return 0.0, 0.0
        slope = fit.coefficients[0]
        return joint.coefficients[1] / slope, joint.errors[1] / abs(slope)

    def _inference(self, fit: SwapFit, share: float, relative_error: float = 0.0) -> Inference:
        estimates, errors = fit.coefficients.copy(), fit.errors.copy()
        errors[0] = np.hypot(errors[0], relative_error * estimates[0])
        unit = np.sqrt(self.variance * (1 - share)) if self.standardize else 1.0
        estimates[0], errors[0] = unit * estimates[0], unit * errors[0]
        return wald(estimates, errors, fit.degrees_of_freedom)


def _stretch(plain: Inference, low: float, high: float, keep_near_end: bool) -> None:
    """Move the ends of the gap's plain interval away from zero, as far as the corrected `low` and `high`."""
    negative = plain.estimate[0] < 0
    outermost = min if negative else max
    if negative or not keep_near_end:
        plain.ci_low[0] = outermost(plain.ci_low[0], low)
    if not negative or not keep_near_end:
        plain.ci_high[0] = outermost(plain.ci_high[0], high)
