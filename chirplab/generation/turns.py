"""Who chooses when, and from whom. None of it depends on the choices, so it is drawn beforehand."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from chirplab.core.kernels import Array, kernel
from chirplab.generation.options import FOUNDERS, GrowOptions
from chirplab.network.random import STEP, below, new_state

FOUNDING_TIES = np.array([(later, earlier) for earlier, later in combinations(range(FOUNDERS), 2)], np.int32)
NO_TIES = FOUNDING_TIES[:0]
ANY_NUMBER = 0


@dataclass(frozen=True, eq=False)
class Turns:
    """At turn t, `chooser[t]` picks `picks[t]` of `offered[t, :n_offered[t]]`, listed in that order."""

    people: pl.DataFrame  # row i holds the attributes of node i; the column `agent` is i
    first_ties: Array
    chooser: Array
    offered: Array
    n_offered: Array
    picks: Array

    def starting_degrees(self) -> Array:
        return np.bincount(self.first_ties.ravel(), minlength=self.people.height).astype(np.int32)


def growth_turns(options: GrowOptions, rng: np.random.Generator) -> Turns:
    """Newcomers arrive in order of number. While there are fewer members than links, they tie to all."""
    people = pl.DataFrame({"agent": np.arange(options.nodes)})
    if options.attribute:
        group = rng.integers(len(options.groups), size=options.nodes)
        group[:FOUNDERS] = np.resize(rng.permutation(len(options.groups)), FOUNDERS)
        people = people.with_columns(pl.Series(options.attribute, options.groups).gather(group))
    chooser = np.arange(FOUNDERS, options.nodes, dtype=np.int32)
    listed = 0 if options.rule == "preferential" else options.candidates
    offered = np.zeros((len(chooser), listed), np.int32)
    if listed:
        _draw_offers(chooser, chooser, offered, new_state(rng))
    picks = np.minimum(chooser, options.links)
    return Turns(people, FOUNDING_TIES, chooser, offered, np.minimum(chooser, listed), picks)


def friendship_turns(
    people: pl.DataFrame, candidates: int, mean_friends: float | None, rng: np.random.Generator
) -> Turns:
    """Every persona has one turn, in a shuffled order."""
    size = people.height
    chooser = rng.permutation(size).astype(np.int32)
    offered = np.zeros((size, candidates), np.int32)
    _draw_offers(chooser, np.full(size, size, np.int32), offered, new_state(rng))
    picks = np.full(size, ANY_NUMBER, np.int32)
    if mean_friends is not None:
        picks[:] = np.clip(np.rint(rng.exponential(mean_friends, size)), 1, candidates)
    return Turns(people, NO_TIES, chooser, offered, np.full(size, candidates, np.int32), picks)


@kernel
def _draw_offers(chooser: Array, population: Array, offered: Array, state: Array) -> None:
    """Fill row t with distinct nodes below `population[t]`, other than the chooser, in random order."""
    # Each turn shuffles only the front of the pool, so its cost does not grow with the population.
    pool = np.empty(population[-1], np.int32)
    for node in range(len(pool)):
        pool[node] = node
    counter = state[0]
    for turn in range(len(chooser)):
        place = filled = 0
        while filled < offered.shape[1] and place < population[turn]:
            counter += STEP
            other = place + below(counter, population[turn] - place)
            pool[place], pool[other] = pool[other], pool[place]
            if pool[place] != chooser[turn]:
                offered[turn, filled] = pool[place]
                filled += 1
            place += 1
