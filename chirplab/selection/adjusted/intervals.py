"""The gap's interval, which allows for sampling and for doubt about the noise in the scores.

Noise scales the effect and cannot create one. So the p-value is that of the score test, whatever the noise,
and the interval leaves out 0 exactly when that test rejects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from chirplab.core.kernels import Array
from chirplab.selection.adjusted.swap_model import SwapFit
from chirplab.selection.fits import Inference, wald


@dataclass(frozen=True)
class Scale:
    """The 95% range of the log of the factor by which the true effect may differ from the estimate."""

    down: float = 0.0
    up: float = 0.0

    @classmethod
    def spanning(cls, factors: list[float], relative_error: float) -> "Scale":
        logs = np.log(factors)
        return cls(
            *(np.hypot(end, 1.96 * relative_error) for end in (logs.min(initial=0), logs.max(initial=0)))
        )


def interval(fit: SwapFit, scale: Scale) -> Array:
    """The extremes of estimate × factor, as the two errors share out their 5% between them."""
    size, critical = abs(fit.coefficients[0]), stdtrit(fit.degrees_of_freedom, 0.975)
    outward = inward = critical * fit.errors[0]
    if abs(fit.z) > 1e-3:  # towards 0, the error passes smoothly into the one that the score test implies
        at_zero = critical * size / abs(fit.z)
        inward = at_zero if at_zero >= size else outward / (1 - (at_zero - outward) / size)
    angle = np.linspace(-np.pi / 2, np.pi / 2, 181)
    factor = np.exp(np.sin(angle) * np.where(angle > 0, scale.up, scale.down))
    ends = (factor * (size - inward * np.cos(angle))).min(), (factor * (size + outward * np.cos(angle))).max()
    return np.sort(np.copysign(1, fit.coefficients[0]) * np.array(ends))


def inference(fit: SwapFit, estimate: float, ends: Array, unit: float) -> Inference:
    """Every term's numbers. The gap's are per `unit` standard deviations, and its error is its interval's."""
    numbers = wald(fit.coefficients.copy(), fit.errors.copy(), fit.degrees_of_freedom)
    numbers.estimate[0] = estimate * unit
    numbers.ci_low[0], numbers.ci_high[0] = ends * unit
    numbers.std_error[0] = unit * np.ptp(ends) / (2 * stdtrit(fit.degrees_of_freedom, 0.975))
    numbers.p_value[0] = 2 * stdtr(fit.degrees_of_freedom, -abs(fit.z))
    return numbers
