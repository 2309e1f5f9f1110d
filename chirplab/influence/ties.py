"""Weighted sums over each agent's followees, for all weeks at once.

Arrays in this package have one row for each agent and one column for each week.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array, kernel, prefetch
from chirplab.network.spells import NEVER
from chirplab.network.weekly import WeeklyNetwork

AHEAD = 16  # rows
FETCHED_COLUMNS, A_CACHE_LINE = 64, 8  # the processor itself reads ahead in a longer row
LONGEST_MASKED = 64  # weeks


@dataclass(frozen=True, eq=False)
class Ties:
    """Spell s is in force in the columns `first[s] <= t < end[s]`. Sums take finite values only."""

    follower: Array
    followee: Array
    first: Array
    end: Array
    weight: Array | None

    @classmethod
    def in_weeks(cls, network: WeeklyNetwork, weeks: Array) -> "Ties":
        """The ties of these weeks, which are in order and become the columns."""
        spells, column = (
            network.weighted or network,
            weeks.searchsorted(np.arange(NEVER + 1)).astype(np.int16),
        )
        first, end = column[spells.first_week], column[spells.end_week]
        weight = network.weighted.weight if network.weighted else None
        return cls(spells.follower, spells.followee, first, end, weight).where(first < end)

    def where(self, keep: Array) -> "Ties":
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        weight = None if self.weight is None else self.weight[kept]
        return Ties(self.follower[kept], self.followee[kept], self.first[kept], self.end[kept], weight)

    def followee_sum(self, values: Array) -> Array:
        values, total = _as_floats(values), np.zeros(values.shape)
        _sum_over(self.follower, self.followee, *self._spells, values, total, self.followee, values)
        return total

    def follower_sum(self, values: Array) -> Array:
        values, total = _as_floats(values), np.zeros(values.shape)
        _sum_over(self.followee, self.follower, *self._spells, values, total, self.followee, total)
        return total

    def followee_mean(self, values: Array) -> Array:
        """The weighted mean over followees who have a value; NaN where there is none."""
        known = np.isfinite(values)
        total = self.followee_sum(np.where(known, values, 0))
        with np.errstate(invalid="ignore"):
            return np.divide(total, self.followee_sum(known), out=total)

    @property
    def _spells(self) -> tuple[Array, Array, Array]:
        return self.first, self.end, np.empty(0) if self.weight is None else self.weight

    def mutual_share(self) -> float:
        """The share of spells whose pair is also tied the other way at some time."""
        follower, followee = self.follower.astype(np.int64), self.followee.astype(np.int64)
        pairs, turned = follower << 32 | followee, np.sort(followee << 32 | follower)
        return float(np.mean(pairs.take(pairs.searchsorted(turned), mode="clip") == turned))


def divide(total: Array, count: Array, otherwise: float = 0.0) -> Array:
    return np.divide(total, count, out=np.full(total.shape, otherwise), where=count > 0)


def reciprocal(count: Array) -> Array:
    """Replace each count but 0 with one over it."""
    return np.divide(1, count, out=count, where=count > 0)


def _as_floats(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float64)


@kernel
def fetch_row(values: Array, rows: Array, place: int) -> None:
    """Start fetching the row that a loop over `rows`, now at `place`, will soon need."""
    first = rows[min(place + AHEAD, len(rows) - 1)] * values.shape[1]
    for column in range(0, min(values.shape[1], FETCHED_COLUMNS) + A_CACHE_LINE - 1, A_CACHE_LINE):
        prefetch(values, first + column)


@kernel
def _sum_over(
    agent: Array,
    other: Array,
    first: Array,
    end: Array,
    weights: Array,
    values: Array,
    total: Array,
    scattered_rows: Array,
    scattered: Array,
) -> None:
    """Of `values` and `total`, `scattered` is the one whose rows come in no order. `weights` may be empty."""
    n_weeks = np.uint64(values.shape[1])
    for spell in range(len(agent)):
        fetch_row(scattered, scattered_rows, spell)
        row, other_row = np.uint64(agent[spell]), np.uint64(other[spell])
        first_week, end_week = np.uint64(first[spell]), np.uint64(end[spell])
        weight = weights[spell] if len(weights) else 1.0
        # In a short row, a masked loop over every week beats one whose length changes with each spell.
        start, stop = (np.uint64(0), n_weeks) if n_weeks <= LONGEST_MASKED else (first_week, end_week)
        for week in range(start, stop):
            in_force = week - first_week < end_week - first_week  # unsigned, so false before the first week
            total[row, week] += values[other_row, week] * (weight if in_force else 0.0)
