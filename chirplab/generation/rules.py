"""Networks built by a rule in place of an LLM, in time linear in their size."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from chirplab.core.kernels import Array, kernel
from chirplab.generation.built import DECISIONS, BuiltNetwork
from chirplab.generation.choice.terms import (
    DEGREE_TERMS,
    POSITION,
    attribute_term,
    degree_term,
    position_term,
)
from chirplab.generation.turns import Turns
from chirplab.network.random import STEP, below, new_state


def build_by_rule(
    turns: Turns, rule: str, weights: Mapping[str, float], degrees_shown: bool, rng: np.random.Generator
) -> BuiltNetwork:
    """Play every turn.

    Under `logit`, a chooser takes the candidates of highest utility plus Gumbel noise, which is to pick
    one after another with probability proportional to exp(utility). `partial-preferential` is that rule
    with utility ln(degree). Under `highest-degree`, noise only settles equal degrees.
    """
    chosen = np.zeros((len(turns.chooser), turns.picks.max()), np.int32)
    lists = {}
    if rule == "preferential":
        _attach_preferentially(turns.first_ties, turns.chooser, turns.picks, chosen, new_state(rng))
    else:
        possible_degrees = np.arange(turns.people.height + 1)
        if rule == "highest-degree":
            utility, appeal = rng.random(turns.offered.shape), possible_degrees.astype(np.float64)
        else:
            weights = {"degree": 1.0} if rule == "partial-preferential" else weights
            utility = _utility_apart_from_degree(turns, weights, rng)
            appeal = np.sum(
                [weights.get(term, 0) * degree_term(term, possible_degrees) for term in DEGREE_TERMS], 0
            )
        seen = np.zeros_like(turns.offered)
        offers = turns.chooser, turns.offered, turns.n_offered, turns.picks
        _take_the_best(*offers, utility, appeal, turns.starting_degrees(), seen, chosen)
        lists["offered"] = _as_lists(turns.offered, turns.n_offered)
        if degrees_shown:
            lists["degrees"] = _as_lists(seen, turns.n_offered)
    made = np.column_stack(
        [np.repeat(turns.chooser, turns.picks), chosen[np.arange(chosen.shape[1]) < turns.picks[:, None]]]
    )
    steps = np.arange(len(chosen), dtype=np.int32)
    logged = pl.DataFrame(
        {"step": steps, "chooser": turns.chooser, "chosen": _as_lists(chosen, turns.picks), **lists}
    )
    decisions = logged.match_to_schema(DECISIONS, missing_columns="insert")
    return BuiltNetwork(turns.people, np.concatenate([turns.first_ties, made]), decisions)


def _utility_apart_from_degree(turns: Turns, weights: Mapping[str, float], rng: np.random.Generator) -> Array:
    utility = rng.standard_exponential(turns.offered.shape)
    np.negative(np.log(utility, out=utility), out=utility)  # Gumbel noise, at half the cost of rng.gumbel
    for term, weight in weights.items():
        if term == POSITION:
            utility += weight * position_term(np.arange(utility.shape[1]), turns.n_offered[:, None])
        elif term not in DEGREE_TERMS:
            utility += weight * attribute_term(term, turns.people, turns.chooser[:, None], turns.offered)
    return utility


def _as_lists(rows: Array, lengths: Array) -> pl.Series:
    lists = pl.Series(rows.ravel()).reshape(rows.shape).arr.to_list()
    # Only the first turns have short lists, and cutting copies.
    full_from = int(np.flatnonzero(lengths < rows.shape[1]).max(initial=0)) + 1
    short = pl.select(pl.lit(lists[:full_from]).list.head(pl.lit(pl.Series(lengths[:full_from]))))
    return pl.concat([short.to_series(), lists[full_from:]])


@kernel
def _take_the_best(
    chooser: Array,
    offered: Array,
    n_offered: Array,
    picks: Array,
    utility: Array,
    appeal: Array,
    degree: Array,
    seen: Array,
    chosen: Array,
) -> None:
    """Fill `chosen`, and `seen` with the degrees on offer. `appeal[k]` is the utility of degree k."""
    turn_of = np.zeros(len(degree), np.int32)  # 1 + a node's turn, once it has had it
    total = np.empty(offered.shape[1])
    for turn in range(len(chooser)):
        for place in range(n_offered[turn]):
            seen[turn, place] = degree[offered[turn, place]]
            total[place] = utility[turn, place] + appeal[seen[turn, place]]
        for pick in range(picks[turn]):
            best, highest = 0, -np.inf
            for place in range(n_offered[turn]):
                if total[place] > highest:
                    best, highest = place, total[place]
            total[best] = -np.inf
            friend = chosen[turn, pick] = offered[turn, best]
            is_new, theirs = True, turn_of[friend] - 1
            for earlier in range(picks[theirs] if theirs >= 0 else 0):
                is_new &= chosen[theirs, earlier] != chooser[turn]
            degree[friend] += is_new
            degree[chooser[turn]] += is_new
        turn_of[chooser[turn]] = turn + 1


@kernel
def _attach_preferentially(
    first_ties: Array, chooser: Array, picks: Array, chosen: Array, state: Array
) -> None:
    """A uniform draw from the ends of all ties is a draw in proportion to degree."""
    ends = np.empty(first_ties.size + 2 * chosen.size, np.int32)
    taken_by = np.zeros(chooser[-1], np.int32)
    size, counter = 0, state[0]
    for tie in range(len(first_ties)):
        ends[size], ends[size + 1] = first_ties[tie, 0], first_ties[tie, 1]
        size += 2
    for turn in range(len(chooser)):
        before, pick = size, 0
        while pick < picks[turn]:
            counter += STEP
            member = ends[below(counter, before)]
            if taken_by[member] != chooser[turn]:
                taken_by[member] = chooser[turn]
                chosen[turn, pick] = member
                ends[size], ends[size + 1] = member, chooser[turn]
                size, pick = size + 2, pick + 1
