"""A real platform's ties and posting weeks, as the frame for simulated scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array, task_rng
from chirplab.core.tables import Table, check_agent_weeks, check_follows, column_names
from chirplab.network.ids import distinct_ids, positions
from chirplab.network.weekly import NEVER, holds_contacts
from chirplab.simulation.options import SimulationOptions

PLANTED = (
    *("selection", "influence", "persistence", "between_sd", "weekly_sd", "slow_sd", "slow_persistence"),
    *("newcomer_offset", "noise", "whole_scores", "seed"),
)


@dataclass(frozen=True, eq=False)
class GivenPlatform:
    """`follows` is in week order, with agents numbered; `n_posts` is by week and agent."""

    follows: pl.DataFrame
    n_posts: Array

    @classmethod
    def from_tables(cls, follows: Table, posting: Table) -> "GivenPlatform":
        ties = check_follows(follows).filter(pl.col("follower") != pl.col("followee"))
        ties = ties.sort("week", maintain_order=True)
        counts = ["n_posts"] if "n_posts" in column_names(posting, "posting") else []
        posts = check_agent_weeks(posting, "posting", counts, "has a week twice", "Keep one row for each.")
        if ties.is_empty() or posts.is_empty():
            raise InputError("follows and posting must each have some rows.")
        agents = distinct_ids(ties["follower"], ties["followee"], posts["agent"])
        ties = ties.with_columns(
            pl.Series(end, positions(ties[end], agents)) for end in ("follower", "followee")
        )
        week = posts["week"].to_numpy()
        n_weeks = max(week.max(), ties["week"][-1])
        SimulationOptions(agents=len(agents), weeks=n_weeks, ties=0)  # refuses a panel past the limits
        n_posts = np.zeros((n_weeks, len(agents)), np.int32)
        n_posts[week - 1, positions(posts["agent"], agents)] = posts["n_posts"].fill_null(1) if counts else 1
        return cls(ties, n_posts)

    @property
    def joined(self) -> Array:
        """Each agent's first week with a post or a tie."""
        joined = np.where(self.n_posts.any(axis=0), (self.n_posts > 0).argmax(axis=0) + 1, NEVER)
        for end in ("follower", "followee"):
            np.minimum.at(joined, self.follows[end].to_numpy(), self.follows["week"].to_numpy())
        return joined.astype(np.int32)

    def options(self, planted: dict[str, Any]) -> SimulationOptions:
        if others := [name for name in planted if name not in PLANTED]:
            raise InputError(f"{others[0]} cannot be set on given ties. Choose from: {', '.join(PLANTED)}.")
        n_weeks, n_agents = self.n_posts.shape
        return SimulationOptions(agents=n_agents, weeks=n_weeks, ties=0, **planted)


class GivenNetwork:
    """The given ties, thinned by selection.

    As in `simulate`, a follow-back is no choice by score, so it shares the fate of its pair's first tie. Each
    row of a table of interactions is a choice of its own.
    """

    def __init__(self, options: SimulationOptions, follows: pl.DataFrame) -> None:
        self.selection, self.offered, self.weeks = options.selection, follows, follows["week"].to_numpy()
        spells = follows.select("follower", "followee", "week", pl.col("end_week").fill_null(NEVER))
        self.spells = np.ascontiguousarray(spells.to_numpy(), np.int32)
        self.weight = follows["weight"].to_numpy() if "weight" in follows.columns else np.ones(follows.height)
        self.chance = task_rng(options.seed, 2).random(follows.height)
        self.taken = np.zeros(follows.height, bool)
        self.deciding_row = np.arange(follows.height)
        if self.selection and not holds_contacts(follows, follows.columns):
            pair = pl.min_horizontal("follower", "followee"), pl.max_horizontal("follower", "followee")
            self.deciding_row = (
                follows.with_row_index("row").select(pl.first("row").over(pair))["row"].to_numpy()
            )

    def grow(self, week: int, z: Array) -> None:
        offers = slice(*self.weeks.searchsorted([week, week + 1]))
        follower, followee = self.spells[offers, :2].T
        log_rate = self.selection * np.abs(z[follower] - z[followee]) - max(self.selection, 0) * np.ptp(z)
        self.taken[offers] = self.chance[offers] < np.exp(log_rate)
        self.taken[offers] = self.taken[self.deciding_row[offers]]

    def so_far(self) -> tuple[Array, Array]:
        """The spells made, and their weights."""
        return self.spells[self.taken], self.weight[self.taken]

    def follows(self) -> pl.DataFrame:
        return self.offered.filter(self.taken)
