from collections import Counter
from itertools import permutations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.homophily.mixing.measure import measure_mixing, measure_weekly_mixing

PATH = {"follower": [1, 2, 3], "followee": [2, 3, 4]}


def values(result):
    table = result.tidy()
    assert table.filter(pl.col("value").is_null() & pl.col("note").is_null()).is_empty()
    return dict(table.select("measure", "value").iter_rows())


def of_path(labels, **options):
    return measure_mixing(PATH, {"agent": list(range(1, len(labels) + 1)), "x": labels}, "x", **options)


def labelled(nodes, seed, directed, choices):
    graph = nx.gnp_random_graph(nodes, 0.2, seed, directed)
    nx.add_cycle(graph, range(4))
    labels = [*choices[:2], *np.random.default_rng(seed).choice(choices, nodes - 2).tolist()]
    nx.set_node_attributes(graph, dict(enumerate(labels)), "x")
    return graph, labels


@given(st.integers(5, 25), st.integers(0, 999), st.booleans())
def test_groups_match_the_definitions(nodes, seed, directed):
    graph, x = labelled(nodes, seed, directed, ["a", "b", "c"])
    ties = graph.to_directed()
    same_ties = np.mean([x[i] == x[j] for i, j in graph.edges])
    same_pairs = np.mean([x[i] == x[j] for i, j in permutations(graph, 2)])
    following = [i for i in graph if graph[i]]
    around = {i: Counter(x[j] for j in graph[i]) for i in graph}

    def exposure(group):
        def share(j):
            followers = Counter(x[i] for i in ties.pred[j])
            return followers["a"] / (followers["a"] + followers["b"])

        return np.mean([np.mean([share(j) for j in graph[i]]) for i in following if x[i] == group])

    result = measure_mixing(graph, None, "x", directed, permutations=0, groups=["a", "b"])
    assert values(result) == pytest.approx(
        {
            "cross_group_ratio": (1 - same_ties) / (1 - same_pairs),
            "same_group_ratio": same_ties / same_pairs,
            "assortativity": nx.attribute_assortativity_coefficient(graph, "x"),
            "isolation": exposure("a") - exposure("b"),
            "polarization": np.mean(
                [2 * abs(0.5 - (1 + c["a"]) / (2 + c["a"] + c["b"])) for c in around.values()]
            ),
            "diversity": np.mean(
                [1 - sum((n / len(graph[i])) ** 2 for n in around[i].values()) for i in following]
            ),
        }
    )
    rates = nx.attribute_mixing_dict(graph, "x", normalized=True)
    for a, b, count, rate, ratio, _ in result.tidy("pairs").iter_rows():
        chance = np.mean([(x[i], x[j]) == (a, b) for i, j in permutations(graph, 2)])
        order = list if directed else sorted
        assert count == sum(order((x[i], x[j])) == order((a, b)) for i, j in graph.edges)
        assert rate == pytest.approx(rates.get(a, {}).get(b, 0))
        assert ratio == (pytest.approx(rate / chance) if chance else None)
    for group in result.tidy("groups").to_dicts():
        assert group["mean_degree"] == np.mean([k for i, k in graph.degree if x[i] == group["group"]])


@given(st.integers(5, 25), st.integers(0, 999), st.booleans())
def test_numbers_match_the_definitions(nodes, seed, directed):
    graph, x = labelled(nodes, seed, directed, [-3.5, 200.0, 18.0, 19.25, 64.0])
    result = measure_mixing(graph, None, "x", directed, permutations=0, numeric=True)
    gap_on_ties, gap_on_pairs = (
        np.mean([abs(x[i] - x[j]) for i, j in pairs]) for pairs in (graph.edges, permutations(graph, 2))
    )
    found = values(result)
    assert found["cross_group_ratio"] == pytest.approx(gap_on_ties / gap_on_pairs)
    assert found["assortativity"] == pytest.approx(nx.numeric_assortativity_coefficient(graph, "x"))
    assert found["isolation"] is None and result.tidy("groups")["nodes"].sum() == nodes


def test_shuffles_match_all_permutations():
    """Of the six ways to place a, a, b, b on a path, two have one cross tie and two have three."""
    row = of_path(list("aabb"), permutations=4_000).tidy().row(0, named=True)
    assert row["value"] == pytest.approx(0.5)
    assert (row["null_mean"], row["null_sd"]) == pytest.approx((1, 6**-0.5), abs=0.02)


