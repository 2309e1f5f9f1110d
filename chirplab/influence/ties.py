"""Sums over each agent's followees, for all weeks at once.

Arrays in this package have one row for each agent and one column for each week.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.weekly import WeeklyNetwork


@dataclass(frozen=True, eq=False)
class Ties:
    """Spell s is in force in the columns `first[s] <= t < end[s]`."""

    follower: Array
    followee: Array
    first: Array
    end: Array

    @classmethod
    def between(cls, network: WeeklyNetwork, first_week: int, last_week: int) -> "Ties":
        """The ties of these weeks, with `first_week` as column 0."""
        first = np.maximum(network.first_week, first_week) - first_week
        end = np.minimum(network.end_week, last_week + 1) - first_week
        return cls(network.follower, network.followee, first, end).where(first < end)

    def where(self, keep: Array) -> "Ties":
        return Ties(self.follower[keep], self.followee[keep], self.first[keep], self.end[keep])

    def followee_sum(self, values: Array) -> Array:
        return _sum_over(self.follower, self.followee, self.first, self.end, _as_floats(values))

    def follower_sum(self, values: Array) -> Array:
        return _sum_over(self.followee, self.follower, self.first, self.end, _as_floats(values))

    def followee_mean(self, values: Array) -> Array:
        """The mean over followees who have a value; NaN where there is none."""
        known = np.isfinite(values)
        return divide(self.followee_sum(np.where(known, values, 0)), self.followee_sum(known), np.nan)


def divide(total: Array, count: Array, otherwise: float = 0.0) -> Array:
    return np.divide(total, count, out=np.full(total.shape, otherwise), where=count > 0)


def _as_floats(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float64)


@kernel
def _sum_over(agent: Array, other: Array, first: Array, end: Array, values: Array) -> Array:
    total = np.zeros(values.shape)
    for spell in range(len(agent)):
        # Unsigned indices spare the check for negative ones, which lets the loop vectorise.
        for week in range(np.uint64(first[spell]), np.uint64(end[spell])):
            total[np.uint64(agent[spell]), week] += values[np.uint64(other[spell]), week]
    return total
