import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import foldnorm

import chirplab
from chirplab import estimate_selection
from chirplab.core.executor import Executor
from chirplab.network.weekly import WeeklyNetwork
from chirplab.selection.adjusted.noise import expected_gap
from chirplab.selection.adjusted.swaps import Contacts, list_swaps
from chirplab.selection.history import TieHistory
from tests.selection.choosers import choosers
from tests.selection.literal import adjacency


def simulated(**options):
    platform = chirplab.simulate(**options)
    return platform.follows, platform.scores


def whole_period(follows, scores, **options):
    """The absdiff row of each method."""
    table = estimate_selection(follows, scores, window=None, **options).tidy().filter(term="absdiff")
    return {row["method"]: row for row in table.iter_rows(named=True)}


def test_it_comes_first_by_default(case):
    result = estimate_selection(*case)
    assert result.tidy().select("method", "term").rows() == [
        ("adjusted", "absdiff"),
        ("stergm", "edges"),
        ("stergm", "mutual"),
        ("stergm", "absdiff"),
    ]
    assert result.tidy("guards").filter("applied")["guard"].to_list() == ["stale scores"]
    assert json.loads(json.dumps(result.settings)) == result.settings


def test_estimate_and_error_match_the_definition():
    follows, scores = simulated(
        agents=60, weeks=5, ties=260, initial_ties=0.1, unfollow=0.2, selection=-0.3, seed=1
    )
    score = {(agent, week): value for agent, week, value in scores.rows()}
    swaps = []
    for week in range(1, 5):
        made = follows.filter(pl.col("week") <= week + 1).select("follower", "followee", "week").rows()
        pairs = [{i, j} for i, j, _ in made]
        new = [(i, j) for i, j, began in made if began == week + 1 and pairs.count({i, j}) == 1]
        for (i, j), (k, m) in combinations(new, 2):
            if i != m and k != j and {i, m} not in pairs and {k, j} not in pairs:
                gaps = [abs(score[a, week] - score[b, week]) for a, b in ((i, j), (k, m), (i, m), (k, j))]
                swaps.append((np.dot(gaps, [1, 1, -1, -1]), 1 / len(new), [i, j, k, m], {(i, j), (k, m)}))
    contrast, weight = np.array([swap[:2] for swap in swaps]).T
    theta = brentq(lambda theta: weight * contrast @ expit(-theta * contrast), -1, 1, xtol=1e-14)
    chance = expit(-theta * contrast)
    pull = weight * contrast * chance / (weight * contrast**2 @ (chance * (1 - chance)))
    by_agent = np.array([[swap[2].count(agent) for swap in swaps] for agent in range(60)])
    by_tie = np.array(
        [[int(tie in swap[3]) for swap in swaps] for tie in set().union(*(swap[3] for swap in swaps))]
    )
    agents, ties, same = by_agent.T @ by_agent, by_tie.T @ by_tie, np.eye(len(swaps))
    error = np.sqrt(max(pull @ shared @ pull for shared in (agents - ties - same, ties - same)))

    row = whole_period(follows, scores, standardize=False, reliability=1)["adjusted"]
    assert_allclose(row["estimate"], theta, rtol=1e-6)
    assert_allclose(row["std_error"], error, rtol=1e-4)
    assert row["n_events"] == len(by_tie)


@given(st.integers(0, 1000))
@settings(max_examples=8)
def test_paths_of_swaps_match_matrix_products(seed):
    network = WeeklyNetwork.from_follows(simulated(agents=25, weeks=3, ties=150, unfollow=0.3, seed=seed)[0])
    columns = {"follower": network.follower, "followee": network.followee, "week": network.first_week}
    ties = adjacency(pl.DataFrame(columns | {"end_week": network.end_week}), list(range(network.n_agents)), 2)
    either = ties + ties.T
    logs = np.log1p([ties @ ties, either @ either - ties @ ties])
    i, j = (end[network.first_week == 3] for end in (network.follower, network.followee))
    swaps, own = list_swaps(Contacts.from_history(TieHistory(network)), (2, 0, i, j, np.zeros(len(i), int)))
    a, b = swaps.one, swaps.other
    assert len(swaps) > 50
    assert_allclose(own, logs[:, i, j], atol=1e-6)
    formed, swapped = logs[:, i[a], j[a]] + logs[:, i[b], j[b]], logs[:, i[a], j[b]] + logs[:, i[b], j[a]]
    assert_allclose(swaps.path_contrast, formed - swapped, atol=1e-5)


def test_expected_gap_is_the_mean_of_a_folded_normal():
    assert_allclose(
        expected_gap(np.array([-1.0, 0, -3]), np.array([4.0, 1, 0])),
        [foldnorm.mean(0.5, scale=2), foldnorm.mean(0), 3],
    )


MISLEADING = {
    "popular extremes": lambda: simulated(popularity_by_extremity=0.6),
    "communities with shocks": lambda: simulated(communities=10, community_shock=5),
    "closure and influence": lambda: simulated(agents=5000, ties=30_000, closure=0.7, influence=0.65),
    "choosers in communities": lambda: choosers(0, communities=6, boost=20, shock=0.3),
}


@pytest.mark.parametrize("scenario", MISLEADING)
def test_no_selection_is_found_where_the_stergm_finds_some(scenario):
    rows = whole_period(*MISLEADING[scenario]())
    assert rows["stergm"]["p_value"] < 0.001
    assert rows["adjusted"]["ci_low"] < 0 < rows["adjusted"]["ci_high"] < rows["adjusted"]["ci_low"] + 0.3


