"""Holm's correction. statsmodels has one, but importing it takes longer than a small analysis."""

import numpy as np

from chirplab.core.kernels import Array


def holm(p_values: Array) -> Array:
    """Correct one family of p-values. NaN stays NaN and does not count as a test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return corrected
