"""Agent and week effects, solved exactly for an unbalanced panel."""

import numpy as np

from chirplab.core.kernels import Array
from chirplab.influence.ties import divide

# Week effects are fixed only up to a constant. A ridge this small picks one solution and changes no other.
RIDGE = 1e-12


def week_effects(values: Array, present: Array) -> Array:
    """The week effects of a regression on agent and week dummies.

    `values` is variables × agents × weeks, and 0 wherever `present` is false.
    """
    rows = present.astype(float)
    share = divide(rows, rows.sum(axis=1, keepdims=True))
    normal = np.diag(rows.sum(axis=0) + RIDGE * (len(rows) + 1)) - share.T @ rows
    return np.linalg.solve(normal, (values.sum(axis=1) - values.sum(axis=2) @ share).T).T


def absorb(values: Array, present: Array) -> None:
    """Replace each variable, in place, with its residual from agent and week effects."""
    for variable, effects in zip(values, week_effects(values, present), strict=True):
        variable -= effects * present
        variable -= divide(variable.sum(axis=1), present.sum(axis=1))[:, None]
        variable *= present
