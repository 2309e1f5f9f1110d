"""A panel's scores without its gaps, so that work and memory follow the number of scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chirplab.core.kernels import Array
from chirplab.network.panel import ScorePanel


@dataclass(frozen=True, eq=False)
class ScoreList:
    """Each array has an entry for each score, in order of `agent` and then of `week`.

    `shape` is that of the panel with one row for each agent and one column for each week.
    """

    shape: tuple[int, int]
    agent: Array
    week: Array
    score: Array
    std_error: Array | None = None
    n_posts: Array | None = None

    @classmethod
    def of(cls, panel: ScorePanel) -> "ScoreList":
        n_weeks, n_agents = panel.observed.shape
        agent, week = np.divmod(np.flatnonzero(np.isfinite(panel.observed).T), n_weeks)
        cells = week * n_agents + agent
        noise = (None if one is None else one.take(cells) for one in (panel.std_error, panel.n_posts))
        return cls((n_agents, n_weeks), agent, week, panel.observed.take(cells), *noise)

    def __len__(self) -> int:
        return len(self.score)

    def take(self, chosen: Array) -> "ScoreList":
        noise = (None if one is None else one[chosen] for one in (self.std_error, self.n_posts))
        return ScoreList(self.shape, self.agent[chosen], self.week[chosen], self.score[chosen], *noise)

    def in_weeks(self, weeks: Array) -> tuple["ScoreList", Array]:
        """The scores of these weeks, which are in order and become the columns; and their places here."""
        column = np.full(self.shape[1], -1)
        column[weeks] = np.arange(len(weeks))
        chosen = np.flatnonzero((column >= 0)[self.week])
        kept, shape = self.take(chosen), (self.shape[0], len(weeks))
        return ScoreList(
            shape, kept.agent, column[kept.week], kept.score, kept.std_error, kept.n_posts
        ), chosen

    @cached_property
    def start(self) -> Array:
        """Agent i's scores are `start[i]:start[i + 1]`."""
        return np.append(0, np.bincount(self.agent, minlength=self.shape[0]).cumsum())

    @property
    def agent_counts(self) -> Array:
        return np.diff(self.start)

    @cached_property
    def week_counts(self) -> Array:
        return np.bincount(self.week, minlength=self.shape[1])

    @cached_property
    def is_later(self) -> Array:
        """Marks all but each agent's first score."""
        return np.diff(self.agent, prepend=-1) == 0

    @cached_property
    def cells(self) -> Array:
        """Each score's place in the flattened panel."""
        return self.agent * self.shape[1] + self.week

    def pick(self, weekly: Array) -> Array:
        """Of agents × weeks of values, those that go with a score."""
        return weekly.take(self.cells)

    def spread(self, values: Array) -> Array:
        """Lay out a value for each score as agents × weeks, with 0 in the gaps."""
        weekly = np.zeros(self.shape, values.dtype)
        weekly.ravel()[self.cells] = values
        return weekly

    def agent_sums(self, values: Array) -> Array:
        return np.bincount(self.agent, values, self.shape[0])

    def less_agent_means(self, values: Array) -> Array:
        return values - (self.agent_sums(values) / self.agent_counts.clip(1))[self.agent]
