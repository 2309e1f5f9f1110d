"""The network of every week, stored once as spells."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_count
from chirplab.core.kernels import Array, kernel
from chirplab.core.limits import MAX_WEEKS
from chirplab.core.tables import Table, check_follows
from chirplab.network.graph import Graph
from chirplab.network.ids import number_ends, positions

NEVER = MAX_WEEKS + 1  # the end week of a tie that lasts


@dataclass(frozen=True, eq=False)
class WeeklyNetwork:
    """Spell s is a tie in force in the weeks `first_week[s] <= t < end_week[s]`.

    Spells are int32, ordered by follower, followee and week; those of one pair never overlap or touch.
    Agents are numbered in the order they join, so the nodes of week t are 0 … n_nodes(t) − 1.
    """

    agents: pl.Series
    joined: Array
    follower: Array
    followee: Array
    first_week: Array
    end_week: Array
    n_weeks: int
    dropped: dict[str, int]

    @classmethod
    def from_follows(cls, follows: Table, scores: pl.DataFrame | None = None) -> "WeeklyNetwork":
        """With checked `scores`, agents who never have a score leave, with their ties.

        The last week is the last with a new tie or a score; without scores, with any change.
        """
        table = check_follows(follows)
        agents, follower, followee = number_ends(table["follower"], table["followee"])
        first_week, end_week = table["week"].to_numpy(), table["end_week"].fill_null(NEVER).to_numpy()
        other_weeks = table["end_week"].drop_nulls() if scores is None else scores["week"]
        n_weeks = int(max(first_week.max(initial=0), other_weeks.to_numpy().max(initial=0)))

        reasons = {"self-ties": follower == followee, "ties undone within their week": first_week == end_week}
        dropped = {}
        if scores is not None:
            unscored = positions(agents, scores.drop_nulls("score")["agent"].unique()) < 0
            dropped["agents never scored"] = int(unscored.sum())
            reasons["ties of agents never scored"] = unscored[follower] | unscored[followee]
        kept = np.ones(len(follower), bool)
        for reason, rows in reasons.items():
            dropped[reason] = int(np.count_nonzero(rows & kept))
            kept &= ~rows
        spells = np.stack([follower, followee, first_week, end_week], axis=1)
        spells = spells if kept.all() else spells.compress(kept, axis=0)

        joined = _joining_weeks(spells, len(agents))
        order = np.argsort(joined, kind="stable")
        number = np.argsort(order).astype(np.int32)
        for end in (0, 1):
            spells[:, end] = number.take(spells[:, end])
        order = order[: np.count_nonzero(joined < NEVER)]
        follower, followee, first_week, end_week = _merged_spells(spells, len(order))
        dropped["repeated ties"] = len(spells) - len(follower)
        return cls(
            agents.gather(order), joined[order], follower, followee, first_week, end_week, n_weeks, dropped
        )

    @property
    def n_agents(self) -> int:
        return len(self.agents)

    def n_nodes(self, week: int) -> int:
        """The number of agents who have had a tie by the end of `week`."""
        return int(np.searchsorted(self.joined, week, side="right"))

    def graph(self, week: int) -> Graph:
        """The ties in force at the end of `week`."""
        spells = self.follower, self.followee, self.first_week, self.end_week
        return Graph(*_in_force(*spells, week, self.n_nodes(week)))

    def chosen_weeks(self, weeks: Iterable[int] | None) -> list[int]:
        """The user's `weeks`, checked and in order; by default all."""
        if weeks is None:
            return list(range(1, self.n_weeks + 1))
        if not isinstance(weeks, Iterable):
            raise InputError(f"weeks must be a list of weeks, such as [{weeks}].")
        chosen = sorted({check_count("Each of weeks", week, 1) for week in weeks})
        if chosen and chosen[-1] > self.n_weeks:
            raise InputError(f"weeks names week {chosen[-1]}, but the data end in week {self.n_weeks}.")
        return chosen

    def windows(self, window: int | None) -> list[tuple[int, int]]:
        """First and last week of each window, then of the whole period, which is listed once."""
        whole = (1, max(self.n_weeks, 1))
        if window is None or check_count("window", window, 1) >= self.n_weeks:
            return [whole]
        firsts = range(1, self.n_weeks + 1, window)
        return [*((first, min(first + int(window) - 1, self.n_weeks)) for first in firsts), whole]


@kernel
def _merged_spells(spells: Array, n_agents: int) -> Array:
    """Order rows of follower, followee, first and end week, join those that meet, and return the columns."""
    buffer = np.empty_like(spells)
    _sort_into(buffer, spells, 2, NEVER)
    _sort_into(spells, buffer, 1, n_agents)
    _sort_into(buffer, spells, 0, n_agents)
    merged = spells.reshape(4, len(spells))
    last = -1
    for row in range(len(buffer)):
        same_pair = last >= 0 and buffer[row, 0] == merged[0, last] and buffer[row, 1] == merged[1, last]
        if same_pair and buffer[row, 2] <= merged[3, last]:
            merged[3, last] = max(merged[3, last], buffer[row, 3])
        else:
            last += 1
            for field in range(4):
                merged[field, last] = buffer[row, field]
    return merged[:, : last + 1]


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
        for column in range(4):
            target[free[value], column] = rows[row, column]
        free[value] += np.uint64(1)


@kernel
def _joining_weeks(spells: Array, n_agents: int) -> Array:
    joined = np.full(n_agents, NEVER, np.int32)
    for row in range(len(spells)):
        for end in range(2):
            agent = np.uint32(spells[row, end])
            joined[agent] = min(joined[agent], spells[row, 2])
    return joined


@kernel
def _in_force(
    follower: Array, followee: Array, first_week: Array, end_week: Array, week: int, n_nodes: int
) -> tuple[Array, Array]:
    start = np.zeros(n_nodes + 1, np.int64)
    chosen = np.empty(len(follower) + 1, np.int32)
    size = spell = 0
    for node in range(n_nodes):
        while spell < len(follower) and follower[spell] == node:
            chosen[size] = followee[spell]
            size += (first_week[spell] <= week) & (week < end_week[spell])
            spell += 1
        start[node + 1] = size
    return start, chosen[:size].copy()
