"""Forward orthogonal deviations (Arellano and Bover 1995) of the Kalman filter's forecast errors.

The agent effect in each error is fitted to that agent's later changes only. The residual then holds no shock
of an earlier week, so earlier scores are valid instruments however short the panel is.
"""

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.influence.adjusted.kalman import forecast_errors


def forward_deviations(
    scores: Array, inputs: Array, hindsight: Array, is_change: Array, persistence: float, noise: float
) -> Array:
    """One row for each change but an agent's last; the residual is `row[0] − coefficients·row[1:]`."""
    errors, units = forecast_errors(scores, inputs, hindsight, is_change, persistence, noise)
    return _less_later_rows(errors, units, is_change.sum(axis=1))


@kernel
def _less_later_rows(errors: Array, units: Array, n_changes: Array) -> Array:
    rows = np.empty((len(errors) - np.count_nonzero(n_changes), errors.shape[1]))
    later = np.empty(errors.shape[1])
    first = agents_before = 0
    for count in n_changes[n_changes > 0]:
        last = first + count - 1
        later_units = units[last] ** 2
        for column in range(len(later)):
            later[column] = units[last] * errors[last, column]
        for row in range(last - 1, first - 1, -1):
            share = units[row] / later_units
            weight = 1 / np.sqrt(1 + units[row] * share)
            for column in range(len(later)):
                rows[row - agents_before, column] = weight * (errors[row, column] - share * later[column])
                later[column] += units[row] * errors[row, column]
            later_units += units[row] ** 2
        first, agents_before = last + 1, agents_before + 1
    return rows
