"""An observed value against its null draws."""

from collections.abc import Sequence

import numpy as np

from chirplab.core.kernels import Array

# Values that differ only by rounding count as equally far from the mean.
ROUNDING = 1e-11


def null_summary(observed: float | None, draws: Sequence[float] | Array) -> dict[str, float | None]:
    """Return `null_mean`, `null_sd` (ddof=1) and the two-sided `p_value`.

    p = (1 + draws at least as far from the null mean as the observed value) / (1 + draws).
    Draws in which the value is undefined (NaN) are left out; what cannot be given is None.
    """
    values = np.asarray(draws, np.float64)
    values = values[~np.isnan(values)]
    if not len(values):
        return {"null_mean": None, "null_sd": None, "p_value": None}
    mean = float(values.mean())
    p_value = None
    if observed is not None and not np.isnan(observed):
        distance = abs(observed - mean) - ROUNDING * max(abs(observed), np.abs(values).max())
        p_value = (1 + int((np.abs(values - mean) >= distance).sum())) / (1 + len(values))
    return {
        "null_mean": mean,
        "null_sd": float(values.std(ddof=1)) if len(values) > 1 else None,
        "p_value": p_value,
    }
