import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.optimize import brentq
from scipy.special import expit

import chirplab
from chirplab import estimate_selection
from chirplab.core.executor import Executor
from tests.selection.choosers import choosers, repliers

RING = {"neighbours": 0.8, "place_level": 8, "between_sd": 6}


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
        ("association", "absdiff"),
        ("stergm", "edges"),
        ("stergm", "mutual"),
        ("stergm", "absdiff"),
    ]
    assert result.tidy("guards")["guard"].to_list() == ["stale scores", "noise"]
    assert json.loads(json.dumps(result.settings)) == result.settings


def test_the_association_and_its_error_match_the_definition():
    options = {"initial_ties": 0.1, "unfollow": 0.2, "selection": -0.3, "reciprocity": 0, "seed": 1}
    follows, scores = simulated(agents=60, weeks=5, ties=150, **options)
    follows = follows.join(
        follows.select(follower="followee", followee="follower", week="week"),
        ["follower", "followee", "week"],
        "anti",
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
    influence = weight * contrast * chance / (weight * contrast**2 @ (chance * (1 - chance)))
    by_agent = np.array([[swap[2].count(agent) for swap in swaps] for agent in range(60)])
    by_tie = np.array(
        [[int(tie in swap[3]) for swap in swaps] for tie in set().union(*(swap[3] for swap in swaps))]
    )
    agents, ties, same = by_agent.T @ by_agent, by_tie.T @ by_tie, np.eye(len(swaps))
    error = np.sqrt(max(influence @ shared @ influence for shared in (agents - ties - same, ties - same)))

    exact = scores.with_columns(std_error=0.0)
    row = whole_period(follows, exact, standardize=False, reliability=1)["association"]
    assert_allclose(row["estimate"], theta, rtol=1e-6)
    assert_allclose(row["std_error"], error, rtol=0.03)  # the near end leans on the score test
    assert row["n_events"] == len(by_tie)


MISLEADING = {
    "popular extremes": lambda: simulated(popularity_by_extremity=0.6),
    "ring": lambda: simulated(**RING),
    "ring with popular extremes": lambda: simulated(popularity_by_extremity=0.6, **RING),
    "faint communities": lambda: simulated(communities=8, within_community=0.3, community_shock=7),
    "drift by place": lambda: simulated(neighbours=0.8, place_drift=1),
    "shocks and stale scores": lambda: simulated(agents=3000, communities=8, community_shock=6, posting=0.5),
    "choosers in communities": lambda: choosers(0, agents=800, communities=6, boost=20, shock=0.3),
}


@pytest.mark.parametrize("scenario", MISLEADING)
def test_no_selection_is_found_where_the_stergm_finds_some(scenario):
    rows = whole_period(*MISLEADING[scenario]())
    assert rows["stergm"]["p_value"] < 0.001
    assert rows["adjusted"]["verdict"] == "none found"
    assert (rows["association"]["verdict"] == "negative") == (scenario != "popular extremes")


@pytest.mark.parametrize("options", [{"posting": 0.5}, {"noise": 10, "posts": 4}, RING | {"influence": 0.2}])
def test_planted_selection_is_recovered(options):
    row = whole_period(*simulated(agents=4000, selection=-0.3, **options), methods="adjusted")["adjusted"]
    assert row["ci_low"] < -0.3 < row["ci_high"] < -0.2
    assert abs(row["estimate"] + 0.3) < 0.05


def test_a_given_reliability_undoes_the_attenuation_and_changes_no_test():
    platform = chirplab.simulate(agents=3000, selection=-0.3, noise=8)
    reliability = platform.truth.score_sd**2 / (platform.truth.score_sd**2 + 64)
    given, ignored, absurd = (
        whole_period(platform.follows, platform.scores, reliability=value, standardize=False)
        for value in (reliability, 1, 0.05)
    )
    truth = platform.truth.selection_per_point
    for method in ("adjusted", "association"):
        assert given[method]["ci_low"] < truth < given[method]["ci_high"]
        assert truth * 0.75 < ignored[method]["estimate"]
        assert 5 * truth < absurd[method]["estimate"] < truth
        for other in (ignored, absurd):
            assert other[method]["p_value"] == pytest.approx(given[method]["p_value"], rel=1e-6, abs=0)


def test_an_attribute_that_goes_with_the_score_can_be_controlled_for():
    platform = chirplab.simulate(communities=2, within_community=0.1, seed=1, agents=2000)
    groups = platform.truth.agents.select("agent", "community")
    scores = platform.scores.join(groups, on="agent").with_columns(pl.col("score") + 40 * pl.col("community"))
    assert whole_period(platform.follows, scores)["association"]["ci_high"] < 0
    table = estimate_selection(
        platform.follows, scores, None, "association", terms="nodematch(community)", attributes=groups
    ).tidy()
    assert (
        abs(table["estimate"].to_numpy() - [0, np.log(0.55 / 0.45)]) < 3 * table["std_error"].to_numpy()
    ).all()


@pytest.mark.parametrize("repeated", [False, True])
def test_scores_that_never_change_give_the_association_alone(repeated):
    follows, scores = simulated(agents=500, selection=-0.3, weekly_sd=0.01)
    once = scores.filter(week=1)
    rows = whole_period(follows, scores.drop("score").join(once.drop("week"), "agent") if repeated else once)
    assert rows["association"]["ci_low"] < -0.3 < rows["association"]["ci_high"] < 0
    assert rows["adjusted"]["verdict"] == "cannot tell"
    assert "cause cannot be told" in rows["adjusted"]["note"]


def test_a_fixed_trait_behind_noise_is_no_confident_null():
    row = whole_period(*simulated(selection=-0.3, weekly_sd=0.01, noise=6))["adjusted"]
    assert row["verdict"] == "cannot tell"
    assert "nearly all noise" in row["note"]


def test_stale_scores_give_no_confident_null_and_no_empty_windows():
    tables = simulated(agents=1200, weeks=100, ties=6000, selection=-0.3, posting=0.04, between_sd=3, seed=2)
    table = estimate_selection(*tables).tidy().filter(term="absdiff")
    assert table.filter(method="association")["estimate"].null_count() == 0
    row = table.filter(method="adjusted").row(-1, named=True)
    assert row["ci_low"] < -0.3 < row["ci_high"]
    assert row["verdict"] == "cannot tell"
    assert f"rests on {row['n_events']:,} of" in row["note"]


def test_three_waves_are_enough_however_they_are_dated():
    follows, scores = simulated(weeks=3, selection=-0.5, **RING)
    numbered = whole_period(follows, scores)["adjusted"]
    assert numbered["ci_low"] < -0.5 < numbered["ci_high"] < 0
    quarterly = (table.with_columns(pl.col("week") * 13 - 12) for table in (follows, scores))
    assert whole_period(*quarterly)["adjusted"]["estimate"] == pytest.approx(numbered["estimate"])
    two = whole_period(*(table.filter(pl.col("week") < 3) for table in (follows, scores)))
    assert "three waves" in two["adjusted"]["note"]
    assert two["association"]["verdict"] == "negative"


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("selection", [0, -0.4])
def test_renewed_contacts_are_used(selection, directed):
    events, scores = repliers(0, selection)
    follows = chirplab.ties_from_interactions(events, memory=4, directed=directed)
    table = estimate_selection(follows, scores, None, "adjusted", directed=directed).tidy()
    gap, recency = table.row(0, named=True), table.filter(term="recency").row(0, named=True)
    assert gap["n_events"] > 1.5 * events.select("follower", "followee").n_unique()
    assert gap["ci_low"] < selection < gap["ci_high"] < gap["ci_low"] + 0.4
    assert recency["ci_low"] > 0


def test_undirected_ties_give_one_answer_however_they_are_listed():
    follows, scores = simulated(selection=-0.3, reciprocity=0)
    turned = follows.with_columns(follower="followee", followee="follower")
    once, both = (
        whole_period(ties, scores, directed=False) for ties in (follows, pl.concat([turned, follows]))
    )
    assert once == both
    assert once["adjusted"]["ci_low"] < -0.3 < once["adjusted"]["ci_high"] < 0


def test_no_later_score_is_used():
    follows, scores = simulated(selection=-0.5, noise=8, communities=5)
    later = pl.when(pl.col("week") >= 8).then(3 * pl.col("score").shuffle(0)).otherwise("score")
    before, after = (
        estimate_selection(follows, one, methods="adjusted").tidy().drop("p_holm")
        for one in (scores, scores.with_columns(score=later))
    )
    assert_frame_equal(before[0], after[0])
    assert before["estimate"][1] != after["estimate"][1]


@pytest.mark.parametrize("carry", [None, 0])
def test_every_tie_is_used_or_counted(carry):
    follows, scores = simulated(closure=0.3, communities=5, posting=0.5, unfollow=0.1, late_joiners=0.3)
    result = estimate_selection(follows, scores, None, "adjusted", carry=carry)
    left_out = sum(count for reason, count in result.dropped.items() if not reason.startswith("scores"))
    assert left_out + result.tidy()["n_events"].item() == follows.height
    assert result.tidy("guards")["applied"][0] == (carry is None)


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
    ends = ["std_error", "ci_low", "ci_high"]  # these rest on numerical derivatives of the scores' likelihood
    assert_frame_equal(first.drop(ends), second.drop(ends), rel_tol=1e-5)
    assert_frame_equal(first[ends], second[ends], rel_tol=1e-4)


@pytest.mark.parametrize("agents", [40, 1000])
def test_verdicts_do_not_depend_on_units(agents):
    follows, scores = simulated(agents=agents, weeks=8)
    per_sd, per_point = (
        estimate_selection(follows, scores, standardize=standardize).tidy()["verdict"]
        for standardize in (True, False)
    )
    assert per_sd[0] == ("cannot tell" if agents == 40 else "none found")
    assert per_sd.equals(per_point)


@pytest.mark.slow
def test_a_cluster_gives_the_same_tables(cluster):
    tables = simulated(agents=300, selection=-0.3)
    here, there = (estimate_selection(*tables, goodness=5, executor=executor) for executor in (None, cluster))
    for table in (None, *here.details):
        assert_frame_equal(here.tidy(table), there.tidy(table))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"extremes": 0.8, "selection": -0.3},
        {"closure": 0.5, "influence": 0.5, "either_way": True},
    ],
)
def test_intervals_cover_on_another_simulator(options):
    truth = options.get("selection", 0)
    rows = pl.DataFrame(
        [
            whole_period(*choosers(seed, agents=300, weeks=12, **options), methods="adjusted")["adjusted"]
            for seed in range(100)
        ],
        infer_schema_length=None,
    )
    assert ((rows["ci_low"] < truth) & (truth < rows["ci_high"])).mean() >= 0.9
    assert abs(rows["estimate"].mean() - truth) < 0.03
    assert_allclose(rows["std_error"].mean(), rows["estimate"].std(), rtol=0.25)


@pytest.mark.slow
def test_about_fifty_ties_give_no_excess_of_false_positives():
    found = []
    for seed in range(1000, 1150):
        platform = chirplab.simulate(agents=40, weeks=4, ties=150, posting=0.5, seed=seed)
        methods = ["adjusted", "association"]
        table = chirplab.estimate_selection(platform.follows, platform.scores, None, methods)
        found += (table.tidy().filter(term="absdiff")["p_value"].drop_nulls() < 0.05).to_list()
    assert len(found) > 250 and np.mean(found) < 0.08
