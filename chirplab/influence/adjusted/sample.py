"""What the adjusted estimator sees of one window: nothing from a later week's score."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chirplab.core.errors import InputError, NotEstimable
from chirplab.core.kernels import Array
from chirplab.core.tables import Table, check_attributes
from chirplab.core.wording import counted
from chirplab.influence.ties import Ties, divide, reciprocal
from chirplab.network.communities import find_communities
from chirplab.network.graph import Graph
from chirplab.network.ids import align
from chirplab.network.noise import KnownNoise
from chirplab.network.pairs import is_first_of_pair
from chirplab.network.panel import ScoredNetwork, ScorePanel
from chirplab.network.score_list import ScoreList
from chirplab.network.weekly import WeeklyNetwork

LOOK_BACK = 8  # weeks before a window that give its first rows their history
FEWEST_AGENTS = 10
FEWEST_WAVES = 4  # two for a followee's news, one for the response, and a later one for the level
FEWEST_WEEKLY_SCORES = 8  # in a community with effects of its own


@dataclass(frozen=True, eq=False)
class InfluenceData:
    """The whole period. `steps` are the weeks of the equation.

    `peers` has, for each score, the followees' mean of their latest scores a step earlier. It only sets
    the scale.
    """

    network: WeeklyNetwork
    scores: ScoreList
    steps: Array
    noise: KnownNoise
    peers: Array
    covariates: dict[str, Array]
    community: Array

    @property
    def terms(self) -> list[str]:
        return ["self", "peer", *self.covariates]

    @classmethod
    def build(
        cls,
        data: ScoredNetwork,
        covariates: dict[str, Array],
        communities: Table | None,
        reliability: float | None,
        reliability_error: float | None,
    ) -> "InfluenceData":
        network, scores = data.network, ScoreList.of(data.panel)
        community = _found(network, scores) if communities is None else _given(network, communities)
        weeks, waves = np.arange(scores.shape[1]), np.flatnonzero(scores.week_counts)
        steps = (
            weeks[1:] if (np.diff(waves) == 1).any() else waves
        )  # all, unless no two waves are a week apart
        ties, step_before = Ties.in_weeks(network, weeks), np.append(0, steps)[steps.searchsorted(weeks)]
        peers = ties.followee_mean(ScorePanel(data.panel.observed).carried.T)[
            scores.agent, step_before[scores.week]
        ]
        noise = KnownNoise.of(scores, reliability, reliability_error)
        return cls(network, scores, steps, noise, peers, covariates, community)


class WindowChanges:
    """Changes between two really scored weeks. The rows are each agent's changes but its last.

    `is_described` marks the window's scores that the equation covers. `changes` lists the places of those
    that are not their agent's only one.
    """

    def __init__(self, data: InfluenceData, first_week: int, last_week: int) -> None:
        first, end = data.steps.searchsorted([first_week, last_week + 1])
        weeks = data.steps[max(first - LOOK_BACK, 0) : end]
        scores, chosen = data.scores.in_weeks(weeks)
        if (n_waves := int(np.count_nonzero(scores.week_counts))) < FEWEST_WAVES:
            raise NotEstimable(
                f"Influence needs at least four waves, and has scores in {counted(n_waves, 'week')} here. "
                "More waves, or a shorter period, would help."
            )
        self.scores, self.is_in_waves = scores, bool(weeks[1] > weeks[0] + 1)
        self.covariates = {name: values.take(weeks, axis=1) for name, values in data.covariates.items()}
        self.ties = Ties.in_weeks(data.network, weeks)
        self.share = reciprocal(self.ties.followee_sum(np.ones(scores.shape)))

        self.is_described = usable_changes(scores, self.covariates.values())
        self.is_described &= (self.share.take(scores.cells - 1) > 0) & (weeks >= first_week)[scores.week]
        is_change = self.is_described & (scores.agent_sums(self.is_described) >= 2)[scores.agent]
        self.changes = changes = np.flatnonzero(is_change)
        rows = changes[np.diff(scores.agent[changes], append=-1) == 0]
        self.agent, self.week = scores.agent[rows], scores.week[rows]
        self.start = np.flatnonzero(np.diff(self.agent, prepend=-1, append=-1))
        self.n_obs, self.n_agents = len(changes), max(len(self.start) - 1, 0)
        if self.n_agents < FEWEST_AGENTS:
            needs = "a followee and the covariates" if self.covariates else "a followee"
            raise NotEstimable(
                f"Too few agents have two changes between scored weeks, with {needs}: {self.n_agents} of the "
                f"{FEWEST_AGENTS} needed. More scored weeks, or a longer period, would help."
            )

        self.community = _pool_small(data.community, scores.agent_counts / len(weeks))
        self.noise = _left_by_group_weeks(data.noise.among(chosen), scores, self.community)
        before = scores.score[changes - 1]
        terms = [
            before,
            data.peers[chosen[changes]],
            *(scores.pick(one)[changes] for one in self.covariates.values()),
        ]
        self.change_sd = float(np.std(scores.score[changes] - before, ddof=1))
        self.term_sds = np.array([_spread(values) for values in terms])
        if not (self.change_sd > 0 and self.term_sds[:2].min() > 0):
            raise NotEstimable("Scores hardly ever change here, and influence shows only in their changes.")

    @cached_property
    def has_two_scores(self) -> Array:
        """Agents × weeks, from an agent's second score on; one alone holds no news."""
        return np.logical_or.accumulate(self.scores.spread(self.scores.is_later), axis=1)

    def followee_mean(self, values: Array) -> Array:
        total = self.ties.followee_sum(values)
        return np.multiply(total, self.share, out=total)

    def follower_part(self, values: Array) -> Array:
        """`followee_mean` with every tie turned round and keeping its weight."""
        return self.ties.follower_sum(values * self.share)

    def centred(self, rows: Array, group: Array) -> Array:
        """Subtract the mean of the rows in the same group and week."""
        cell = group[self.agent] * self.scores.shape[1] + self.week
        return rows - divide(np.bincount(cell, rows), np.bincount(cell))[cell]

    def shortage(self) -> str:
        """What the estimate rests on, and what would help."""
        cure = "More scored weeks of agents and their partners would help"
        if self.noise.variance is None:
            cure += ", and so would the scores' standard errors or reliability"
        return f"The estimate rests on {counted(self.n_obs, 'change')} of {self.n_agents:,} agents. {cure}."


