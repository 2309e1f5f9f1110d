"""Rows of follower, followee, first week and end week, made into spells that never overlap."""

from typing import NamedTuple

import numpy as np

from chirplab.core.kernels import Array, bare_kernel, kernel
from chirplab.core.limits import MAX_WEEKS

NEVER = MAX_WEEKS + 1  # the end week of a tie that lasts


class WeightedSpells(NamedTuple):
    """A pair has `weight[s]` in the weeks `first_week[s] <= t < end_week[s]`.

    Spells are ordered by follower, followee and week. Those of one pair may touch, but never overlap.
    """

    follower: Array
    followee: Array
    first_week: Array
    end_week: Array
    weight: Array


def ordered_rows(rows: Array, n_agents: int) -> Array:
    """Order by follower, followee and first week. `rows` is overwritten."""
    ordered = np.empty_like(rows)
    _sort_into(ordered, rows, 2, NEVER)
    _sort_into(rows, ordered, 1, n_agents)
    _sort_into(ordered, rows, 0, n_agents)
    return ordered


@kernel
def _sort_into(target: Array, rows: Array, field: int, n_values: int) -> None:
    """A stable counting sort, several times quicker here than argsort and a gather."""
    free = np.zeros(n_values + 1, np.uint64)
    for row in range(len(rows)):
        free[np.uint32(rows[row, field] + 1)] += np.uint64(1)
    for place in range(n_values):
        free[place + 1] += free[place]
    for row in range(len(rows)):
        value = np.uint32(rows[row, field])
        for column in range(rows.shape[1]):
            target[free[value], column] = rows[row, column]
        free[value] += np.uint64(1)


@kernel
def merged_spells(rows: Array) -> tuple[Array, int]:
    """The four columns of the ordered rows, joined where they meet; and the count of rows that overlapped."""
    merged = np.empty((4, len(rows)), np.int32)
    last, overlaps = -1, 0
    for row in range(len(rows)):
        same_pair = last >= 0 and rows[row, 0] == merged[0, last] and rows[row, 1] == merged[1, last]
        if same_pair and rows[row, 2] <= merged[3, last]:
            overlaps += rows[row, 2] < merged[3, last]
            merged[3, last] = max(merged[3, last], rows[row, 3])
        else:
            last += 1
            for field in range(4):
                merged[field, last] = rows[row, field]
    return merged[:, : last + 1], overlaps


def summed_spells(rows: Array, weight: Array, is_mirrored: Array) -> WeightedSpells:
    """Add up the ordered rows in force. A pair's own and mirrored rows are summed apart; the larger holds."""
    # Allocated by numpy, so that the part never written takes no memory.
    spells, summed = np.empty((4, 2 * len(rows)), np.int32), np.empty(2 * len(rows))
    size = _fill_summed(rows, weight, is_mirrored, spells, summed)
    follower, followee, first_week, end_week = spells[:, :size]
    return WeightedSpells(follower, followee, first_week, end_week, summed[:size])


@bare_kernel
def _fill_summed(rows: Array, weight: Array, is_mirrored: Array, spells: Array, summed: Array) -> int:
    size = oldest = 0
    while oldest < len(rows):
        follower, followee, week = rows[oldest, 0], rows[oldest, 1], rows[oldest, 2]
        stop = oldest
        while stop < len(rows) and rows[stop, 0] == follower and rows[stop, 1] == followee:
            stop += 1
        while oldest < stop:
            # Summed anew at each change, since subtracting would leave rounding errors where a tie has ended.
            own, mirrored, change = 0.0, 0.0, NEVER
            for row in range(oldest, stop):
                if rows[row, 2] > week:
                    change = min(change, rows[row, 2])
                    break
                if rows[row, 3] > week:
                    own += weight[row] * (not is_mirrored[row])
                    mirrored += weight[row] * is_mirrored[row]
                    change = min(change, rows[row, 3])
            if own or mirrored:
                spells[0, size], spells[1, size] = follower, followee
                spells[2, size], spells[3, size], summed[size] = week, change, max(own, mirrored)
                size += 1
            week = change
            while oldest < stop and rows[oldest, 3] <= week:
                oldest += 1
    return size


def joining_weeks(rows: Array, n_agents: int) -> Array:
    """The week of each agent's first tie."""
    joined = np.full(n_agents, NEVER, np.int32)
    for end in (0, 1):
        np.minimum.at(joined, rows[:, end], rows[:, 2])
    return joined


def in_force(
    follower: Array, first_week: Array, end_week: Array, week: int, n_nodes: int
) -> tuple[Array, Array]:
    """The spells in force in `week`, after the place among them at which each follower's begin."""
    chosen = np.flatnonzero((first_week <= week) & (week < end_week))
    return np.searchsorted(chosen, np.searchsorted(follower, np.arange(n_nodes + 1, dtype=np.int32))), chosen
