"""The published instrument: the mean score of the distinct agents two steps away.

The weeks in which a tie is in force are the bits of one word, so a two-step path is walked once for 64
weeks: it exists in the weeks `first tie & second tie`. Memory follows the ties.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, kernel
from chirplab.influence.ties import Ties, divide, fetch_row
from chirplab.network.weekly import WeeklyNetwork

trailing_zeros: Any = numbers.trailing_zeros  # not public, but a table of bits was a fifth slower

WEEKS_PER_WORD = 63  # the top bit stays clear, so that words are plain positive integers
AGENTS_PER_TASK = 4096


def distance_two_mean(network: WeeklyNetwork, scores: Array, executor: Executor) -> Array:
    """For each agent and week, the mean score of those two steps away and not followed; NaN if none."""
    means = np.empty(scores.shape)
    firsts = range(0, scores.shape[1], WEEKS_PER_WORD)
    blocks = [_Block(network, scores[:, first : first + WEEKS_PER_WORD], first) for first in firsts]
    tasks = [(block, at) for block in range(len(blocks)) for at in range(0, len(scores), AGENTS_PER_TASK)]
    answers = executor.map(_some_agents, blocks, tasks, "Agents two steps away")
    for (block, at), answer in zip(tasks, answers, strict=True):
        agents = blocks[block].order[at : at + AGENTS_PER_TASK]
        means[agents, firsts[block] : firsts[block] + WEEKS_PER_WORD] = answer
    return means


class _Block:
    """The ties and scores of up to `WEEKS_PER_WORD` weeks.

    An agent's hub is the followee who follows most. Agents are taken hub by hub, and the hub's followees
    are summed once for all of them; otherwise one popular account that follows everyone costs agents².
    """

    def __init__(self, network: WeeklyNetwork, scores: Array, first_week: int) -> None:
        n_agents, n_weeks = scores.shape
        ties = Ties.in_weeks(network, first_week + np.arange(n_weeks))
        weeks = ((1 << ties.end.astype(np.uint64)) - (1 << ties.first.astype(np.uint64))).astype(np.int64)
        pairs = np.flatnonzero(np.diff(ties.follower, prepend=-1) | np.diff(ties.followee, prepend=-1))
        follower, self.followee = ties.follower[pairs], ties.followee[pairs]
        self.weeks = np.bitwise_or.reduceat(weeks, pairs)
        self.start = np.searchsorted(follower, np.arange(n_agents + 1))

        known = np.isfinite(scores)
        self.scored_weeks = known @ (1 << np.arange(n_weeks))
        self.scores = np.ascontiguousarray(np.where(known, scores, 0))
        busiest = np.zeros(n_agents, np.int64)
        np.maximum.at(busiest, follower, np.diff(self.start)[self.followee] * n_agents + self.followee)
        self.hub = busiest % max(n_agents, 1)
        self.order = np.argsort(self.hub, kind="stable")


def _some_agents(blocks: list[_Block], task: tuple[int, int]) -> Array:
    block = blocks[task[0]]
    agents = block.order[task[1] : task[1] + AGENTS_PER_TASK]
    ties = block.start, block.followee, block.weeks
    return divide(*_sums(agents, block.hub, *ties, block.scores, block.scored_weeks), np.nan)


@kernel
def _add(sign: float, others: Array, weeks: Array, scores: Array, total: Array, count: Array) -> None:
    """Add each other agent's scores, and a count of one, in the weeks whose bits are set."""
    steps = np.zeros(len(count) + 1)
    for place in range(len(others)):
        fetch_row(scores, others, place)
        other, left = np.uint64(others[place]), weeks[place]
        while left:
            after_run = left + (left & -left)
            first, end = np.uint64(trailing_zeros(left)), np.uint64(trailing_zeros(after_run))
            for week in range(first, end):
                total[week] += sign * scores[other, week]
            steps[first] += sign
            steps[end] -= sign
            left &= after_run
    running = 0.0
    for column in range(len(count)):
        running += steps[column]
        count[column] += running


@kernel
def _sums(
    agents: Array, hubs: Array, start: Array, followee: Array, weeks: Array, scores: Array, scored: Array
) -> tuple[Array, Array]:
    n_agents, n_weeks = scores.shape
    total, count = np.zeros((len(agents), n_weeks)), np.zeros((len(agents), n_weeks))
    hub, hub_total, hub_count = 0, np.zeros(n_weeks), np.zeros(n_weeks)
    hub_follows, reached = np.zeros(n_agents, np.int64), np.zeros(n_agents, np.int64)
    others, other_weeks = np.zeros(n_agents + 1, np.int64), np.zeros(n_agents + 1, np.int64)
    for row in range(len(agents)):
        agent = agents[row]
        if row == 0 or hubs[agent] != hub:
            for tie in range(start[hub], start[hub + 1]):
                hub_follows[followee[tie]] = 0
            hub, size = hubs[agent], 0
            for tie in range(start[hub], start[hub + 1]):
                hub_follows[followee[tie]] = other_weeks[size] = weeks[tie] & scored[followee[tie]]
                others[size] = followee[tie]
                size += 1
            hub_total, hub_count = np.zeros(n_weeks), np.zeros(n_weeks)
            _add(1.0, others[:size], other_weeks, scores, hub_total, hub_count)

        # Walk every path but those through the hub.
        size = through_hub = 0
        for tie in range(start[agent], start[agent + 1]):
            middle, first_step = followee[tie], weeks[tie]
            if middle == hub:
                through_hub = first_step
                continue
            for onward in range(np.uint64(start[middle]), np.uint64(start[middle + 1])):
                other, path = np.uint64(followee[onward]), first_step & weeks[onward]
                others[np.uint64(size)] = other
                size += (reached[other] == 0) & (path != 0)
                reached[other] |= path
        reached[agent] = 0
        for tie in range(start[agent], start[agent + 1]):
            reached[followee[tie]] &= ~weeks[tie]
        for place in range(size):
            other = np.uint64(others[place])
            other_weeks[place] = reached[other] & scored[other] & ~(hub_follows[other] & through_hub)
            reached[other] = 0
        _add(1.0, others[:size], other_weeks, scores, total[row], count[row])

        # Add the hub's followees, less the agent and its own followees.
        for week in range(n_weeks):
            if (through_hub >> week) & 1:
                total[row, week] += hub_total[week]
                count[row, week] += hub_count[week]
        others[0], other_weeks[0], size = agent, hub_follows[agent] & through_hub, 1
        for tie in range(start[agent], start[agent + 1]):
            others[size] = followee[tie]
            other_weeks[size] = hub_follows[followee[tie]] & through_hub & weeks[tie]
            size += 1
        _add(-1.0, others[:size], other_weeks, scores, total[row], count[row])
    return total, count
