"""The published instrument: the mean score of the distinct agents two steps away.

A sum over all two-step paths is just two sums over followees. So the paths are walked only to find those
that must come off again: any but the first to an agent, and all to oneself or to one's own followees.

The weeks in which a tie is in force are the bits of one word, so a two-step path is walked once for 63
weeks: it exists in the weeks `first tie & second tie`. Memory follows the ties.
"""

from dataclasses import replace

import numpy as np

from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, kernel, prefetch
from chirplab.core.progress import track
from chirplab.influence.ties import Ties, divide, fetch_row
from chirplab.network.pairs import is_first_of_pair
from chirplab.network.weekly import WeeklyNetwork

WEEKS_PER_WORD = 63  # the top bit stays clear, so that words are plain positive integers
AGENTS_PER_TASK = 4096
TOTAL, COUNT = range(2)
REACHED, HUB_FOLLOWS = range(2)


def fill_distance_two_means(means: Array, network: WeeklyNetwork, scores: Array, executor: Executor) -> None:
    """For each agent and week, the mean score of those two steps away and not followed; NaN if none."""
    for first in range(0, scores.shape[1], WEEKS_PER_WORD):
        weeks = slice(first, first + WEEKS_PER_WORD)
        ties = replace(Ties.in_weeks(network, np.arange(scores.shape[1])[weeks]), weight=None)
        block = _Block(ties, scores[:, weeks])
        total, count = (
            ties.followee_sum(ties.followee_sum(one)) for one in (block.scores, np.isfinite(scores[:, weeks]))
        )
        tasks = range(0, len(scores), AGENTS_PER_TASK)
        with track("Agents two steps away", len(tasks)) as advance:
            for at, surplus in zip(tasks, executor.stream(_surplus, block, tasks), strict=True):
                agents = block.order[at : at + AGENTS_PER_TASK]
                left = total[agents] - surplus[:, TOTAL], count[agents] - surplus[:, COUNT]
                means[agents, weeks] = divide(*left, np.nan)
                advance()


class _Block:
    """The ties and scores of up to `WEEKS_PER_WORD` weeks.

    An agent's hub is the followee who follows most. Agents are taken hub by hub, and the hub's followees
    are marked once for all of them; otherwise one popular account that follows everyone costs agents².
    """

    def __init__(self, ties: Ties, scores: Array) -> None:
        n_agents, n_weeks = scores.shape
        pairs = np.flatnonzero(is_first_of_pair(ties.follower, ties.followee))
        bit = 1 << np.arange(n_weeks + 1, dtype=np.uint64)
        self.weeks = np.bitwise_or.reduceat((bit[ties.end] - bit[ties.first]).view(np.int64), pairs)
        follower, self.followee = ties.follower[pairs], ties.followee[pairs]
        self.start = np.searchsorted(follower, np.arange(n_agents + 1, dtype=follower.dtype))

        known = np.isfinite(scores)
        self.scored_weeks = known @ (1 << np.arange(n_weeks))
        self.scores = np.ascontiguousarray(np.where(known, scores, 0))
        busiest = np.zeros(n_agents, np.int64)
        np.maximum.at(
            busiest, follower, (np.diff(self.start) * n_agents + np.arange(n_agents))[self.followee]
        )
        self.hub = busiest % max(n_agents, 1)
        self.order = np.argsort(self.hub, kind="stable")


def _surplus(block: _Block, first: int) -> Array:
    """For some agents, the total and count by week of the scores at the end of paths that do not count."""
    agents, (n_agents, n_weeks) = block.order[first : first + AGENTS_PER_TASK], block.scores.shape
    ties, sums = (block.start, block.followee, block.weeks), np.zeros((len(agents), 2, n_weeks))
    room = 2 * n_agents + 1
    scratch = np.zeros((n_agents, 2), np.int64), *np.empty((2, room), np.int32), np.empty(room, np.int64)
    _fill_surplus(agents, block.hub, *ties, block.scores, block.scored_weeks, sums, *scratch)
    return sums


@kernel
def _add(others: Array, weeks: Array, scores: Array, scored: Array, sums: Array) -> None:
    """Add each other agent's scores, and a count of one, in the weeks whose bits are set."""
    for place in range(len(others)):
        fetch_row(scores, others, place)
        other = np.uint64(others[place])
        bits = np.uint64(weeks[place] & scored[other])
        for week in range(np.uint64(scores.shape[1])):
            weight = 1.0 if (bits >> week) & np.uint64(1) else 0.0
            sums[TOTAL, week] += weight * scores[other, week]
            sums[COUNT, week] += weight


@kernel
def _fill_surplus(
    agents: Array,
    hubs: Array,
    start: Array,
    followee: Array,
    weeks: Array,
    scores: Array,
    scored: Array,
    sums: Array,
    marks: Array,
    visited: Array,
    others: Array,
    other_weeks: Array,
) -> None:
    """`marks` has the weeks in which each agent is reached, and followed by the hub. The rest is scratch."""
    hub = 0
    for row in range(len(agents)):
        agent = agents[row]
        if row == 0 or hubs[agent] != hub:
            for tie in range(start[hub], start[hub + 1]):
                marks[followee[tie], HUB_FOLLOWS] = 0
            hub = hubs[agent]
            for tie in range(start[hub], start[hub + 1]):
                marks[followee[tie], HUB_FOLLOWS] = weeks[tie]
        through_hub = 0
        for tie in range(start[agent], start[agent + 1]):
            if followee[tie] == hub:
                through_hub = weeks[tie]

        # Walk every path but those through the hub, which count as the first.
        n_visited = size = 0
        for tie in range(start[agent], start[agent + 1]):
            middle, first_step = followee[tie], weeks[tie]
            if tie + 1 < len(followee):
                prefetch(followee, start[followee[tie + 1]])
                prefetch(weeks, start[followee[tie + 1]])
            if middle == hub:
                continue
            for onward in range(np.uint64(start[middle]), np.uint64(start[middle + 1])):
                other, path = np.uint64(followee[onward]), first_step & weeks[onward]
                reached = marks[other, REACHED]
                marks[other, REACHED] = reached | path
                repeated = path & (reached | marks[other, HUB_FOLLOWS] & through_hub)
                visited[np.uint64(n_visited)] = others[np.uint64(size)] = other
                other_weeks[np.uint64(size)] = repeated
                n_visited += (reached == 0) & (path != 0)
                size += repeated != 0
            if size > len(marks):
                _add(others[:size], other_weeks, scores, scored, sums[row])
                size = 0

        # The first paths to the agent's own followees, and to itself, do not count either.
        for tie in range(start[agent], start[agent + 1] + 1):
            other, near = (followee[tie], weeks[tie]) if tie < start[agent + 1] else (agent, -1)
            others[size] = other
            other_weeks[size] = near & (marks[other, REACHED] | marks[other, HUB_FOLLOWS] & through_hub)
            size += other_weeks[size] != 0
        _add(others[:size], other_weeks, scores, scored, sums[row])
        for place in range(n_visited):
            marks[np.uint64(visited[place]), REACHED] = 0