@pytest.mark.parametrize(
    ("options", "guard"),
    [
        ({"posting": 0.35}, "stale scores"),
        ({"noise": 8}, "noise"),
        ({"closure": 0.4, "influence": 0.2}, "two-paths"),
        ({"communities": 10, "community_shock": 5}, "communities"),
    ],
)
def test_planted_selection_is_recovered(options, guard):
    result = estimate_selection(*simulated(agents=4000, selection=-0.3, **options), None, "adjusted")
    row = result.tidy().row(0, named=True)
    assert row["ci_low"] < -0.3 < row["ci_high"] < -0.2
    assert abs(row["estimate"] + 0.3) < 0.04
    assert result.tidy("guards").filter(guard=guard)["applied"].item()


def test_a_given_reliability_undoes_the_attenuation():
    platform = chirplab.simulate(agents=3000, selection=-0.3, noise=8)
    reliability = platform.truth.score_sd**2 / (platform.truth.score_sd**2 + 64)
    given, ignored = (
        whole_period(platform.follows, platform.scores, reliability=value, standardize=False)["adjusted"][
            "estimate"
        ]
        for value in (reliability, 1)
    )
    assert_allclose(given, platform.truth.selection_per_point, rtol=0.1)
    assert abs(ignored) < 0.75 * abs(platform.truth.selection_per_point)


def test_an_attribute_that_goes_with_the_score_can_be_controlled_for():
    platform = chirplab.simulate(communities=2, within_community=0.1, seed=1, agents=2000)
    groups = platform.truth.agents.select("agent", "community")
    scores = platform.scores.join(groups, on="agent").with_columns(pl.col("score") + 40 * pl.col("community"))
    plain = whole_period(platform.follows, scores)["adjusted"]
    table = estimate_selection(
        platform.follows, scores, None, "adjusted", terms="nodematch(community)", attributes=groups
    ).tidy()
    assert plain["ci_high"] < 0
    assert table["ci_low"][0] < 0 < table["ci_high"][0]
    assert table["ci_low"][1] < np.log(0.55 / 0.45) < table["ci_high"][1]


def test_scores_given_once_are_carried_and_thin_data_says_so():
    follows, scores = simulated(agents=300, selection=-0.3)
    once = estimate_selection(follows, scores.filter(week=1), methods="adjusted").tidy()
    assert once["estimate"].is_not_null().all()
    follows, scores = simulated(agents=100, posting=0.1)
    assert "too close to zero" in whole_period(follows, scores)["adjusted"]["note"]
    assert "the model needs" in whole_period(follows, scores, carry=0)["adjusted"]["note"]


def test_no_later_score_is_used():
    follows, scores = simulated(selection=-0.5, noise=8, closure=0.3, communities=5)
    later = pl.when(pl.col("week") >= 8).then(3 * pl.col("score").shuffle(0)).otherwise("score")
    before, after = (
        estimate_selection(follows, one, methods="adjusted").tidy().drop("p_holm")
        for one in (scores, scores.with_columns(score=later))
    )
    assert "reliability" in before["note"][0]
    assert_frame_equal(before[0], after[0])
    assert before["estimate"][1] != after["estimate"][1]


def test_every_tie_is_used_or_counted():
    follows, scores = simulated(closure=0.3, communities=5, posting=0.5, unfollow=0.1, late_joiners=0.3)
    result = estimate_selection(follows, scores, None, "adjusted")
    left_out = sum(count for reason, count in result.dropped.items() if not reason.startswith("scores"))
    assert left_out + result.tidy()["n_events"].item() == follows.height


@pytest.mark.parametrize(
    "options", [{}, {"communities": 8, "closure": 0.3, "ties": 5000, "posting": 0.7, "late_joiners": 0.3}]
)
def test_names_row_order_units_and_workers_change_nothing(options):
    follows, scores = simulated(selection=-0.3, weeks=10, **options)
    first = estimate_selection(follows, scores, executor=Executor(1)).tidy()
    name = pl.Series(np.random.default_rng(0).permutation(1000)).cast(pl.String)
    follows = follows.with_columns(follower=name[follows["follower"]], followee=name[follows["followee"]])
    scores = scores.with_columns(agent=name[scores["agent"]], score=1 - pl.col("score") / 7)
    second = estimate_selection(
        follows.reverse().to_pandas(), scores.reverse().to_arrow(), executor=Executor(3)
    ).tidy()
    assert_frame_equal(first, second, rel_tol=1e-5)


@pytest.mark.slow
def test_a_cluster_gives_the_same_tables(cluster):
    tables = simulated(agents=300, selection=-0.3)
    here, there = (estimate_selection(*tables, goodness=5, executor=executor) for executor in (None, cluster))
    for table in (None, *here.details):
        assert_frame_equal(here.tidy(table), there.tidy(table))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"extremes": 0.8, "selection": -0.3}, {"closure": 0.5, "influence": 0.5, "either_way": True}]
)
def test_intervals_cover_on_another_simulator(options):
    truth = options.get("selection", 0)
    rows = pl.DataFrame(
        [
            whole_period(*choosers(seed, agents=300, weeks=8, **options), methods="adjusted")["adjusted"]
            for seed in range(100)
        ],
        infer_schema_length=None,
    )
    assert ((rows["ci_low"] < truth) & (truth < rows["ci_high"])).mean() >= 0.9
    assert abs(rows["estimate"].mean() - truth) < 0.03
    assert_allclose(rows["std_error"].mean(), rows["estimate"].std(), rtol=0.25)
