"""What has passed between two agents by a given week."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chirplab.core.kernels import Array, kernel, prefetch
from chirplab.network.pairs import is_first_of_pair
from chirplab.network.weekly import WeeklyNetwork

AHEAD = 32  # pairs
HISTORY_TERMS = ("earlier_contact", "recency", "sent_before", "received_before")


class Past(NamedTuple):
    """One direction of each pair: its contacts' weight by week t, the last such week or 0, and the next."""

    weight: Array
    last_week: Array
    begins_next: Array


@dataclass(frozen=True, eq=False)
class PairHistory:
    """Each week of contact, for interactions; otherwise the start of each spell. Ordered by pair and week."""

    follower: Array
    followee: Array
    week: Array
    weight_so_far: Array
    start: Array
    maybe_tied: Array  # a bit for each hash of a pair, which spares most pairs the search
    terms: tuple[str, ...]  # none unless contacts are renewed

    @classmethod
    def of(cls, network: WeeklyNetwork) -> "PairHistory":
        rows = network.contacts or network
        follower, followee = rows.follower, rows.followee
        so_far = np.ones(len(follower), np.float32)
        if network.contacts is not None:  # over the least, so that the weights' unit does not matter
            so_far[:] = network.contacts.weight / network.contacts.weight.min(initial=np.inf)
        words = np.zeros(2 ** int(np.log2(len(follower) / 2 + 1)), np.int64)
        _mark_and_add_up(follower, followee, words, so_far)
        terms = () if network.contacts is None else HISTORY_TERMS[: 4 if network.directed else 3]
        start = follower.searchsorted(np.arange(network.n_agents + 1, dtype=follower.dtype))
        return cls(follower, followee, rows.first_week, so_far, start, words, terms)

    @cached_property
    def is_first(self) -> Array:
        """Marks each pair's first row."""
        return is_first_of_pair(self.follower, self.followee)

    def past(self, follower: Array, followee: Array, week: Array) -> Past:
        rows = self.maybe_tied, self.start, self.followee, self.week, self.weight_so_far
        past = Past(*(np.zeros(len(week), kind) for kind in (np.float32, np.int32, bool)))
        _look_up(*rows, follower, followee, week, *past)
        return past

    def values(self, follower: Array, followee: Array, week: Array) -> tuple[Array, Array]:
        """The `terms` of each pair in week t, and whether it is at risk of a tie that did not form.

        A pair with a contact in week t + 1, either way, is not. Unless contacts are renewed, nor is one that
        was ever tied before.
        """
        sent, received = self.past(follower, followee, week), self.past(followee, follower, week)
        last = np.maximum(sent.last_week, received.last_week)
        at_risk = ~(sent.begins_next | received.begins_next) & (follower != followee)
        if not self.terms:
            return np.empty((0, len(week)), np.float32), at_risk & (last == 0)
        values = [last > 0, (last > 0) / (1 + week - last), np.log1p(sent.weight), np.log1p(received.weight)]
        return np.array(values[: len(self.terms)], np.float32), at_risk


@kernel
def _bit(follower: int, followee: int, n_words: int) -> tuple[int, int]:
    """A pair's word, and its bit in that."""
    mixed = ((follower << 32) + followee) * 0x2545F4914F6CDD1D
    return (mixed >> 38) & (n_words - 1), 1 << ((mixed >> 32) & 63)


@kernel
def _mark_and_add_up(follower: Array, followee: Array, words: Array, weight: Array) -> None:
    """Set each pair's bit, and make each row's weight that of its pair so far."""
    for row in range(len(follower)):
        word, bit = _bit(follower[row], followee[row], len(words))
        words[word] |= bit
        if row and follower[row] == follower[row - 1] and followee[row] == followee[row - 1]:
            weight[row] += weight[row - 1]


@kernel
def _look_up(
    maybe_tied: Array,
    start: Array,
    receiver: Array,
    began: Array,
    so_far: Array,
    follower: Array,
    followee: Array,
    week: Array,
    weight: Array,
    last_week: Array,
    begins_next: Array,
) -> None:
    for pair in range(len(week)):
        soon = min(pair + AHEAD, len(week) - 1)
        prefetch(maybe_tied, _bit(follower[soon], followee[soon], len(maybe_tied))[0])
        word, bit = _bit(follower[pair], followee[pair], len(maybe_tied))
        if not maybe_tied[word] & bit:
            continue
        first, stop, other = start[follower[pair]], start[follower[pair] + 1], followee[pair]
        low, high = first, stop
        while low < high:  # find the first row past this pair's week
            middle = np.uint64((low + high) >> 1)
            passed = (receiver[middle] < other) | (
                (receiver[middle] == other) & (began[middle] <= week[pair])
            )
            low, high = (np.int64(middle) + 1, high) if passed else (low, np.int64(middle))
        if low > first and receiver[low - 1] == other:
            weight[pair], last_week[pair] = so_far[low - 1], began[low - 1]
        begins_next[pair] = low < stop and receiver[low] == other and began[low] == week[pair] + 1
