"""Swaps: two new ties of one week, i→j and k→l, set against the pair that did not form, i→l and k→j."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.selection.history import TieHistory

TWO_PATH, OTHER_PATH = 0, 1  # i → k → j, and a contact k shared in any other way
OUT, IN, SAME = 0, 1, 2  # an agent follows its contact, is followed by it, or is it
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
    contact: Array  # 2 × the other agent + direction
    first_week: Array
    end_week: Array

    @classmethod
    def from_history(cls, history: TieHistory) -> "Contacts":
        ties, n_agents = history.ties, history.network.n_agents
        count = np.bincount(ties.follower, minlength=n_agents) + np.bincount(
            ties.followee, minlength=n_agents
        )
        start = np.concatenate([[0], np.cumsum(count)])
        contact, spell = np.empty((2, start[-1]), np.uint32)
        _fill_contacts(contact, spell, start[:-1].astype(np.uint32), ties.follower, ties.followee)
        weeks = (week.astype(np.int16).take(spell) for week in (ties.first_week, ties.end_week))
        return cls(start.astype(np.uint32), contact, *weeks)


def list_swaps(contacts: Contacts, task: tuple[int, int, Array, Array, Array]) -> tuple[Swaps, Array]:
    """Return one week's swaps, and each new tie's own log(1 + paths) of either kind.

    The task holds week t, the number of its first tie, and the ties' followers, followees and strata,
    shuffled within each stratum. Strata are cut into blocks, and every two ties of a block make a swap if
    neither swapped pair has ever been tied, either way, by week t + 1. Blocks of b ties add a share
    1/(b − 1) to the variance that all swaps would give, so they are small only in busy weeks.
    """
    week, first_tie, follower, followee, stratum = task
    n_ties, largest = len(follower), int(np.clip(800 / np.sqrt(len(follower)), 4, 64))
    first = np.flatnonzero(np.diff(stratum, prepend=-1))
    size = np.diff(first, append=n_ties)
    first, size = np.repeat(first, size), np.repeat(size, size)
    block = first + (np.arange(n_ties) - first) * -(-size // largest) // size
    bounds = np.flatnonzero(np.diff(block, prepend=-1, append=-1))

    room = np.add.reduceat(contacts.start[follower + 1] - contacts.start[follower] + 1, bounds[:-1]).max()
    chains = np.zeros(len(contacts.start), np.uint32), np.empty((room + 1, 4), np.uint32)
    paths, tied = np.zeros((2, n_ties * largest), np.int32), np.zeros(n_ties * largest, bool)
    spells = contacts.start, contacts.contact, contacts.first_week, contacts.end_week
    _count_paths(*spells, week, follower, followee, bounds, *chains, paths, tied)

    # A pair's place is its followee's tie × largest + its follower's column in the block.
    block_size = np.repeat(np.diff(bounds), np.diff(bounds))
    column = np.arange(n_ties) - np.repeat(bounds[:-1], np.diff(bounds))
    place = np.flatnonzero(~tied & (np.arange(largest) < column[:, None]).ravel())
    one = place // largest
    other = place + (np.arange(n_ties) * (1 - largest) - column)[one]
    opposite = other * largest + column[one]
    at_risk = np.flatnonzero(~tied[opposite])
    one, other = one[at_risk], other[at_risk]
    logs = np.log1p(paths.astype(np.float32))
    own = logs.take(np.arange(n_ties) * largest + column, 1)
    formed = own.take(one, 1) + own.take(other, 1)
    swapped = logs.take(place[at_risk], 1) + logs.take(opposite[at_risk], 1)
    numbers = (one + first_tie).astype(np.int32), (other + first_tie).astype(np.int32)
    weight = (1 / block_size).astype(np.float32)[one]  # so that each tie counts about equally
    return Swaps(*numbers, weight, formed - swapped, formed + swapped > 0), own


@kernel
def _fill_contacts(contact: Array, spell: Array, free: Array, follower: Array, followee: Array) -> None:
    for number in range(len(follower)):
        agent, other = np.uint32(follower[number]), np.uint32(followee[number])
        for direction in (OUT, IN):
            contact[free[agent]], spell[free[agent]] = 2 * other + direction, number
            free[agent] += 1
            agent, other = other, agent


@kernel
def _count_paths(
    start: Array,
    contact: Array,
    first_week: Array,
    end_week: Array,
    week: int,
    follower: Array,
    followee: Array,
    bounds: Array,
    last_link: Array,
    links: Array,
    paths: Array,
    tied: Array,
) -> None:
    """Fill `paths` and `tied` for every follower and followee of each block.

    Each agent heads a chain of links (agent, column, direction, previous link) from the block's followers.
    """
    width = len(tied) // len(follower)
    for block in range(len(bounds) - 1):
        first, stop, size = bounds[block], bounds[block + 1], np.uint32(0)
        if stop - first == 1:
            continue
        for tie in range(first, stop):
            agent, direction = np.uint32(follower[tie]), np.uint32(SAME)
            row, end = start[agent], start[agent + 1]
            while True:
                size = np.uint32(size + 1)
                links[size, 0], links[size, 1], links[size, 2] = agent, tie - first, direction
                links[size, 3], last_link[agent] = last_link[agent], size
                while row < end and end_week[row] <= week:
                    row = np.uint32(row + 1)
                if row == end or first_week[row] > week:
                    break
                agent, direction, row = (
                    np.uint32(contact[row] >> 1),
                    np.uint32(contact[row] & 1),
                    np.uint32(row + 1),
                )
        for tie in range(first, stop):
            for column in range(stop - first):
                tied[tie * width + column] = followee[tie] == follower[first + column]
            for spell in range(start[followee[tie]], start[followee[tie] + 1]):
                if first_week[spell] > week + 1:
                    break
                link = last_link[contact[spell] >> 1]
                while link:
                    pair = np.uint64(tie * width + links[link, 1])
                    if links[link, 2] == SAME:
                        tied[pair] = True
                    else:
                        forward = (links[link, 2] == OUT) & (contact[spell] & 1 == IN)
                        in_force = (first_week[spell] <= week) & (week < end_week[spell])
                        paths[np.uint32(TWO_PATH if forward else OTHER_PATH), pair] += in_force
                    link = links[link, 3]
        for used in range(size):
            last_link[links[np.uint32(used + 1), 0]] = 0