def _left_by_group_weeks(noise: KnownNoise, scores: ScoreList, group: Array) -> KnownNoise:
    """Each group's weekly effect takes one score's worth of the stated noise with it."""
    if noise.variance is None:
        return noise
    n_effects = np.count_nonzero(np.bincount(scores.week * (group.max() + 1) + group[scores.agent]))
    return replace(noise, variance=noise.variance * (1 - n_effects / len(scores)))


def _found(network: WeeklyNetwork, scores: ScoreList) -> Array:
    """Communities among all ties ever made: a window's own are often too few to show them."""
    follower, followee = network.follower, network.followee
    is_first = is_first_of_pair(follower, followee)
    graph = Graph.from_sorted_ties(network.n_agents, follower[is_first], followee[is_first])
    return find_communities(graph, scores.score[~scores.is_later])


def _given(network: WeeklyNetwork, communities: Table) -> Array:
    """The user's communities; agents without one share another."""
    table = check_attributes(communities, ["community"], "communities")
    labels = align(table, network.agents)["community"]
    if network.n_agents and labels.null_count() == len(labels):
        raise InputError("communities gives no agent in follows a community. Check that the ids match.")
    return labels.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def _pool_small(community: Array, weekly_scores: Array) -> Array:
    """Pool communities too small for weekly effects; if the pool is too small too, it joins the largest."""
    sizes = np.bincount(community, weekly_scores)
    small = sizes < FEWEST_WEEKLY_SCORES
    pool = len(sizes) if sizes[small].sum() >= FEWEST_WEEKLY_SCORES else sizes.argmax()
    return np.unique(np.where(small[community], pool, community), return_inverse=True)[1]


def _spread(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(known.std(ddof=1)) if len(known) > 1 else np.nan


def usable_changes(scores: ScoreList, covariates: Iterable[Array]) -> Array:
    """Marks the scores that follow an earlier one, with the covariates known in every week since."""
    usable = scores.is_later.copy()
    for values in covariates:
        gaps_so_far = scores.pick(np.isnan(values).cumsum(axis=1, dtype=np.int16))
        usable &= np.diff(gaps_so_far, prepend=0) == 0
    return usable