def test_p_values_are_calibrated_and_find_planted_groups():
    graph, rng = nx.planted_partition_graph(2, 20, 0.4, 0.05, seed=0), np.random.default_rng(0)
    planted = {"agent": np.arange(40), "x": np.arange(40) // 20}
    assert measure_mixing(graph, planted, "x", permutations=99).tidy()["p_value"].to_list() == [0.01] * 6
    shuffled = (planted | {"x": rng.permutation(planted["x"])} for _ in range(150))
    p = np.array([measure_mixing(graph, table, "x", permutations=49).tidy()["p_value"] for table in shuffled])
    assert np.abs((p <= 0.2).mean(axis=0) - 0.2).max() < 0.1


def test_isolates_count_and_agents_without_a_value_leave():
    assert values(of_path(list("aabbb")))["cross_group_ratio"] == pytest.approx((1 / 3) / (6 / 10))
    for labels in (["a", "a", "b", ""], [0, 0, 1, float("nan")], [True, True, False]):
        result = of_path(labels)
        assert values(result)["cross_group_ratio"] == pytest.approx((1 / 2) / (2 / 3))
        assert result.dropped["agents without x"] == result.dropped["ties of agents without x"] == 1


def test_degenerate_networks_give_a_value_or_a_reason():
    one_group = of_path(list("aaaa"))
    assert {k: v for k, v in values(one_group).items() if v is not None} == {
        "same_group_ratio": 1,
        "diversity": 0,
    }
    assert set(one_group.tidy()["note"].drop_nulls()) == {"all agents are in one group"}
    assert values(of_path(list("abcd")))["same_group_ratio"] is None
    for result in (of_path([0.1] * 4, numeric=True), of_path([None] * 4), of_path([None] * 4, numeric=True)):
        assert set(values(result).values()) == {None}
    no_ties = measure_mixing({"follower": [], "followee": []}, {"agent": [1, 2], "x": ["a", "b"]}, "x")
    assert set(values(no_ties).values()) == {None} and no_ties.plot(Figure().subplots()).texts


def test_weekly_mixing_is_mixing_of_each_week():
    graph, x = labelled(30, 0, True, ["a", "b", "b", None])
    follows = pl.DataFrame(list(graph.edges), ["follower", "followee"], orient="row")
    follows = follows.with_columns(week=pl.max_horizontal("follower", "followee") // 10 + 2)
    attributes = pl.DataFrame({"agent": [str(node) for node in graph], "x": x})
    one, two = (measure_weekly_mixing(follows, attributes, "x", True, executor=Executor(n)) for n in (1, 2))
    assert one.tidy().equals(two.tidy()) and one.tidy().filter(week=1)["value"].null_count() == 6
    for week in (2, 3, 4):
        ties = follows.filter(pl.col("week") <= week)
        present = attributes.filter(pl.col("agent").cast(int).is_in([*ties["follower"], *ties["followee"]]))
        alone = measure_mixing(ties, present, "x", True)
        assert one.tidy().filter(week=week)["value"].to_list() == pytest.approx(
            alone.tidy()["value"].to_list()
        )
        assert one.tidy("pairs").filter(week=week).drop("week").equals(alone.tidy("pairs"))
    assert len(one.plot(Figure().subplots()).lines) == 2
    assert len(one.plot_pairs(Figure().subplots(), week=3).texts) == 4


def test_the_heat_map_has_followers_in_rows():
    ax = of_path(list("aabb"), directed=True).plot(Figure().subplots())
    assert {text.get_position(): text.get_text() for text in ax.texts}.items() >= {
        (1, 0): "1.00",
        (0, 1): "0.00",
    }.items()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (list("aabb"), {"groups": ["a", "z"]}, "two different values"),
        (list("aabb"), {"numeric": True}, "Convert it to numbers"),
        ([str(n) for n in range(501)], {}, "limit"),
        ([["a"], ["b"]], {}, "one text or number"),
    ],
)
def test_bad_attributes(labels, options, message):
    with pytest.raises(InputError, match=message):
        of_path(labels, **options)


def test_numbers_marked_as_categories_are_groups():
    import pandas as pd
    import pyarrow as pa

    graph = nx.gnp_random_graph(30, 0.3, seed=1)
    codes = {node: node % 3 for node in graph}
    nx.set_node_attributes(graph, codes, "party")
    frame = pd.DataFrame({"agent": list(codes), "party": pd.Categorical(codes.values())})
    for table in (frame, pa.Table.from_pandas(frame)):
        mixing = measure_mixing(graph, table, "party", permutations=0, groups=(0, 2))
        found = mixing.tidy().filter(measure="assortativity")
        assert found["value"][0] == pytest.approx(nx.attribute_assortativity_coefficient(graph, "party"))


def test_a_graph_needs_no_table_and_its_nan_is_a_gap():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {0: "a", 1: float("nan"), 2: "b", 3: "b"}, "club")
    assert measure_mixing(graph, by="club", permutations=0).dropped["agents without club"] == 1
