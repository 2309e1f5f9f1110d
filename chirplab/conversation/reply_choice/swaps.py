"""Pairs of replies that could have exchanged their parents, and what each choice offered."""

from dataclasses import dataclass
from math import erf, exp, log, pi, sqrt

import numpy as np

from chirplab.conversation.threads import Threads
from chirplab.core.kernels import Array, bare_kernel

TERMS = ("absdiff", "recency", "contact", "reciprocity", "addressed", "opening")
PARTNERS = 8  # each reply is paired with at most this many of the next ones in its thread


@dataclass(frozen=True, eq=False)
class Swaps:
    """`contrast` has a row for each pair of replies: its terms, less those with the parents swapped."""

    first: Array
    second: Array
    contrast: Array

    @classmethod
    def find(cls, threads: Threads, replies: Array, usual: Array, variance: Array, score: Array) -> "Swaps":
        """`usual` is the replier's usual score, and `variance` that of its gap to a post's `score`."""
        agent, parent = threads.agent, threads.parent
        pairs = np.empty((2, PARTNERS * len(replies)), np.int32)
        first, second = pairs[:, : _fill_pairs(replies, threads.thread, parent, agent, pairs)].copy()
        del pairs
        size = 2 ** int(np.log2(1.5 * len(agent) + 1) + 1)
        met = np.full(size, -1, np.int64), np.full((size, 2), len(agent), np.int32)
        _fill_first_replies(agent, parent, threads.turn, *met)
        observed, contrast = (np.empty((len(rows), len(TERMS)), np.float32) for rows in (agent, first))
        posts = agent, parent, threads.depth, threads.turn, usual, variance, score
        _fill_contrasts(first, second, *posts, *met, np.zeros(len(agent), bool), observed, contrast)
        return cls(first, second, contrast)


@bare_kernel
def _fill_pairs(replies: Array, thread: Array, parent: Array, agent: Array, pairs: Array) -> int:
    """Replies by two authors to two posts, where both posts came first and neither is by either author."""
    count = 0
    for place in range(len(replies)):
        for later in range(place + 1, min(place + 1 + PARTNERS, len(replies))):
            one, other = replies[place], replies[later]
            if thread[other] != thread[one]:
                break
            if (
                parent[other] < one
                and parent[other] != parent[one]
                and agent[one] != agent[other]
                and agent[one] != agent[parent[other]]
                and agent[other] != agent[parent[one]]
            ):
                pairs[0, count], pairs[1, count] = one, other
                count += 1
    return count


@bare_kernel
def _slot(keys: Array, one: int, other: int) -> tuple[np.int64, np.int64]:
    """Two agents' key, and its slot or the empty one for it, in a hash table whose size is a power of 2."""
    key = (np.int64(min(one, other)) << 32) + max(one, other)
    slot = (key * -7046029254386353131) >> 32 & (len(keys) - 1)
    while keys[slot] != key and keys[slot] >= 0:
        slot = (slot + 1) & (len(keys) - 1)
    return key, slot


@bare_kernel
def _fill_first_replies(agent: Array, parent: Array, turn: Array, keys: Array, began: Array) -> None:
    """A hash table of pairs of agents, with the turn at which each first answered the other."""
    for post in range(len(parent)):
        replier, author = agent[post], agent[parent[post]]
        if parent[post] >= 0 and min(replier, author) >= 0:
            key, slot = _slot(keys, replier, author)
            side = int(replier < author)
            keys[slot], began[slot, side] = key, min(began[slot, side], turn[post])


@bare_kernel
def _fill_contrasts(
    first: Array,
    second: Array,
    agent: Array,
    parent: Array,
    depth: Array,
    turn: Array,
    usual: Array,
    variance: Array,
    score: Array,
    keys: Array,
    began: Array,
    known: Array,
    observed: Array,
    contrast: Array,
) -> None:
    def terms(reply: int, post: int) -> tuple[float, ...]:
        replier, author = agent[reply], agent[post]
        slot, side = _slot(keys, replier, author)[1], int(replier < author)
        # The mean of a folded normal: the gap to be expected, given how well the usual score is known.
        gap, spread = abs(usual[reply] - score[post]), sqrt(2 * variance[reply])
        return (
            spread / sqrt(pi) * exp(-((gap / spread) ** 2)) + gap * erf(gap / spread),
            -log(reply - post),
            1.0 * (began[slot, side] < turn[reply]),
            1.0 * (began[slot, 1 - side] < turn[reply]),
            1.0 * (parent[post] >= 0 and agent[parent[post]] == replier),
            usual[reply] * (depth[post] == 0),
        )

    for pair in range(len(first)):
        one, other = first[pair], second[pair]
        for reply in (one, other):
            if not known[reply]:
                for term, value in enumerate(terms(reply, parent[reply])):
                    observed[reply, term] = value
                known[reply] = True
        ones, others = terms(one, parent[other]), terms(other, parent[one])
        for term in range(len(TERMS)):
            contrast[pair, term] = (observed[one, term] - np.float32(others[term])) + (
                observed[other, term] - np.float32(ones[term])
            )
