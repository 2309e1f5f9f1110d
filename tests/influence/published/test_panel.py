from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.influence.published import distance_two
from chirplab.influence.published.panel import influence_panel


def literal_panel(follows, scores, n_weeks, fill, directed):
    """The panel's definition, with sets and dictionaries."""
    score = {(agent, week): value for agent, week, value in scores.rows()}
    agents = set(scores["agent"])
    for agent in agents if fill else ():
        last = score[min(key for key in score if key[0] == agent)]
        for week in range(1, n_weeks + 1):
            last = score.setdefault((agent, week), last)

    def mean(weights, week):
        known = [other for other in weights if (other, week) in score]
        total = sum(weights[other] * score[other, week] for other in known)
        return total / sum(weights[other] for other in known) if known else None

    rows = []
    for week in range(1, n_weeks):
        followees = {agent: Counter() for agent in agents}
        for follower, followee, first, end, *weight in follows.rows():
            if first <= week < end and follower != followee and {follower, followee} <= agents:
                followees[follower] += {
                    followee: weight[0] if weight else followee not in followees[follower]
                }
        for follower, direct in [] if directed else followees.items():
            for followee in direct:
                followees[followee][follower] = max(followees[followee][follower], direct[followee])
        for agent, direct in followees.items():
            if {(agent, week), (agent, week + 1)} <= score.keys() and mean(direct, week) is not None:
                reached = set().union(*(followees[other] for other in direct))
                two_steps = Counter(reached - {agent, *direct})
                own, change = score[agent, week], score[agent, week + 1] - score[agent, week]
                rows.append((agent, week + 1, change, own, mean(direct, week), mean(two_steps, week)))
    return sorted(rows)


def random_platform(seed, n_agents, n_ties, n_weeks):
    rng = np.random.default_rng(seed)
    first = rng.integers(1, n_weeks + 1, n_ties)
    ends = {name: rng.integers(0, n_agents, n_ties) for name in ("follower", "followee")}
    follows = pl.DataFrame(ends | {"week": first, "end_week": first + rng.integers(0, n_weeks, n_ties)})
    scored = rng.random((n_agents, n_weeks)) < 0.7
    scored[0, -1] = True
    agent, week = np.nonzero(scored)
    return follows, pl.DataFrame({"agent": agent, "week": week + 1, "score": rng.normal(50, 10, len(agent))})


def assert_literal(follows, scores, n_weeks, fill, directed=True):
    expected = np.array(literal_panel(follows, scores, n_weeks, fill, directed), float).reshape(-1, 6)
    panel = influence_panel(follows, scores, directed=directed, fill=fill)
    assert panel.to_numpy() == pytest.approx(expected, nan_ok=True)


@given(
    st.integers(0, 999),
    st.integers(2, 12),
    st.integers(0, 80),
    st.sampled_from([2, 7, 64, 130]),
    st.booleans(),
)
def test_the_panel_matches_its_definition_with_unfollows_and_long_logs(seed, n_agents, n_ties, n_weeks, fill):
    assert_literal(*random_platform(seed, n_agents, n_ties, n_weeks), n_weeks, fill)


@given(st.integers(0, 999), st.sampled_from([7, 70]), st.booleans(), st.booleans())
def test_weights_and_undirected_ties_enter_the_peer_mean(seed, n_weeks, weighted, directed):
    follows, scores = random_platform(seed, 8, 50, n_weeks)
    if weighted:
        follows = follows.with_columns(weight=np.random.default_rng(seed).choice([0, 0.5, 1, 7], 50))
    assert_literal(follows, scores, n_weeks, False, directed)


def test_a_hub_that_follows_everyone_is_exact_across_tasks(monkeypatch):
    monkeypatch.setattr(distance_two, "AGENTS_PER_TASK", 7)
    follows, scores = random_platform(0, 40, 120, 6)
    spokes = pl.DataFrame({"follower": 0, "followee": np.arange(40), "week": 2, "end_week": 6})
    fans = spokes.select(follower="followee", followee="follower", week=1, end_week=5)
    assert_literal(pl.concat([follows, spokes, fans], how="vertical_relaxed"), scores, 6, True)


def test_an_agent_with_more_repeated_paths_than_there_are_agents_is_exact():
    follows, scores = random_platform(0, 12, 2000, 4)
    assert_literal(follows.filter((pl.col("follower") + pl.col("followee")) % 4 > 0), scores, 4, False)
