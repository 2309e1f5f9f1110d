"""The size of effect that is detected on four platforms in five."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtri

from chirplab.core.verdicts import LEVEL
from chirplab.sensitivity.estimators import Fit, sign_found

POWER = 0.8
CRITICAL, BEYOND = ndtri(1 - LEVEL / 2), ndtri(POWER)
FIRST_SIZE, PILOT_PLATFORMS, MOST_PILOTS = 0.1, 10, 6
NEAR, LONGEST_STEP = 1.4, 4.0  # as factors


def smallest_detected(
    evidence_at: Callable[[float, int], Sequence[float]], ceiling: float, platforms: int
) -> float:
    """`evidence_at(size, count)` gives the z-statistics of new platforms. The answer may pass `ceiling`.

    A z-statistic is about normal, with a mean in proportion to the effect. So its 20th percentile, which must
    reach 1.96, says by what factor to rescale the effect. Small pilots come near, and two rounds are
    averaged.
    """

    def rescaled(size: float, count: int) -> float:
        low = np.quantile(evidence_at(size, count), 1 - POWER, method="normal_unbiased")
        factor = (CRITICAL + BEYOND) / max(low + BEYOND, (CRITICAL + BEYOND) / LONGEST_STEP)
        return _rounded(size * max(factor, 1 / LONGEST_STEP))

    size = min(FIRST_SIZE, ceiling)
    for _ in range(MOST_PILOTS):
        tried, wanted = size, rescaled(size, PILOT_PLATFORMS)
        if wanted > NEAR * ceiling and tried == ceiling:
            return wanted
        size = min(wanted, ceiling)
        if 1 / NEAR < size / tried < NEAR:
            break
    first = rescaled(size, platforms // 2)
    second = rescaled(min(first, ceiling), platforms // 2)
    # Far from the answer, the proportion holds less well.
    return _rounded(np.sqrt(first * second)) if 1 / NEAR < first / size < NEAR else second


def z_statistic(row: Fit, sign: int) -> float:
    """The evidence for an effect of that sign. It passes 1.96 only where the interval leaves out 0."""
    if row["estimate"] is None or row["p_value"] is None:
        return 0.0
    z = -ndtri(max(row["p_value"], 1e-300) / 2) * np.sign(sign * row["estimate"])
    return float(max(z, CRITICAL) if sign_found(row) == sign else min(z, CRITICAL - 1e-9))


def _rounded(size: float) -> float:
    """So that the last bits of a sum, which differ between machines, cannot steer the search."""
    return float(f"{size:.3g}")
