"""The gap's interval, which allows for sampling and for doubt about the noise in the scores.

Noise scales the effect and cannot create one. So the p-value is that of the score test, whatever the noise,
and the interval leaves out 0 exactly when that test rejects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from chirplab.core.kernels import Array
from chirplab.network.noise_profile import CRITICAL
from chirplab.selection.adjusted.swap_model import SwapFit
from chirplab.selection.fits import Inference, wald


@dataclass(frozen=True, eq=False)
class Scale:
    """The `factors` by which the true effect may differ from the estimate, each with its χ² `deviance`.

    `relative_error` is a further standard error of their logarithm, whatever the amount of noise.
    """

    factors: Array
    deviance: Array
    relative_error: float

    def up_to(self, factor: float) -> "Scale":
        """With a further factor, against which the scores say nothing."""
        return Scale(np.append(self.factors, factor), np.append(self.deviance, 0.0), self.relative_error)

    def without_further_noise(self) -> "Scale":
        return Scale(self.factors.clip(max=1), self.deviance, self.relative_error)


def interval(fit: SwapFit, scale: Scale) -> Array:
    """The extremes of estimate × factor, as the sources of error share out the critical χ²."""
    size, critical = abs(fit.coefficients[0]), stdtrit(fit.degrees_of_freedom, 0.975)
    outward = inward = critical * fit.errors[0]
    if abs(fit.z) > 1e-3:  # towards 0, the error passes smoothly into the one that the score test implies
        at_zero = critical * size / abs(fit.z)
        inward = at_zero if at_zero >= size else outward / (1 - (at_zero - outward) / size)
    left = np.sqrt(1 - scale.deviance / CRITICAL)[:, None]
    angle = np.linspace(-np.pi / 2, np.pi / 2, 61)
    factor = scale.factors[:, None] * np.exp(np.sqrt(CRITICAL) * scale.relative_error * left * np.sin(angle))
    sampling = left * np.cos(angle)
    ends = (factor * (size - inward * sampling)).min(), (factor * (size + outward * sampling)).max()
    return np.sort(np.copysign(1, fit.coefficients[0]) * np.array(ends))


def inference(fit: SwapFit, estimate: float, ends: Array, unit: float) -> Inference:
    """Every term's numbers. The gap's are per `unit` standard deviations, and its error is its interval's."""
    numbers = wald(fit.coefficients.copy(), fit.errors.copy(), fit.degrees_of_freedom)
    numbers.estimate[0] = estimate * unit
    numbers.ci_low[0], numbers.ci_high[0] = ends * unit
    numbers.std_error[0] = unit * np.ptp(ends) / (2 * stdtrit(fit.degrees_of_freedom, 0.975))
    numbers.p_value[0] = 2 * stdtr(fit.degrees_of_freedom, -abs(fit.z))
    return numbers
