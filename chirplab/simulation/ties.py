"""How simulated agents come to follow each other.

Accounts are offered to agents one at a time, and an offer of j to i is taken with a chance proportional to
exp(selection · |z_i − z_j|). A refused offer is not replaced, so the rate of a new tie is

    activity_i · exposure_ij · exp(selection · |z_i − z_j|),

where exposure is j's popularity, raised within the circles of `exposure` and along paths of two ties.
"""

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array, kernel, task_rng
from chirplab.network.weekly import NEVER
from chirplab.simulation.exposure import Exposure
from chirplab.simulation.options import SimulationOptions

FOLLOWER, FOLLOWEE, WEEK, END_WEEK = range(4)  # the columns of a spell
START, SIZE, ROOM = range(3)  # the columns that place an agent's spells in the pool

FOLLOW_BACK_PACE = 0.5  # the weekly chance that a follow-back still to come is made
MAX_OFFERS_AT_ONCE = 200_000
MIN_SHARE_TAKEN = 1e-3


class GrowingNetwork:
    """Spells in the order they began, with look-ups by pair and by follower."""

    def __init__(self, options: SimulationOptions, agents: pl.DataFrame, present: Array) -> None:
        self.options, self.exposure = options, Exposure(options, agents)
        self.rng = rng = task_rng(options.seed, 2)
        self.sizes = _ties_by_week(options, present)
        total = options.n_ties
        self.size = 0
        self.spells = np.empty((total, 4), np.int32)
        self.lifetime = np.full(total, NEVER, np.int32)
        if options.unfollow:
            self.lifetime[:] = np.minimum(rng.geometric(options.unfollow, total), NEVER)
        self.return_delay = np.where(
            rng.random(total) < options.reciprocity, rng.geometric(FOLLOW_BACK_PACE, total) - 1, NEVER
        ).astype(np.int32)
        self.owed = np.empty(0, np.int64)
        self.by_pair = np.full(2 ** (2 * total).bit_length(), -1, np.int32)
        self.by_follower = np.zeros((options.agents + 1, 3), np.int64)
        self.pool = np.empty(4 * total, np.int32)

    def grow(self, week: int, z: Array) -> None:
        """Add this week's follow-backs and new ties, until the week has its number."""
        first, size = self.size, self.sizes[week - 1]
        if week == 1:  # which stands for all that came before, so nothing is still owed
            self.return_delay[:size][self.return_delay[:size] < NEVER] = 0
        due = self.spells[self.owed, WEEK] + self.return_delay[self.owed] <= week
        returned = self.spells[self.owed[due]]
        self._take(week, size, returned[:, FOLLOWEE], returned[:, FOLLOWER], z, None)

        offers_per_tie = 1.5
        while self.size < size:
            before = self.size
            count = min(int((size - before) * offers_per_tie) + 50, MAX_OFFERS_AT_ONCE)
            follower, stranger = self.exposure.offers(week, z, count, self.rng)
            self._take(week, size, follower, stranger, z, self.rng.random((count, 4)))
            offers_per_tie = 1.2 * count / max(self.size - before, 0.25)
            if (
                self.size < size
                and count == MAX_OFFERS_AT_ONCE
                and self.size - before < MIN_SHARE_TAKEN * count
            ):
                raise InputError(
                    f"Week {week} has too few likely pairs left for its ties. "
                    "Ask for fewer ties, more agents, smaller spreads or weaker selection."
                )
        delay = self.return_delay[first : self.size]
        self.owed = np.concatenate([self.owed[~due], first + np.flatnonzero((delay > 0) & (delay < NEVER))])

    def so_far(self) -> tuple[Array, Array]:
        """The spells made, and their weights."""
        return self.spells[: self.size], np.ones(self.size)

    def follows(self) -> pl.DataFrame:
        table = pl.DataFrame(self.spells, ["follower", "followee", "week", "end_week"], orient="row")
        return table.with_columns(
            pl.col("follower", "followee").cast(pl.Int64),
            end_week=pl.when(pl.col("end_week") <= self.options.weeks).then("end_week"),
        )

    def _take(
        self, week: int, size: int, follower: Array, offered: Array, z: Array, draws: Array | None
    ) -> None:
        """Without `draws`, the offers are follow-backs."""
        self.size = _take_offers(
            (self.spells, self.by_pair, self.by_follower, self.pool),
            (self.lifetime, self.return_delay),
            (
                follower.astype(np.int64),
                offered.astype(np.int64),
                np.empty((0, 4)) if draws is None else draws,
            ),
            z,
            float(self.options.selection),
            float(max(self.options.selection, 0) * np.ptp(z)),
            float(self.options.closure),
            week,
            self.size,
            size,
        )


