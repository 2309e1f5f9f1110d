"""Swaps: two new ties of one week, i→j and k→l, set against the pair that did not form, i→l and k→j."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.selection.history import TieHistory

TWO_PATH, OTHER_PATH = 0, 1  # i → k → j, and a contact k shared in any other way
OUT, IN, SAME = 0, 1, 2
OTHER, DIRECTION, FIRST_WEEK, END_WEEK = range(4)  # the columns of a contact
CHUNK = 2**15  # swaps at a time, to stay in the processor's cache
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Swaps:
    """Swap s joins the new ties `one[s]` and `other[s]`; swaps are ordered by `one`.

    For each kind of path, `path_contrast` is log(1 + paths) summed over the two ties, less the same over
    the two swapped pairs, and `has_path` says whether any of the four has such a path.
    """

    one: Array
    other: Array
    weight: Array
    path_contrast: Array
    has_path: Array

    def __len__(self) -> int:
        return len(self.one)

    def take(self, chosen: Array | slice) -> "Swaps":
        return Swaps(*(getattr(self, field.name)[..., chosen] for field in fields(self)))

    def contrast(self, value: Callable[[Array, Array], Array]) -> Array:
        """The two ties' values less the swapped pairs'; `value(a, b)` joins a's follower to b's followee."""
        ties = np.arange(self.one.max(initial=-1) + 1)
        own, contrast = value(ties, ties), np.empty(len(self))
        for first in range(0, len(self), CHUNK):
            one, other = (ends[first : first + CHUNK].astype(np.intp) for ends in (self.one, self.other))
            formed, swapped = own[one] + own[other], value(one, other) + value(other, one)
            contrast[first : first + CHUNK] = (formed - swapped) * (
                np.abs(formed - swapped) > ROUNDING * formed
            )
        return contrast

    def n_ties(self) -> int:
        """The number of ties that enter some swap."""
        return int(np.count_nonzero(np.bincount(np.concatenate([self.one, self.other]))))


@dataclass(frozen=True, eq=False)
class Contacts:
    """Each agent's spells in both directions, oldest first, so that a week's contacts are a prefix."""

    start: Array
    rows: Array

    @classmethod
    def from_history(cls, history: TieHistory) -> "Contacts":
        ties, n_agents = history.ties, history.network.n_agents
        count = np.bincount(ties.follower, minlength=n_agents) + np.bincount(
            ties.followee, minlength=n_agents
        )
        start = np.concatenate([[0], np.cumsum(count)])
        rows = np.empty((start[-1], 4), np.int32)
        _fill_contacts(rows, start[:-1].copy(), ties.follower, ties.followee, ties.first_week, ties.end_week)
        return cls(start, rows)


def list_swaps(contacts: Contacts, task: tuple[int, int, Array, Array, Array]) -> tuple[Swaps, Array]:
    """Return one week's swaps, and each new tie's own paths of either kind.

    The task holds week t, the number of its first tie, and the ties' followers, followees and strata,
    shuffled within each stratum. Strata are cut into blocks, and every two ties of a block make a swap if
    neither swapped pair has ever been tied, either way, by week t + 1. Blocks of b ties cost a share
    1/(b − 1) of the precision that all swaps would give, so they are small only in busy weeks.
    """
    week, first_tie, follower, followee, stratum = task
    largest = int(np.clip(800 / np.sqrt(len(follower)), 4, 64))
    _, first, inverse, size = np.unique(stratum, return_index=True, return_inverse=True, return_counts=True)
    n_blocks = -(-size // largest)
    block = first[inverse] + (np.arange(len(stratum)) - first[inverse]) * n_blocks[inverse] // size[inverse]
    bounds = np.flatnonzero(np.diff(block, prepend=-1, append=-1))
    degree = np.diff(contacts.start)[followee] + 1
    links = np.empty((np.add.reduceat(degree, bounds[:-1]).max(), 4), np.int32)
    paths = np.zeros((len(follower), largest, 2), np.int32)
    tied = np.zeros((len(follower), largest), bool)
    last_link = np.full(len(contacts.start) - 1, -1, np.int32)
    _count_paths(
        contacts.start, contacts.rows, week, follower, followee, bounds, links, last_link, paths, tied
    )

    block_size = np.repeat(np.diff(bounds), np.diff(bounds))
    column = np.arange(len(follower)) - np.repeat(bounds[:-1], np.diff(bounds))
    one, other_column = np.nonzero(~tied & (np.arange(largest) < column[:, None]))
    other = one - column[one] + other_column
    at_risk = np.flatnonzero(~tied.ravel()[other * largest + column[one]])
    one, other = one[at_risk], other[at_risk]
    logs = np.log1p(np.arange(paths.max() + 1, dtype=np.float32))[paths.reshape(-1, 2).T]
    own_place = np.arange(len(follower)) * largest + column
    own = logs.take(own_place, 1)
    formed = own.take(one, 1) + own.take(other, 1)
    swapped = logs.take(one * largest + column[other], 1) + logs.take(other * largest + column[one], 1)
    numbers = (one + first_tie).astype(np.int32), (other + first_tie).astype(np.int32)
    weight = (1 / block_size).astype(np.float32)[one]  # so that each tie counts about equally
    return Swaps(*numbers, weight, formed - swapped, formed + swapped > 0), own


@kernel
def _fill_contacts(
    rows: Array, free: Array, follower: Array, followee: Array, first_week: Array, end_week: Array
) -> None:
    for spell in range(len(follower)):
        agent, other = follower[spell], followee[spell]
        for direction in range(2):
            row = free[agent]
            free[agent] += 1
            rows[row, OTHER], rows[row, DIRECTION] = other, direction
            rows[row, FIRST_WEEK], rows[row, END_WEEK] = first_week[spell], end_week[spell]
            agent, other = other, agent


@kernel
def _count_paths(
    start: Array,
    rows: Array,
    week: int,
    follower: Array,
    followee: Array,
    bounds: Array,
    links: Array,
    last_link: Array,
    paths: Array,
    tied: Array,
) -> None:
    """Fill `paths` and `tied` for each tie's follower and each followee of its block.

    Each agent heads a chain of links (agent, column, direction, previous link) to the block's followees.
    """
    for block in range(len(bounds) - 1):
        first, stop, size = bounds[block], bounds[block + 1], 0
        for tie in range(first, stop):
            agent, direction = np.int64(followee[tie]), SAME
            row, end = start[agent], start[agent + 1]
            while True:
                links[size, 0], links[size, 1], links[size, 2] = agent, tie - first, direction
                links[size, 3], last_link[agent] = last_link[agent], size
                size += 1
                while row < end and rows[row, END_WEEK] <= week:
                    row += 1
                if row == end or rows[row, FIRST_WEEK] > week:
                    break
                agent, direction = rows[row, OTHER], rows[row, DIRECTION]
                row += 1
        for tie in range(first, stop):
            for column in range(stop - first):
                tied[tie, column] = follower[tie] == followee[first + column]
            for row in range(start[follower[tie]], start[follower[tie] + 1]):
                if rows[row, FIRST_WEEK] > week + 1:
                    break
                link = last_link[np.uint32(rows[row, OTHER])]
                while link >= 0:
                    if links[link, 2] == SAME:
                        tied[tie, links[link, 1]] = True
                    elif rows[row, FIRST_WEEK] <= week < rows[row, END_WEEK]:
                        forward = rows[row, DIRECTION] == OUT and links[link, 2] == IN
                        paths[tie, links[link, 1], TWO_PATH if forward else OTHER_PATH] += 1
                    link = links[link, 3]
        for link in range(size):
            last_link[np.uint32(links[link, 0])] = -1
