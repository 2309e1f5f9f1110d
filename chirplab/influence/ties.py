"""Sums over each agent's followees, for all weeks at once.

Arrays in this package have one row for each agent and one column for each week.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.weekly import WeeklyNetwork


@dataclass(frozen=True, eq=False)
class Ties:
    """Spell s is in force in the columns `first[s] <= t < end[s]`. Sums take finite values only."""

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
        kept = np.flatnonzero(keep)
        return Ties(self.follower[kept], self.followee[kept], self.first[kept], self.end[kept])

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
        row, other_row = np.uint64(agent[spell]), np.uint64(other[spell])
        first_week, end_week = np.uint64(first[spell]), np.uint64(end[spell])
        # A masked loop over every week vectorises, and beats one over the spell's own weeks.
        for week in range(np.uint64(values.shape[1])):
            total[row, week] += values[other_row, week] * ((first_week <= week) & (week < end_week))
    return total
