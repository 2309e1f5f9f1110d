"""How far apart the values of nodes lie."""

import math

import numpy as np

from chirplab.core.kernels import Array


def sum_of_absdiffs(values: Array) -> float:
    """Σ |xᵢ − xⱼ| over pairs i < j. The step after the k lowest values lies between k (n − k) pairs."""
    below = np.arange(1.0, len(values))
    return float((np.diff(np.sort(values)) * below * (len(values) - below)).sum())


def gini(degrees: Array) -> float:
    """Σᵢ Σⱼ |xᵢ − xⱼ| / (2 n² x̄); NaN if all are 0."""
    total = int(degrees.sum())
    return sum_of_absdiffs(degrees) / (len(degrees) * total) if total else math.nan
