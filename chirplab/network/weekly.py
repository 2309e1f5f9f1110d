"""The network of every week, stored once as spells."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_count
from chirplab.core.kernels import Array
from chirplab.core.parts import fingerprint
from chirplab.core.tables import Table, check_follows, column_names
from chirplab.network.graph import Graph
from chirplab.network.ids import number_ends, positions
from chirplab.network.spells import (
    NEVER,
    WeightedSpells,
    in_force,
    joining_weeks,
    merged_spells,
    ordered_rows,
    summed_spells,
)
from chirplab.network.ties import PAIR, refuse_unless_follows


@dataclass(frozen=True, eq=False)
class WeeklyNetwork:
    """Spell s is a tie in force in the weeks `first_week[s] <= t < end_week[s]`.

    Spells are int32, ordered by follower, followee and week; those of one pair never overlap or touch.
    Agents are numbered in the order they join, so the nodes of week t are 0 … n_nodes(t) − 1.
    An undirected network holds every tie both ways.

    `weighted` has the same ties with their weights, unless all are 1. `contacts` is there for a table of
    interactions, and has a one-week spell for each pair and week of contact.
    """

    agents: pl.Series
    joined: Array
    follower: Array
    followee: Array
    first_week: Array
    end_week: Array
    n_weeks: int
    dropped: dict[str, int]
    directed: bool = True
    weighted: WeightedSpells | None = None
    contacts: WeightedSpells | None = None

    @classmethod
    def from_follows(
        cls, follows: Table, scores: pl.DataFrame | None = None, directed: bool = True
    ) -> "WeeklyNetwork":
        """With checked `scores`, agents who never have a score leave, with their ties.

        A pair's rows that are in force together count once, or add up if they have weights. Undirected,
        a pair has the larger of its two directions' weights, so listing it both ways changes nothing.
        """
        table = check_follows(follows)
        agents, follower, followee = number_ends(table["follower"], table["followee"])
        first_week, end_week = table["week"].to_numpy(), table["end_week"].fill_null(NEVER).to_numpy()
        weight = table["weight"].to_numpy() if "weight" in table.columns else None
        are_contacts = holds_contacts(table, column_names(follows, "follows"))

        reasons = {"self-ties": follower == followee, "ties undone within their week": first_week == end_week}
        if weight is not None:
            reasons["ties of weight 0"] = weight == 0
        dropped = {}
        if scores is not None:
            unscored = positions(agents, scores.drop_nulls("score")["agent"].unique()) < 0
            dropped["agents never scored"] = int(unscored.sum())
            reasons["ties of agents never scored"] = unscored[follower] | unscored[followee]
        kept = np.ones(len(follower), bool)
        for reason, left_out in reasons.items():
            dropped[reason] = int(np.count_nonzero(left_out & kept))
            kept &= ~left_out
        source = [] if weight is None else [np.arange(len(follower), dtype=np.int32)]
        rows = np.stack([follower, followee, first_week, end_week, *source], axis=1)
        rows = rows if kept.all() else rows.compress(kept, axis=0)

        joined = joining_weeks(rows, len(agents))
        order = np.argsort(joined, kind="stable")
        number = np.argsort(order).astype(np.int32)
        for end in (0, 1):
            rows[:, end] = number.take(rows[:, end])
        order = order[: np.count_nonzero(joined < NEVER)]
        if not directed:
            rows = np.concatenate([rows, rows.take([1, 0, *range(2, rows.shape[1])], axis=1)])
        rows = ordered_rows(rows, len(order))
        spells, overlaps = merged_spells(rows)
        if overlaps and not are_contacts:
            refuse_unless_follows(table.filter(kept).filter(pl.col("end_week").is_null()), "follows")

        weighted = contacts = None
        if weight is None:
            dropped["repeated ties"] = overlaps if directed else overlaps // 2
        else:
            weights = weight.take(rows[:, 4]), number.take(follower.take(rows[:, 4])) != rows[:, 0]
            weighted = summed_spells(rows, *weights)
            weighted = weighted if (weighted.weight != 1).any() else None
            if overlaps and not are_contacts:
                repeats = len(follower) - table.select(*PAIR, "week").n_unique()
                dropped["repeats in one week, whose weights were added to their tie"] = repeats
            if are_contacts:
                rows[:, 3] = rows[:, 2] + 1
                contacts = summed_spells(rows, *weights)
        follower, followee, first_week, end_week = spells
        return cls(
            agents.gather(order),
            joined[order],
            follower,
            followee,
            first_week,
            end_week,
            _last_week(table, scores, are_contacts),
            dropped,
            bool(directed),
            weighted,
            contacts,
        )

    @property
    def n_agents(self) -> int:
        return len(self.agents)

    def tie_settings(self, uses_weights: bool) -> dict[str, Any]:
        """What a result records about the kind of ties."""
        weights = {} if self.weighted is None else {"weights": "used" if uses_weights else "ignored"}
        return {"directed": self.directed} | weights

    def n_nodes(self, week: int) -> int:
        """The number of agents who have had a tie by the end of `week`."""
        return int(np.searchsorted(self.joined, week, side="right"))

    def graph(self, week: int) -> Graph:
        """The ties in force at the end of `week`."""
        spells = self.weighted or self
        start, chosen = in_force(
            spells.follower, spells.first_week, spells.end_week, week, self.n_nodes(week)
        )
        return Graph(
            start,
            spells.followee.take(chosen),
            None if self.weighted is None else self.weighted.weight.take(chosen),
        )

    def fingerprint(self, week: int) -> str:
        """Equal for weeks with the same graph, whatever came later."""
        if week not in self._fingerprints:
            graph = self.graph(week)
            self._fingerprints[week] = fingerprint(self.directed, graph.start, graph.followee, graph.weight)
        return self._fingerprints[week]

    @cached_property
    def _fingerprints(self) -> dict[int, str]:
        return {}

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


def holds_contacts(table: pl.DataFrame, columns: list[str]) -> bool:
    """Whether the rows have weights and all last equally long, as `ties_from_interactions` makes them."""
    return {"weight", "end_week"} <= set(columns) and (table["end_week"] - table["week"]).n_unique() == 1


def _last_week(table: pl.DataFrame, scores: pl.DataFrame | None, are_contacts: bool) -> int:
    """The last week with a new tie or a score. Without scores, the recorded end of a tie counts too."""
    weeks = [table["week"]]
    if scores is not None:
        weeks.append(scores["week"])
    elif not are_contacts:
        ends = table["end_week"]
        weeks.append(
            ends.drop_nulls() if ends.has_nulls() else ends - 1
        )  # no empty week after all have ended
    return max(int(week.to_numpy().max(initial=0)) for week in weeks)