def _ties_by_week(options: SimulationOptions, present: Array) -> list[int]:
    """Ties made by the end of each week. After week 1 they come in proportion to the agents present."""
    later = np.append(0, np.cumsum(present[1:].sum(axis=1)))
    share = options.initial_ties + (1 - options.initial_ties) * later / max(later[-1], 1)
    return [*(round(options.n_ties * value) for value in share[:-1].tolist()), int(options.n_ties)]


@kernel
def _take_offers(
    network: tuple[Array, Array, Array, Array],
    fates: tuple[Array, Array],
    offers: tuple[Array, Array, Array],
    z: Array,
    selection: float,
    highest_log_rate: float,
    closure: float,
    week: int,
    size: int,
    full: int,
) -> int:
    spells, by_pair, by_follower, pool = network
    lifetime, return_delay = fates
    follower, offered, draws = offers
    for offer in range(len(follower)):
        i, j = follower[offer], offered[offer]
        follows_back = len(draws) == 0
        if not follows_back:
            if draws[offer, 0] < closure:
                via = _some_followee(spells, by_follower, pool, i, week, draws[offer, 1])
                j = _some_followee(spells, by_follower, pool, via, week, draws[offer, 2])
            if j < 0 or i == j or draws[offer, 3] > np.exp(selection * abs(z[i] - z[j]) - highest_log_rate):
                continue
        while size < full:
            slot = _slot(spells, by_pair, i, j)
            if by_pair[slot] >= 0 and spells[by_pair[slot], END_WEEK] >= week:
                break
            by_pair[slot] = size
            spells[size, FOLLOWER], spells[size, FOLLOWEE] = i, j
            spells[size, WEEK], spells[size, END_WEEK] = week, min(week + lifetime[size], NEVER)
            _append(by_follower, pool, i, size)
            if follows_back:
                return_delay[size] = NEVER
            size += 1
            if return_delay[size - 1] > 0:
                break
            i, j, follows_back = j, i, True
        if size == full:
            break
    return size


@kernel
def _slot(spells: Array, by_pair: Array, i: int, j: int) -> int:
    """Where a hash table keeps the pair's latest spell, or would."""
    slot = ((i * 0x2545F4914F6CDD1D + j * 0x5851F42D4C957F2D) >> 24) & (len(by_pair) - 1)
    while by_pair[slot] >= 0 and (
        spells[by_pair[slot], FOLLOWER] != i or spells[by_pair[slot], FOLLOWEE] != j
    ):
        slot = (slot + 1) & (len(by_pair) - 1)
    return slot


@kernel
def _append(by_follower: Array, pool: Array, i: int, spell: int) -> None:
    """A full list moves to the pool's free end, which the last row marks, with twice the room."""
    start, size = by_follower[i, START], by_follower[i, SIZE]
    if size == by_follower[i, ROOM]:
        free = by_follower[-1, START]
        for place in range(size):
            pool[free + place] = pool[start + place]
        by_follower[i, START], by_follower[i, ROOM] = free, max(2 * size, 1)
        by_follower[-1, START] += by_follower[i, ROOM]
    pool[by_follower[i, START] + size] = spell
    by_follower[i, SIZE] += 1


@kernel
def _some_followee(spells: Array, by_follower: Array, pool: Array, i: int, week: int, draw: float) -> int:
    """The followee in one of i's spells, or −1 if that spell has ended or there is none."""
    if i < 0 or by_follower[i, SIZE] == 0:
        return -1
    spell = pool[by_follower[i, START] + int(draw * by_follower[i, SIZE])]
    return spells[spell, FOLLOWEE] if spells[spell, END_WEEK] >= week else -1


@kernel
def followee_means(spells: Array, weight: Array, week: int, scores: Array, default: float) -> Array:
    """Each agent's weighted mean score among those it follows in `week`, or `default` if nobody."""
    total, count = np.zeros(len(scores)), np.zeros(len(scores))
    for spell in range(len(spells)):
        if spells[spell, END_WEEK] > week:
            total[spells[spell, FOLLOWER]] += weight[spell] * scores[spells[spell, FOLLOWEE]]
            count[spells[spell, FOLLOWER]] += weight[spell]
    for agent in range(len(scores)):
        total[agent] = total[agent] / count[agent] if count[agent] else default
    return total
