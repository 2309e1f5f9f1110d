"""A Markov chain over the simple graphs with given degrees and given counts of ties between classes.

Each agent has a class as a follower and a class as a followee. Two followers of one class can
exchange followees, and two followees of one class can exchange followers, without changing any count.
Dealing out two agents' lists anew (a Curveball trade) makes many such exchanges at once, reads memory
in order, and needs no table of all ties. Every move is as likely as its reverse, and a rejected move
is a step, so the chain's stationary distribution is uniform.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chirplab.core.kernels import Array, kernel, prefetch
from chirplab.network.graph import Graph, fill_reversed
from chirplab.network.random import STEP, below, new_state, next_below, shuffle

# Chosen from the decay that `python -m benchmarks.chain_mixing` measures.
BURN_IN_DRAWS = 10
# Small graphs have tight constraints and mix more slowly for each round, but their rounds are cheap.
TIES_MOVED_BETWEEN_DRAWS = 2_000
MOST_EXTRA_ROUNDS = 15
ROTATIONS_A_ROUND = 32
AHEAD, TIES_A_CACHE_LINE = 6, 16


class Groups(NamedTuple):
    """Group g is `members[start[g]:start[g + 1]]`."""

    members: Array
    start: Array


class Chain:
    """Classes are integers from 0, one for each node."""

    def __init__(
        self, graph: Graph, follower_class: Array, followee_class: Array, rng: np.random.Generator
    ) -> None:
        self.graph = graph
        self.state = new_state(rng)
        self.classes = follower_class.astype(np.int64), followee_class.astype(np.int64)
        self.followers = grouped(graph.out_degree > 0, follower_class)
        self.followees = grouped(graph.in_degree > 0, followee_class)
        self.alike = grouped(np.full(graph.n_nodes, True), *self.classes, graph.out_degree, graph.in_degree)

    def draws(self, count: int, rounds_apart: int = 1) -> Iterator[Graph]:
        """Yield successive states, after burn-in."""
        return map(self.advance, rounds_before_draws(self.graph, count, rounds_apart))

    def advance(self, rounds: int) -> Graph:
        """Run rounds in which every agent trades once on each side, and return the new state."""
        out_start, in_start = self.graph.start, self.graph.reversed.start
        followee, follower = self.graph.followee.copy(), np.empty_like(self.graph.followee)
        groups = *self.followers, *self.followees, *self.alike
        _run_rounds(rounds, out_start, followee, in_start, follower, *self.classes, *groups, self.state)
        self.graph = Graph.with_reversed(Graph(out_start, followee), Graph(in_start, follower))
        return self.graph


def rounds_before_draws(graph: Graph, count: int, rounds_apart: int) -> list[int]:
    """The first draw waits for burn-in."""
    rounds_apart += min(TIES_MOVED_BETWEEN_DRAWS // max(graph.n_ties, 1), MOST_EXTRA_ROUNDS)
    return [rounds_apart if draw else rounds_apart * BURN_IN_DRAWS for draw in range(count)]


def grouped(included: Array, *keys: Array) -> Groups:
    """Group the included nodes that agree on every key."""
    members = np.lexsort(keys).astype(np.int32)
    members = members[included[members]]
    changes = np.diff(np.array(keys, np.int64)[:, members], prepend=-1, append=-1).any(axis=0)
    return Groups(members, np.flatnonzero(changes))


@kernel
def _run_rounds(
    rounds: int,
    out_start: Array,
    followee: Array,
    in_start: Array,
    follower: Array,
    follower_class: Array,
    followee_class: Array,
    followers: Array,
    follower_groups: Array,
    followees: Array,
    followee_groups: Array,
    alike: Array,
    alike_groups: Array,
    state: Array,
) -> None:
    same_name = np.arange(len(out_start) - 1).astype(np.int32)
    for _ in range(rounds):
        _rotate_followees(out_start, followee, follower_class, followee_class, state)
        _trade_within_classes(out_start, followee, followers, follower_groups, state)
        # Renaming agents of equal classes and degrees is the same as shuffling their scores.
        fill_reversed(out_start, followee, in_start, follower, renamed_within(alike, alike_groups, state))
        _trade_within_classes(in_start, follower, followees, followee_groups, state)
        fill_reversed(in_start, follower, out_start, followee, same_name)


@kernel
def renamed_within(members: Array, classes: Array, state: Array) -> Array:
    shuffled = members.copy()
    for group in range(len(classes) - 1):
        if classes[group + 1] - classes[group] > 1:
            shuffle(shuffled[classes[group] : classes[group + 1]], state)
    name = np.empty_like(members)
    for place in range(len(members)):
        name[members[place]] = shuffled[place]
    return name


@kernel
def _trade_within_classes(start: Array, partner: Array, members: Array, classes: Array, state: Array) -> None:
    mark = np.zeros(len(start) - 1, np.int32)
    pool = np.empty(2 * len(start), np.int32)
    for group in range(len(classes) - 1):
        nodes = members[classes[group] : classes[group + 1]]
        shuffle(nodes, state)
        for place in range(1, len(nodes)):
            _fetch_list(start, partner, nodes[min(place + AHEAD, len(nodes) - 1)])
            _exchange_lists(start, partner, nodes[place], nodes[next_below(state, place + 1)])
        for place in range(1, len(nodes), 2):
            _trade(start, partner, nodes[place - 1], nodes[place], mark, pool, state)


@kernel
def _fetch_list(start: Array, partner: Array, node: int) -> None:
    for tie in range(start[node], start[node + 1], TIES_A_CACHE_LINE):
        prefetch(partner, tie)


@kernel
def _exchange_lists(start: Array, partner: Array, a: int, b: int) -> None:
    """A trade leaves half the ties in place; handing over whole lists first moves nearly all."""
    of_a, of_b = partner[start[a] : start[a + 1]], partner[start[b] : start[b + 1]]
    if len(of_a) != len(of_b):
        return
    makes_self_tie = False
    for place in range(len(of_a)):
        makes_self_tie |= (of_a[place] == b) | (of_b[place] == a)
    if not makes_self_tie:
        for place in range(len(of_a)):
            of_a[place], of_b[place] = of_b[place], of_a[place]


@kernel
def _trade(start: Array, partner: Array, a: int, b: int, mark: Array, pool: Array, state: Array) -> None:
    """Deal the partners that only one of a and b has back to them, uniformly."""
    of_a, of_b = partner[start[a] : start[a + 1]], partner[start[b] : start[b + 1]]
    # Each node trades once while `mark` lives, so these two values are this trade's own.
    listed_by_a, stays = a + 1, -(a + 1)
    for other in of_a:
        mark[np.uint32(other)] = listed_by_a
    mark[a] = listed_by_a
    pooled = next_a = next_b = 0
    for other in of_b:
        if mark[np.uint32(other)] == listed_by_a:
            mark[other] = stays
            of_b[next_b] = other
            next_b += 1
        else:
            pool[np.uint64(pooled)] = other
            pooled += 1
    mark[b] = stays
    for other in of_a:
        if mark[np.uint32(other)] == stays:
            of_a[next_a] = other
            next_a += 1
        else:
            pool[np.uint64(pooled)] = other
            pooled += 1

    counter = state[0]
    slot_a, slot_b, end_a = start[a] + next_a, start[b] + next_b, start[a + 1]
    for dealt in range(pooled):
        counter += STEP
        to_a = np.int64(below(counter, pooled - dealt) < end_a - slot_a)
        # Arithmetic in place of a branch that would be mispredicted half the time.
        partner[np.uint64(slot_b + to_a * (slot_a - slot_b))] = pool[dealt]
        slot_a += to_a
        slot_b += 1 - to_a
    state[0] = counter


@kernel
def _rotate_followees(
    out_start: Array, followee: Array, follower_class: Array, followee_class: Array, state: Array
) -> None:
    """Pass followees round a ring of ties, if every constraint still holds.

    Exchanges between two agents cannot reach every graph: they never reverse a directed triangle.
    """
    if len(followee) < 3:
        return
    for _ in range(ROTATIONS_A_ROUND):
        size = 3
        while size < len(followee) and next_below(state, 3) == 0:
            size += 1
        ring = np.empty(size, np.int64)
        source = np.empty(size, np.int64)
        for place in range(size):
            ring[place] = next_below(state, len(followee))
            source[place] = np.searchsorted(out_start, ring[place], side="right") - 1
        if _can_rotate(out_start, followee, follower_class, followee_class, ring, source):
            first = followee[ring[0]]
            for place in range(size - 1):
                followee[ring[place]] = followee[ring[place + 1]]
            followee[ring[size - 1]] = first


@kernel
def _can_rotate(
    out_start: Array,
    followee: Array,
    follower_class: Array,
    followee_class: Array,
    ring: Array,
    source: Array,
) -> bool:
    size = len(ring)
    for place in range(size):
        node, target = source[place], followee[ring[(place + 1) % size]]
        surplus = 0  # of ties between these two classes, after the rotation
        for other in range(size):
            old, new = followee[ring[other]], followee[ring[(other + 1) % size]]
            if other != place and (ring[other] == ring[place] or (source[other] == node and new == target)):
                return False
            if follower_class[source[other]] == follower_class[node]:
                surplus += followee_class[new] == followee_class[target]
                surplus -= followee_class[old] == followee_class[target]
        if surplus or target == node:
            return False
        for followed in followee[out_start[node] : out_start[node + 1]]:
            if followed == target:
                return False
    return True
