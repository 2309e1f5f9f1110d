"""The swaps that the adjusted estimator is fitted to, with the scores at the ends of their ties."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.selection.adjusted.new_ties import NewTies
from chirplab.selection.adjusted.noise import Readings, ScoreLog, expected_gap
from chirplab.selection.adjusted.swap_model import SwapFit, fit_swaps
from chirplab.selection.adjusted.swaps import Contacts, Swaps, list_swaps
from chirplab.selection.fits import Window
from chirplab.selection.terms import Term, pair_value


@dataclass(frozen=True, eq=False)
class SwapSample:
    """Ties and swaps, both in week order. `ends` places each tie's two scores in `scores`: (2, ties)."""

    ties: NewTies
    swaps: Swaps
    scores: ScoreLog
    ends: Array
    attributes: dict[Term, Array]
    path_controls: tuple[int, ...] = ()

    def with_swaps(self, chosen: Array | slice) -> "SwapSample":
        return replace(self, swaps=self.swaps.take(chosen))

    def within(self, window: Window) -> "SwapSample":
        bounds = self.ties.week.searchsorted(np.array(window, np.int32)).astype(np.int32)
        swaps, ties = self.swaps.take(slice(*self.swaps.one.searchsorted(bounds))), slice(*bounds)
        swaps = replace(swaps, one=swaps.one - bounds[0], other=swaps.other - bounds[0])
        return replace(self, ties=self.ties.take(ties), swaps=swaps, ends=self.ends[:, ties])

    @cached_property
    def readings(self) -> list[Readings]:
        """The scores of the followers, and of the followees."""
        return self.scores.readings(self.ends)

    def gap_contrast(self, noise_variance: float = 0.0, further_shrinking: float = 0.0) -> Array:
        """Each swap's contrast of expected true gaps, in score units.

        `further_shrinking` moves the true scores' means, but not their variances, as more noise would.
        """
        sent, received = (end.true_mean(noise_variance + further_shrinking) for end in self.readings)
        if not noise_variance:
            return self.swaps.contrast(lambda one, other: np.abs(sent[one] - received[other]))
        sent_variance, received_variance = (end.true_variance(noise_variance) for end in self.readings)
        return self.swaps.contrast(
            lambda one, other: expected_gap(
                sent[one] - received[other], sent_variance[one] + received_variance[other]
            )
        )

    def fit(self, *leading: Array, start: Array | None = None) -> SwapFit:
        """Fit the given contrasts, then those of the attributes' terms, then those of the path controls."""
        paths = [self.swaps.path_contrast[kind] for kind in self.path_controls]
        contrasts = np.array([*leading, *map(self._attribute_contrast, self.attributes), *paths], float)
        start = np.zeros(len(contrasts)) if start is None else start
        return fit_swaps(self.swaps, contrasts, self.ties.follower, self.ties.followee, start)

    def _attribute_contrast(self, term: Term) -> Array:
        values, ties = self.attributes[term], self.ties
        return self.swaps.contrast(
            lambda one, other: pair_value(term, values, ties.follower[one], ties.followee[other])
        )


def pair_up(
    ties: NewTies, stratum: Array, contacts: Contacts, executor: Executor
) -> tuple[Array, Swaps, Array]:
    """Return an order for the ties, and in that order their swaps and their own paths.

    Two ties are compared only if they share a week and a stratum.
    """
    order = np.argsort(ties.lot, kind="stable")
    for key in (stratum, ties.week):
        order = order[np.argsort(key.astype(np.min_scalar_type(key.max()))[order], kind="stable")]
    ties, stratum = ties.take(order), stratum[order]
    bounds = np.flatnonzero(np.diff(ties.week, prepend=-1, append=-1)).tolist()
    tasks = [
        (
            int(ties.week[first]),
            first,
            ties.follower[first:stop],
            ties.followee[first:stop],
            stratum[first:stop],
        )
        for first, stop in pairwise(bounds)
    ]
    weeks, paths = zip(*executor.map(list_swaps, contacts, tasks, "Pairing new ties"), strict=True)
    columns = (np.hstack([getattr(week, field.name) for week in weeks]) for field in fields(Swaps))
    return order, Swaps(*columns), np.hstack(paths)
