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

from chirplab.core.kernels import Array, bare_kernel
from chirplab.network.graph import Graph
from chirplab.network.nulls.trades import trade_and_turn
from chirplab.network.random import new_state, next_below, shuffle_each

# Chosen from the decay that `python -m benchmarks.chain_mixing` measures.
BURN_IN_DRAWS = 10
# Small graphs have tight constraints and mix more slowly for each round, but their rounds are cheap.
TIES_MOVED_BETWEEN_DRAWS = 2_000
MOST_EXTRA_ROUNDS = 15
ROTATIONS_A_ROUND, LONGEST_RING = 32, 64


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
        self.in_start = np.append(0, graph.in_degree.cumsum())
        self.classes = follower_class.astype(np.int64), followee_class.astype(np.int64)
        self.ring = np.empty(LONGEST_RING, np.int64), np.empty(LONGEST_RING, np.int64)
        self.followers = grouped(graph.out_degree > 0, follower_class)
        self.followees = grouped(graph.in_degree > 0, followee_class)
        self.alike = grouped(np.full(graph.n_nodes, True), *self.classes, graph.out_degree, graph.in_degree)

    def draws(self, count: int, rounds_apart: int = 1) -> Iterator[Graph]:
        """Yield successive states, after burn-in."""
        return map(self.advance, rounds_before_draws(self.graph, count, rounds_apart))

    def advance(self, rounds: int) -> Graph:
        """Run rounds in which every agent trades once on each side, and return the new state."""
        start, in_start, state = self.graph.start, self.in_start, self.state
        followee, follower = self.graph.narrow_followee.copy(), np.empty_like(self.graph.narrow_followee)
        same_name, scratch = np.arange(len(start) - 1, dtype=np.int32), np.empty((2, len(start)), np.uint32)
        for _ in range(rounds):
            _rotate_followees(start, followee, *self.classes, *self.ring, state)
            trade_and_turn(start, followee, *self.followers, same_name, in_start, follower, scratch, state)
            # Renaming agents of equal classes and degrees is the same as shuffling their scores.
            name = renamed_within(self.alike, state)
            trade_and_turn(in_start, follower, *self.followees, name, start, followee, scratch, state)
        self.graph = Graph(start, followee).with_in_degree(self.graph.in_degree)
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


def renamed_within(groups: Groups, state: Array) -> Array:
    """A new name for each node, from its own group."""
    shuffled, name = groups.members.copy(), np.empty_like(groups.members)
    shuffle_each(shuffled, groups.start, state)
    name[groups.members] = shuffled
    return name


@bare_kernel
def _rotate_followees(
    start: Array,
    followee: Array,
    follower_class: Array,
    followee_class: Array,
    ring: Array,
    source: Array,
    state: Array,
) -> None:
    """Pass followees round a ring of ties, if every constraint still holds.

    Exchanges between two agents cannot reach every graph: they never reverse a directed triangle.
    """
    for _ in range(ROTATIONS_A_ROUND if len(followee) >= 3 else 0):
        size = 3
        while size < min(len(followee), len(ring)) and next_below(state, 3) == 0:
            size += 1
        for place in range(size):
            ring[place] = next_below(state, len(followee))
            node, after = 0, len(start) - 1
            while after - node > 1:
                middle = (node + after) // 2
                node, after = (middle, after) if start[middle] <= ring[place] else (node, middle)
            source[place] = node

        is_allowed = True
        for place in range(size):
            node, target = source[place], followee[ring[(place + 1) % size]]
            surplus = 0  # of ties between these two classes, after the rotation
            for other in range(size):
                old, new = followee[ring[other]], followee[ring[(other + 1) % size]]
                is_repeat = ring[other] == ring[place] or (source[other] == node and new == target)
                is_allowed &= other == place or not is_repeat
                if follower_class[source[other]] == follower_class[node]:
                    surplus += followee_class[new] == followee_class[target]
                    surplus -= followee_class[old] == followee_class[target]
            is_allowed &= surplus == 0 and target != node
            for tie in range(start[node], start[node + 1] if is_allowed else 0):
                is_allowed &= followee[tie] != target

        if is_allowed:
            first = followee[ring[0]]
            for place in range(size - 1):
                followee[ring[place]] = followee[ring[place + 1]]
            followee[ring[size - 1]] = first
