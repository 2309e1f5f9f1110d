"""What the adjusted estimator sees of one window: nothing from a later week's score."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from chirplab.core.errors import InputError, NotEstimable
from chirplab.core.kernels import Array, kernel
from chirplab.core.tables import Table, check_attributes
from chirplab.core.wording import counted
from chirplab.influence.fixed_effects import week_effects
from chirplab.influence.ties import Ties, divide
from chirplab.network.communities import find_communities
from chirplab.network.graph import Graph
from chirplab.network.ids import align
from chirplab.network.noise import KnownNoise
from chirplab.network.panel import ScoredNetwork
from chirplab.network.weekly import WeeklyNetwork

LOOK_BACK = 8  # weeks before a window that give its first rows their history
FEWEST_AGENTS = 10
FEWEST_WAVES = 4  # two for a followee's news, one for the response, and a later one for the level
FEWEST_WEEKLY_SCORES = 8  # in a community with effects of its own


@dataclass(frozen=True, eq=False)
class InfluenceData:
    """The whole period. `peers` is the followees' mean of their latest scores, which only sets the scale."""

    network: WeeklyNetwork
    scores: Array
    noise: KnownNoise
    carried: Array
    peers: Array
    followee_weight: Array
    covariates: dict[str, Array]
    community: Array

    @property
    def terms(self) -> list[str]:
        return ["self", "peer", *self.covariates]

    @cached_property
    def steps(self) -> Array:
        """The weeks of the equation: all, unless scores come in waves that are never a week apart."""
        waves = np.flatnonzero(np.isfinite(self.scores).any(axis=0))
        return np.arange(1, self.scores.shape[1]) if (np.diff(waves) == 1).any() else waves

    @classmethod
    def build(
        cls, data: ScoredNetwork, noise: KnownNoise, covariates: dict[str, Array], communities: Table | None
    ) -> "InfluenceData":
        network = data.network
        scores, carried = (np.ascontiguousarray(a.T) for a in (data.panel.observed, data.panel.carried))
        ties = Ties.in_weeks(network, np.arange(scores.shape[1]))
        community = _found(network, scores) if communities is None else _given(network, communities)
        peers, weight = ties.followee_mean(carried), ties.followee_sum(np.ones(scores.shape))
        return cls(network, scores, noise, carried, peers, weight, covariates, community)


class WindowChanges:
    """Changes between two really scored weeks. The rows are each agent's changes but its last.

    `is_described` marks the window's scores that the equation covers. `is_change` leaves out those that are
    their agent's only one.
    """

    def __init__(self, data: InfluenceData, first_week: int, last_week: int) -> None:
        first, end = data.steps.searchsorted([first_week, last_week + 1])
        weeks = data.steps[max(first - LOOK_BACK, 0) : end]
        self.scores = data.scores.take(weeks, axis=1)
        if (n_waves := int(np.isfinite(self.scores).any(axis=0).sum())) < FEWEST_WAVES:
            raise NotEstimable(
                f"Influence needs at least four waves, and has scores in {counted(n_waves, 'week')} here. "
                "More waves, or a shorter period, would help."
            )
        self.is_in_waves = bool(weeks[1] > weeks[0] + 1)
        self.has_two_scores = np.isfinite(self.scores).cumsum(axis=1) >= 2  # one alone holds no news
        self.covariates = {name: values.take(weeks, axis=1) for name, values in data.covariates.items()}
        self.share = divide(np.ones(self.scores.shape), data.followee_weight.take(weeks, axis=1))

        has_covariates = np.ones(self.scores.shape, bool)
        for values in self.covariates.values():
            has_covariates &= np.isfinite(values)
        self.is_described = usable_changes(self.scores, has_covariates) & lagged(self.share > 0)
        self.is_described[:, weeks < first_week] = False
        self.is_change = self.is_described.copy()
        self.is_change[self.is_change.sum(axis=1) < 2] = False
        agent, week = np.nonzero(self.is_change)
        is_row = np.diff(agent, append=-1) == 0
        self.agent, self.week = agent[is_row], week[is_row]
        self.start = np.flatnonzero(np.diff(self.agent, prepend=-1, append=-1))
        self.n_obs, self.n_agents = len(agent), max(len(self.start) - 1, 0)
        if self.n_agents < FEWEST_AGENTS:
            needs = "a followee and the covariates" if self.covariates else "a followee"
            raise NotEstimable(
                f"Too few agents have two changes between scored weeks, with {needs}: {self.n_agents} of the "
                f"{FEWEST_AGENTS} needed. More scored weeks, or a longer period, would help."
            )

        self.ties = Ties.in_weeks(data.network, weeks)
        self.community = _pool_small(data.community, np.isfinite(self.scores).mean(axis=1))
        self.noise = _left_by_group_weeks(data.noise.within(weeks), self.community)
        before, peers = (values[agent, weeks[week - 1]] for values in (data.carried, data.peers))
        terms = [before, peers, *(values[agent, week] for values in self.covariates.values())]
        self.change_sd = float(np.std(self.scores[agent, week] - before, ddof=1))
        self.term_sds = np.array([_spread(values) for values in terms])
        if not (self.change_sd > 0 and self.term_sds[:2].min() > 0):
            raise NotEstimable("Scores hardly ever change here, and influence shows only in their changes.")

    def followee_mean(self, values: Array) -> Array:
        return self.ties.followee_sum(values) * self.share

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


def _left_by_group_weeks(noise: KnownNoise, group: Array) -> KnownNoise:
    """Each group's weekly effect takes one score's worth of the stated noise with it."""
    if noise.variance is None:
        return noise
    agent, week = np.nonzero(np.isfinite(noise.pattern))
    n_effects = np.count_nonzero(np.bincount(week * (group.max() + 1) + group[agent]))
    return replace(noise, variance=noise.variance * (1 - n_effects / len(agent)))


def lagged(values: Array) -> Array:
    """Last week's values, with the first week's own in that week."""
    earlier = values.copy()
    earlier[:, 1:] = values[:, :-1]
    return earlier


def less_group_weeks(values: Array, group: Array) -> Array:
    """Subtract each group's weekly effects, fitted beside agent effects, and the overall mean."""
    present = np.isfinite(values)
    known = np.where(present, values, 0)
    effects = np.empty((group.max() + 1, values.shape[1]))
    order = np.argsort(group, kind="stable")
    for number, members in enumerate(np.split(order, np.flatnonzero(np.diff(group[order])) + 1)):
        fitted, counts = week_effects(known[None, members], present[members])[0], present[members].sum(axis=0)
        effects[number] = fitted - fitted @ counts / max(counts.sum(), 1)
    return values - (effects + known.sum() / present.sum())[group]


def _found(network: WeeklyNetwork, scores: Array) -> Array:
    """Communities among all ties ever made: a window's own are often too few to show them."""
    graph = Graph.from_ties(network.n_agents, network.follower, network.followee)
    first_scores = scores[np.arange(len(scores)), np.isfinite(scores).argmax(axis=1)]
    return find_communities(graph, first_scores)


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


@kernel
def usable_changes(scores: Array, has_covariates: Array) -> Array:
    """Scored weeks that follow an earlier one, with the covariates known in every week since."""
    is_change = np.zeros(scores.shape, np.bool_)
    for agent in range(len(scores)):
        unbroken = False
        for week in range(scores.shape[1]):
            unbroken &= has_covariates[agent, week]
            if not np.isnan(scores[agent, week]):
                is_change[agent, week], unbroken = unbroken, True
    return is_change
