"""New ties with their swaps, and the terms that are controlled for in them."""

from dataclasses import dataclass, replace

import numpy as np

from chirplab.core.kernels import Array
from chirplab.core.windows import Window
from chirplab.network.panel import ScorePanel
from chirplab.selection.adjusted.new_ties import NewTies
from chirplab.selection.adjusted.swaps import Swaps
from chirplab.selection.terms import GAP, Term, pair_value


@dataclass(frozen=True, eq=False)
class SwapSample:
    """Ties and swaps, both in week order."""

    ties: NewTies
    swaps: Swaps
    attributes: dict[Term, Array]
    covariates: dict[Term, ScorePanel]

    def within(self, window: Window) -> "SwapSample":
        bounds = self.ties.week.searchsorted(np.array(window, np.int32)).astype(np.int32)
        swaps = self.swaps.take(slice(*self.swaps.one.searchsorted(bounds)))
        swaps = replace(swaps, one=swaps.one - bounds[0], other=swaps.other - bounds[0])
        return replace(self, ties=self.ties.take(slice(*bounds)), swaps=swaps)

    def controls(self) -> list[Array]:
        """The contrasts of the attributes' terms, of the covariates' gaps, and of the pair's history."""
        return [
            *(self.contrast(term, values) for term, values in self.attributes.items()),
            *(self._weekly_contrast(panel.carried) for panel in self.covariates.values()),
            *self.swaps.history_contrast,
        ]

    def contrast(self, term: Term, of_agents: Array) -> Array:
        follower, followee = self.ties.follower, self.ties.followee
        return self.swaps.contrast(
            lambda one, other: pair_value(term, of_agents, follower[one], followee[other])
        )

    def usual_contrasts(self, usual_scores: Array) -> list[Array]:
        """The contrasts of the gaps in agents' usual scores, and in their covariates' means so far."""
        so_far = (panel.observed[: self.ties.week[-1] + 1] for panel in self.covariates.values())
        means = [np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0).clip(1) for values in so_far]
        return [self.contrast(GAP, levels) for levels in (usual_scores, *means)]

    def _weekly_contrast(self, values: Array) -> Array:
        sent, received = (values[self.ties.week, end] for end in (self.ties.follower, self.ties.followee))
        return self.swaps.contrast(lambda one, other: np.abs(sent[one] - received[other]))
