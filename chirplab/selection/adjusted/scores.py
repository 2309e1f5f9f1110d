"""The scores that one window's fit may see: those of its own steps and of the weeks before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chirplab.core.kernels import Array
from chirplab.core.windows import Window
from chirplab.network.panel import ScorePanel
from chirplab.selection.adjusted.new_ties import NewTies

LAGS = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16])  # in usual spacings between an agent's scores
WEEK_EFFECT_PRIOR = 20  # scores; a week with fewer keeps most of its departure from the usual


@dataclass(frozen=True, eq=False)
class WindowScores:
    """`panel` holds some weeks of the whole one, and `column[t]` is the last of them by week t.

    Weeks with no score and no new tie are left out, so that waves follow each other however they are dated.
    `lags` are the numbers of columns back at which a pair's gap is looked at.
    """

    panel: ScorePanel
    column: Array
    lags: Array
    steps: slice

    @classmethod
    def cut(cls, panel: ScorePanel, weeks: Array, spacing: int, window: Window) -> "WindowScores":
        """`weeks` are those with any data, from week 0."""
        lags = spacing * LAGS
        first, stop = weeks.searchsorted([window[0] + 1, window[1]]) - [1, 0]
        start = max(first - lags[-1], 0)
        kept = weeks[start:stop]
        noise = (None if one is None else one[kept] for one in (panel.std_error, panel.n_posts))
        column = kept.searchsorted(np.arange(window[1]), "right") - 1
        return cls(
            ScorePanel(panel.observed[kept], *noise),
            column,
            lags[lags < len(kept)],
            slice(first - start, None),
        )

    @cached_property
    def scored(self) -> Array:
        """This and the following arrays have a row for each agent."""
        return np.isfinite(self.panel.observed.T, order="C")

    @cached_property
    def latest(self) -> Array:
        """The column of the latest score, or −1."""
        return (
            np.maximum.accumulate(self.scored * np.arange(1, len(self.panel.observed) + 1, dtype=np.int16), 1)
            - 1
        )

    @cached_property
    def ever_change(self) -> bool:
        observed = self.panel.observed
        return bool((np.fmax.reduce(observed) > np.fmin.reduce(observed)).any())

    @cached_property
    def centred(self) -> Array:
        """The scores less their mean and what all agents share in a week; NaN in gaps."""
        observed, scored = self.panel.observed.T, self.scored
        filled = np.where(scored, observed, 0)
        usual = filled.sum(axis=1) / scored.sum(axis=1).clip(1)
        departure = (filled.sum(axis=0) - usual @ scored) * self.ever_change
        shared = departure / (scored.sum(axis=0) + WEEK_EFFECT_PRIOR) + filled.sum() / scored.sum()
        return np.subtract(observed, shared, order="C")

    @cached_property
    def _source(self) -> Array:
        first = self.scored.argmax(axis=1).astype(np.int16)[:, None]
        return np.maximum(self.latest, first) + np.arange(0, self.scored.size, self.scored.shape[1])[:, None]

    def at_latest(self, values: Array, columns: slice = slice(None)) -> Array:
        """For each week, the value at the agent's latest score, or else at its first; 0 if it has none."""
        found = values.take(self._source[:, columns])
        found[~self.scored.any(axis=1)] = 0
        return found

    @cached_property
    def carried(self) -> Array:
        return self.at_latest(self.centred)

    @cached_property
    def variance_within_agents(self) -> float:
        count, total = self.scored.sum(axis=1), np.nansum(self.centred, axis=1)
        squares = np.nansum(self.centred**2) - (total**2 / count.clip(1)).sum()
        return float(squares / (count - 1).clip(0).sum())

    def fresh_share(self, ties: NewTies) -> float:
        """The share of ties whose two ends were scored in the week before."""
        column = self.column[ties.week]
        return float(np.mean(self.scored[ties.follower, column] & self.scored[ties.followee, column]))

    def mean_in_steps(self, values: Array) -> float:
        """The mean over the window's steps, and over the latest scores of the agents scored by then."""
        return float(self.at_latest(values, self.steps).mean(where=self.latest[:, self.steps] >= 0))

    @cached_property
    def variance(self) -> float:
        """The variance of agents' latest scores within a week, pooled over the window's steps."""
        known = self.latest[:, self.steps] >= 0
        values, count = self.carried[:, self.steps] * known, known.sum(axis=0)
        squares = np.einsum("at,at->", values, values) - (values.sum(axis=0) ** 2 / count.clip(1)).sum()
        return float(squares / max((count - 1).clip(0).sum(), 1))


def weeks_with_data(panel: ScorePanel, tie_weeks: Array) -> Array:
    """Week 0, and those with a score or a new tie."""
    has_data = np.isfinite(panel.observed).any(axis=1)
    has_data[0] = has_data[tie_weeks] = True
    return np.flatnonzero(has_data)


def usual_spacing(panel: ScorePanel, weeks: Array) -> int:
    """The mean number of `weeks` from an agent's score to its next, rounded down; all if there is no next."""
    scored = np.isfinite(panel.observed)[weeks]
    scored = scored[:, scored.any(axis=0)]
    span = len(weeks) - 1 - scored[::-1].argmax(axis=0) - scored.argmax(axis=0)
    repeats = scored.sum() - scored.shape[1]
    return int(span.sum() // repeats) if repeats else len(weeks)
