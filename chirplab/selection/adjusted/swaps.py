"""Swaps: two new ties of one week, i→j and k→l, set against the pair that did not form, i→l and k→j."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise

import numpy as np

from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, kernel
from chirplab.selection.adjusted.new_ties import NewTies
from chirplab.selection.adjusted.pair_history import PairHistory

CHUNK = 2**13  # swaps at a time, to stay in the processor's cache
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Swaps:
    """Swap s joins the new ties `one[s]` and `other[s]`; swaps are ordered by `one`.

    A term's contrast is its sum over the two ties, less that over the two swapped pairs. `history_contrast`
    is that of each term of `PairHistory`.
    """

    one: Array
    other: Array
    weight: Array
    history_contrast: Array

    def __len__(self) -> int:
        return len(self.one)

    def take(self, chosen: Array | slice) -> "Swaps":
        return Swaps(*(getattr(self, field.name)[..., chosen] for field in fields(self)))

    def contrast(self, value: Callable[[Array, Array], Array]) -> Array:
        """The two ties' values less the swapped pairs'; `value(a, b)` joins a's follower to b's followee."""
        ties = np.arange(self.one.max(initial=-1) + 1)
        own, contrast = np.empty(len(ties)), np.empty(len(self))
        for part in chunks(len(ties)):
            own[part] = value(ties[part], ties[part])
        for part in chunks(len(self)):
            one, other = self.one[part].astype(np.intp), self.other[part].astype(np.intp)
            formed = own[one] + own[other]
            difference = formed - (value(one, other) + value(other, one))
            np.multiply(difference, np.abs(difference) > ROUNDING * formed, out=contrast[part])
        return contrast

    def by_tie(self, values: Array, n_ties: int) -> Array:
        """Each tie's total over its swaps."""
        return add_at_both(self.one, self.other, np.asarray(values, float), np.zeros(n_ties))

    @cached_property
    def n_ties(self) -> int:
        """The number of ties that enter some swap."""
        return self.n_ties_among(np.ones(len(self), bool))

    def n_ties_among(self, chosen: Array) -> int:
        return int(np.count_nonzero(self.by_tie(chosen, self.one.max(initial=-1) + 1)))


def chunks(size: int) -> list[slice]:
    return [slice(first, first + CHUNK) for first in range(0, size, CHUNK)]


@kernel
def add_at_both(one: Array, other: Array, values: Array, total: Array) -> Array:
    for place in range(len(values)):
        total[np.uint32(one[place])] += values[place]
        total[np.uint32(other[place])] += values[place]
    return total


def pair_up(ties: NewTies, history: PairHistory, executor: Executor) -> Swaps:
    """The swaps of all weeks."""
    bounds = np.flatnonzero(np.diff(ties.week, prepend=-1, append=-1)).tolist()
    tasks = [(first, ties.take(slice(first, stop))) for first, stop in pairwise(bounds)]
    weeks = executor.map(_swaps_of_week, history, tasks, "Pairing new ties")
    return Swaps(*(np.hstack([getattr(week, field.name) for week in weeks]) for field in fields(Swaps)))


def _swaps_of_week(history: PairHistory, task: tuple[int, NewTies]) -> Swaps:
    """Every two ties of a block make a swap if both swapped pairs were at risk."""
    first_tie, ties = task
    bounds = _blocks(ties.both_ways)
    size = np.diff(bounds)
    column = np.arange(len(ties)) - np.repeat(bounds[:-1], size)
    one, back = np.nonzero(np.arange(size.max()) < column[:, None])
    other, week = one - back - 1, ties.week[one]

    own = (
        history.values(ties.follower, ties.followee, ties.week)[0]
        if history.terms
        else np.empty((0, len(ties)), np.float32)
    )
    contrast, at_risk = own[:, one] + own[:, other], np.ones(len(one), bool)
    for sender, receiver in ((one, other), (other, one)):
        values, is_at_risk = history.values(ties.follower[sender], ties.followee[receiver], week)
        contrast, at_risk = contrast - values, at_risk & is_at_risk
    contrast *= np.abs(contrast) > 1e-5  # rounding, in single precision
    numbers = (one + first_tie).astype(np.int32), (other + first_tie).astype(np.int32)
    weight = np.repeat(1 / size, size).astype(np.float32)[one]  # so that each tie counts about equally
    return Swaps(*numbers, weight, contrast).take(np.flatnonzero(at_risk))


def _blocks(kind: Array) -> Array:
    """Cut each run of ties of one kind into blocks; return their bounds.

    Blocks of b ties add a share 1/(b − 1) to the variance that all swaps would give, so they are small only
    in busy weeks.
    """
    width = int(np.clip(500 / np.sqrt(len(kind)), 4, 64))
    first = np.flatnonzero(np.diff(kind.astype(np.int8), prepend=-1))
    size = np.diff(first, append=len(kind))
    first, size = np.repeat(first, size), np.repeat(size, size)
    block = first + (np.arange(len(kind)) - first) * -(-size // width) // size
    return np.flatnonzero(np.diff(block, prepend=-1, append=-1))
