"""The ties and the mutual pairs of every week, ordered so that a week's changes are a slice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.weekly import WeeklyNetwork

FOLLOWER, SPELL = range(2)


@dataclass(frozen=True, eq=False)
class Spells:
    """Spells as in `WeeklyNetwork`, but ordered by first week."""

    follower: Array
    followee: Array
    first_week: Array
    end_week: Array

    @classmethod
    def ordered(cls, follower: Array, followee: Array, first_week: Array, end_week: Array) -> "Spells":
        order = np.argsort(first_week.astype(np.int16), kind="stable")
        return cls(follower[order], followee[order], first_week[order], end_week[order])

    def begun_by(self, week: int) -> int:
        return int(self.first_week.searchsorted(np.int32(week), side="right"))

    def in_force(self, week: int) -> tuple[Array, Array]:
        return self._ends(np.flatnonzero(self.end_week[: self.begun_by(week)] > week))

    def changed(self, model: str, week: int) -> tuple[Array, Array]:
        """The spells that begin (formation) or end (persistence) between `week` and the next."""
        if model == "formation":
            return self._ends(slice(self.begun_by(week), self.begun_by(week + 1)))
        return self._ends(np.flatnonzero(self.end_week[: self.begun_by(week)] == week + 1))

    def _ends(self, chosen: Array | slice) -> tuple[Array, Array]:
        return self.follower[chosen], self.followee[chosen]


@dataclass(frozen=True, eq=False)
class TieHistory:
    """`mutual` lists each pair once.

    If a tie begins just as its reverse ends, the pair is mutual in the union of the two weeks, which is
    what the formation model sees. Such a pair has an empty spell in `mutual`.
    """

    network: WeeklyNetwork

    @cached_property
    def ties(self) -> Spells:
        network = self.network
        return Spells.ordered(network.follower, network.followee, network.first_week, network.end_week)

    def changed(self, model: str, week: int) -> tuple[Array, Array, int]:
        """The ties that begin or end after `week`, undirected ones once, and how many mutual pairs do."""
        pairs = self.mutual.changed(model, week)
        return (*self.ties.changed(model, week), len(pairs[0])) if self.network.directed else (*pairs, 0)

    @cached_property
    def opposed(self) -> tuple[Array, Array]:
        """Every two spells of the network that join one pair in opposite directions, by their places."""
        network = self.network
        # Each spell from a higher number to a lower is listed under the lower, in order of the higher.
        start = network.follower.searchsorted(np.arange(network.n_agents + 1, dtype=np.int32))
        downward = np.bincount(
            network.followee[network.followee < network.follower], minlength=network.n_agents
        )
        listed_start = np.append(0, downward.cumsum())
        listed = np.empty((listed_start[-1], 2), np.int32)
        _list_downward(network.follower, network.followee, listed_start.copy(), listed)
        lists = start, network.followee, listed_start, listed
        places = np.empty((2, _match(*lists, np.empty((2, 0), np.int32))), np.int32)
        _match(*lists, places)
        return places[0], places[1]

    @cached_property
    def mutual(self) -> Spells:
        network, (one, other) = self.network, self.opposed
        first_week = np.maximum(network.first_week[one], network.first_week[other])
        end_week = np.minimum(network.end_week[one], network.end_week[other])
        met = first_week <= end_week
        return Spells.ordered(
            network.follower[one[met]], network.followee[one[met]], first_week[met], end_week[met]
        )


@kernel
def _list_downward(follower: Array, followee: Array, free: Array, listed: Array) -> None:
    for spell in range(len(followee)):
        if followee[spell] < follower[spell]:
            place = np.uint64(free[followee[spell]])
            listed[place, FOLLOWER], listed[place, SPELL] = follower[spell], spell
            free[followee[spell]] += 1


@kernel
def _match(start: Array, followee: Array, listed_start: Array, listed: Array, places: Array) -> int:
    """Count the opposed spells, and write as many as `places` has room for."""
    size = 0
    for node in range(len(start) - 1):
        place, stop = listed_start[node], listed_start[node + 1]
        for spell in range(start[node], start[node + 1]):
            while place < stop and listed[place, FOLLOWER] < followee[spell]:
                place += 1
            match = place
            while match < stop and listed[match, FOLLOWER] == followee[spell]:
                if size < places.shape[1]:
                    places[0, size], places[1, size] = spell, listed[match, SPELL]
                size += 1
                match += 1
    return size
