import json
import math

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import chirplab
from chirplab.core.executor import Executor

G = {"follower": [0, 1, 2, 3, 0], "followee": [1, 2, 3, 0, 2]}


@pytest.fixture(scope="module")
def platform(cases):
    return tuple(pl.read_csv(cases / "influence" / f"{name}.csv") for name in ("follows", "scores"))


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([-1.5, -0.25, 0.5, 3], -0.295908),
        (np.array([10, 20, 40, 90], np.uint8), -0.217161),
        (np.array([10, 20, 40, 90]) + 1e12, -0.217161),
        (np.array([10, 20, 40, 90]) * 1e200, -0.217161),
        ([10, 20, 40], 0.5),
        ([10, 20, 40, None], 0.5),
        ([10, 20, 40, math.nan], 0.5),
    ],
)
def test_awkward_scores(scores, expected):
    assert chirplab.assortativity(G, dict(enumerate(scores))) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("edges", "scores", "reason"),
    [
        (G, dict.fromkeys(range(4), 0.1), "every tied agent has the same score"),
        (G, {"x": 1}, "no tie has a score at both ends"),
        ({"follower": [1, 2], "followee": [0, 0]}, {0: 1, 1: 2, 2: 3}, "every followee has the same score"),
    ],
)
def test_undefined_assortativity_gives_its_reason(edges, scores, reason):
    with pytest.warns(RuntimeWarning, match=reason):
        assert math.isnan(chirplab.assortativity(edges, scores))


@given(st.integers(0, 1000), st.booleans())
def test_equals_networkx(seed, directed):
    graph = nx.gnp_random_graph(12, 0.3, seed, directed=True)
    scores = dict(enumerate(np.random.default_rng(seed).normal(size=12)))
    nx.set_node_attributes(graph, scores, "score")
    expected = nx.numeric_assortativity_coefficient(graph if directed else graph.to_undirected(), "score")
    assert chirplab.assortativity(graph, scores, directed) == pytest.approx(expected, abs=1e-10)
    if not directed:
        assert chirplab.assortativity(graph.to_undirected(), scores) == pytest.approx(expected, abs=1e-10)


def test_weekly_values_match_the_stored_case(cases, platform):
    table = chirplab.measure_homophily(*platform, nulls=0).tidy()
    for expected in json.loads((cases / "influence" / "expected.json").read_text())["assortativity"]:
        rows = table.filter(week=expected["week"]).to_dicts()
        assert len(rows) == 4
        for row in rows:
            assert row["observed"] == pytest.approx(expected[row["direction"]], abs=1e-12)
            assert (row["edges"], row["p_value"]) == (expected["edges"], None)


def test_results_depend_on_neither_workers_nor_kind_of_table_nor_other_weeks(platform):
    follows, scores = platform
    expected = chirplab.measure_homophily(follows, scores, 10, executor=Executor(1)).tidy().filter(week=9)
    other = follows.reverse().to_pandas(), scores.reverse().to_arrow()
    assert_frame_equal(
        chirplab.measure_homophily(*other, 10, weeks=[9], executor=Executor(3)).tidy(),
        expected,
        check_exact=True,
    )


@pytest.mark.slow
def test_p_values_are_uniform_when_scores_have_nothing_to_do_with_ties():
    rng = np.random.default_rng(0)
    follows = {"follower": rng.integers(80, size=400), "followee": rng.zipf(1.4, 400) % 80, "week": [1] * 400}
    agent, week = np.indices((80, 200)).reshape(2, -1)
    scores = {"agent": agent, "week": week + 1, "score": rng.normal(size=len(agent))}
    table = chirplab.measure_homophily(follows, scores, nulls=39).tidy()
    for _, rows in table.group_by("direction", "null_model"):
        assert (rows["p_value"] <= 0.05).mean() < 0.1
        assert rows["p_value"].mean() == pytest.approx(0.5, abs=0.07)
    assert table.filter(null_model="configuration")["share_kept"].max() < 1
    assert table.filter(null_model="joint_degree")["share_kept"].min() == 1


def test_a_week_without_an_answer_keeps_its_rows():
    result = chirplab.measure_homophily(
        G | {"week": [2] * 5}, {"agent": [0, 1, 2, 3], "week": [1] * 4, "score": [10, 20, 40, 90]}, nulls=5
    )
    empty = result.tidy().filter(week=1)
    assert empty.select("observed", "note").rows() == [(None, "no tie has a score at both ends")] * 4
    assert result.plot().lines[0].get_ydata()[1] == pytest.approx(-0.217161, abs=1e-6)
