"""The scores that one window's fit may see: those of its own steps and of the weeks before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chirplab.core.kernels import Array
from chirplab.core.windows import Window
from chirplab.network.score_list import ScoreList
from chirplab.selection.adjusted.new_ties import NewTies

LAGS = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16])  # in usual spacings between an agent's scores
WEEK_EFFECT_PRIOR = 20  # scores; a week with fewer keeps most of its departure from the usual


@dataclass(frozen=True, eq=False)
class WindowScores:
    """`listed` holds some weeks of the whole panel, and `column[t]` is the last of them by week t.

    Weeks with no score and no new tie are left out, so that waves follow each other however they are dated.
    `lags` are the numbers of columns back at which a pair's gap is looked at, and the window's own steps
    start in the column `first_step`. Values go with the listed scores, one for each.
    """

    listed: ScoreList
    column: Array
    lags: Array
    first_step: int

    @classmethod
    def cut(cls, scores: ScoreList, weeks: Array, spacing: int, window: Window) -> "WindowScores":
        """`weeks` are those with any data, from week 0."""
        lags = spacing * LAGS
        first, stop = weeks.searchsorted([window[0] + 1, window[1]]) - [1, 0]
        start = max(first - lags[-1], 0)
        kept = weeks[start:stop]
        column = kept.searchsorted(np.arange(window[1]), "right") - 1
        return cls(scores.in_weeks(kept)[0], column, lags[lags < len(kept)], first - start)

    @property
    def n_columns(self) -> int:
        return self.listed.shape[1]

    @cached_property
    def ever_change(self) -> bool:
        return bool(np.diff(self.listed.score)[self.listed.is_later[1:]].any())

    @cached_property
    def centred(self) -> Array:
        """The scores less their mean and what all agents share in a week."""
        listed = self.listed
        departure = np.bincount(listed.week, listed.less_agent_means(listed.score), self.n_columns)
        shared = departure * self.ever_change / (listed.week_counts + WEEK_EFFECT_PRIOR) + listed.score.mean()
        return listed.score - shared[listed.week]

    @cached_property
    def standing(self) -> Array:
        """Agents × columns of the place of the latest score, or else of the first, or else past all."""
        listed = self.listed
        standing = listed.spread(np.arange(len(listed), dtype=np.int32))
        standing[:, 0] = listed.start[:-1]
        np.maximum.accumulate(standing, axis=1, out=standing)
        standing[listed.agent_counts == 0] = len(listed)
        return standing

    @cached_property
    def variance_within_agents(self) -> float:
        within = self.listed.less_agent_means(self.centred)
        return float(within @ within / self.listed.is_later.sum())

    def cells(self, ties: NewTies) -> list[Array]:
        """The places of each tie's two ends in its week, among agents × columns."""
        column = self.column[ties.week]
        return [end * np.int64(self.n_columns) + column for end in (ties.follower, ties.followee)]

    def fresh_share(self, ties: NewTies) -> float:
        """The share of ties whose two ends were scored in the week before."""
        scored = self.listed.spread(np.ones(len(self.listed), bool))
        return float(np.mean(np.logical_and(*map(scored.take, self.cells(ties)))))

    @cached_property
    def _span(self) -> tuple[Array, Array]:
        """Of the window's steps, the first in which each score is its agent's latest, and the end."""
        listed = self.listed
        until = np.where(np.roll(listed.is_later, -1), np.roll(listed.week, -1), self.n_columns)
        return listed.week.clip(self.first_step), until.clip(self.first_step)

    @cached_property
    def _n_steps(self) -> Array:
        return np.subtract(self._span[1], self._span[0], dtype=float)

    def mean_in_steps(self, values: Array) -> float:
        """The mean over the window's steps, and over the latest scores of the agents scored by then."""
        return float(values @ self._n_steps / self._n_steps.sum())

    @cached_property
    def variance(self) -> float:
        """The variance of agents' latest scores within a week, pooled over the window's steps."""
        if not len(self.listed) or self.listed.score.min() == self.listed.score.max():
            return 0.0
        count, total = (
            np.subtract(*(np.bincount(end, values, self.n_columns + 1) for end in self._span)).cumsum()[
                self.first_step : -1
            ]
            for values in (None, self.centred)
        )
        squares = self.centred**2 @ self._n_steps - (total**2 / count.clip(1)).sum()
        return float(squares / max((count - 1).clip(0).sum(), 1))


def weeks_with_data(scores: ScoreList, tie_weeks: Array) -> Array:
    """Week 0, and those with a score or a new tie."""
    has_data = scores.week_counts > 0
    has_data[0] = has_data[tie_weeks] = True
    return np.flatnonzero(has_data)


def usual_spacing(scores: ScoreList, weeks: Array) -> int:
    """The mean number of `weeks` from an agent's score to its next, rounded down; all if there is no next."""
    spacings = np.diff(weeks.searchsorted(np.arange(scores.shape[1]))[scores.week])[scores.is_later[1:]]
    return int(spacings.sum() // len(spacings)) if len(spacings) else len(weeks)
