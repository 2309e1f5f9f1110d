"""The new ties that the estimators learn from, in the order in which they are compared."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from chirplab.core.kernels import Array
from chirplab.network.panel import ScoredNetwork, ScorePanel
from chirplab.selection.adjusted.pair_history import PairHistory

SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class NewTies:
    """Ties that began in the week after `week`. Those that began `both_ways` are listed once."""

    follower: Array
    followee: Array
    week: Array
    both_ways: Array

    def __len__(self) -> int:
        return len(self.week)

    def take(self, chosen: Array | slice) -> "NewTies":
        return NewTies(*(getattr(self, field.name)[chosen] for field in fields(self)))


def list_new_ties(
    data: ScoredNetwork,
    history: PairHistory,
    colour: Array,
    carry: int | None,
    covariates: Iterable[ScorePanel],
) -> tuple[NewTies, dict[str, int]]:
    """Return first contacts, or for interactions all contacts, and the counts left out.

    Within a week, ties are ordered by when their follower arrived, since newcomers' scores settle and they
    meet each other. The agents' `colour`, a hash that does not depend on ids, shuffles the rest.
    """
    follower, followee, week = history.follower, history.followee, history.week - 1
    lot = colour[follower] + colour[followee]  # the same for both directions of a pair
    lot = (lot ^ (lot >> 32)) * SCRAMBLE
    rank = np.argsort(np.argsort(colour, kind="stable"))
    reverse = history.past(followee, follower, week)
    twin = reverse.begins_next & ((rank[follower] < rank[followee]) == (lot >> 63).astype(bool))

    scored = np.isfinite(data.panel.observed)
    latest = np.maximum.accumulate(scored * np.arange(len(scored), dtype=np.int16)[:, None])
    older = np.minimum(latest[week, follower], latest[week, followee])
    reasons = {"ties of week 1, which have no earlier score": week == 0}
    if not history.terms:
        reasons["renewed ties"] = ~history.is_first
        reasons["follow-backs"] = reverse.last_week > 0
    if data.network.directed:
        reasons["second ties of pairs tied both ways in one week"] = twin
    reasons["ties with an end not yet scored"] = older == 0
    if carry is not None:
        reasons["ties with a stale score"] = week - older > carry
    if sums := [one.carried[week, follower] + one.carried[week, followee] for one in covariates]:
        reasons["ties with an end that lacks a covariate"] = np.isnan(sums).any(axis=0)
    kept, dropped = data.network.directed | ~twin, {}
    for reason, left_out in reasons.items():
        dropped[reason] = int(np.count_nonzero(left_out & kept))
        kept &= ~left_out

    arrived = np.minimum(scored.argmax(axis=0), data.network.joined)
    ties = NewTies(follower, followee, week, reverse.begins_next).take(np.flatnonzero(kept))
    place = (2 * ties.week.astype(np.uint64) + ties.both_ways) << 14 | arrived[ties.follower].astype(
        np.uint64
    )
    return ties.take(np.argsort(place << 36 | lot[kept] << 1 >> 28)), dropped
