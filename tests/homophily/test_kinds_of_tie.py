"""Weighted, undirected and wave-by-wave ties, against numpy and networkx."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chirplab
from chirplab import InputError, assortativity, measure_homophily, measure_mixing

SCORES = {"a": 1, "b": 2, "c": 4, "d": 5}


def random_ties(seed, nodes=12):
    rng = np.random.default_rng(seed)
    graph = nx.gnp_random_graph(nodes, 0.3, seed, directed=True)
    nx.add_cycle(graph, range(nodes))
    nx.set_edge_attributes(graph, {tie: int(rng.integers(1, 6)) for tie in graph.edges}, "weight")
    return graph, rng.normal(size=nodes)


def folded(graph):
    pairs = nx.Graph()
    pairs.add_weighted_edges_from(sorted(graph.edges(data="weight"), key=lambda tie: tie[2]))
    return pairs


def repeated(graph):
    """A tie of weight w as w parallel ties, which networkx's coefficients count one by one."""
    ties = [(a, b) for a, b, weight in graph.to_directed().edges(data="weight") for _ in range(weight)]
    return nx.MultiDiGraph(ties)


def follows_of(graph):
    rows = list(graph.edges(data="weight"))
    return pl.DataFrame(rows, ["follower", "followee", "weight"], orient="row").with_columns(week=1)


def scores_of(values):
    return pl.DataFrame({"agent": range(len(values)), "score": values}).with_columns(week=1)


def test_a_weighted_graph_and_a_weight_of_zero():
    heavy, light = ["ab", "ba", "cd", "dc"], ["ad", "cb", "bd", "da"]
    graph = nx.DiGraph([(*tie, {"weight": 20}) for tie in heavy] + [tuple(tie) for tie in light])
    assert assortativity(graph, SCORES) == pytest.approx(0.7045, abs=5e-5)
    assert assortativity(graph, SCORES, weighted=False) == pytest.approx(-0.1403, abs=5e-5)
    graph.add_edges_from(map(tuple, light), weight=0)
    assert [assortativity(graph, SCORES, weighted=flag) for flag in (True, False)] == pytest.approx(
        [0.8, 0.8]
    )


def test_each_wave_has_its_own_ties():
    ties = [(*tie, 1) for tie in ("ac", "ad", "bd", "ca", "ab")] + [
        (*tie, 2) for tie in ("ab", "ba", "cd", "dc")
    ]
    waves = pl.DataFrame(ties, ["follower", "followee", "week"], orient="row")
    scores = {"agent": list(SCORES), "week": [1] * 4, "score": list(SCORES.values())}
    last = (
        measure_homophily(chirplab.ties_from_snapshots(waves), scores, 0)
        .tidy()
        .filter(week=2)
        .row(0, named=True)
    )
    assert (last["edges"], last["observed"]) == (4, pytest.approx(0.8))


@given(st.integers(0, 999))
def test_weighted_assortativity_is_that_of_repeated_ties(seed):
    graph, x = random_ties(seed)
    expected = [np.corrcoef(*x[np.array(list(repeated(g).edges())).T])[0, 1] for g in (graph, folded(graph))]
    follows = follows_of(graph).with_columns(pl.col("weight") / 7)
    assert [assortativity(graph, dict(enumerate(x)), form) for form in (True, False)] == pytest.approx(
        expected
    )
    assert assortativity(folded(graph), dict(enumerate(x))) == pytest.approx(expected[1])
    table = measure_homophily(follows, scores_of(x), 0, null_models="configuration").tidy()
    assert table["observed"].to_list() == pytest.approx(expected)
    with_directions = scores_of(x).with_columns(directions=pl.Series(np.outer(x, np.arange(1, 21))))
    topics = [
        chirplab.measure_topics(follows, with_directions, directed=form).tidy() for form in (True, False)
    ]
    assert [table["observed"][0] for table in topics] == pytest.approx(expected)


@pytest.mark.parametrize("columns", [[], ["weight"]])
def test_undirected_ties_may_be_listed_once_or_both_ways(columns):
    graph, x = random_ties(0, 30)
    once = follows_of(folded(graph)).select("follower", "followee", "week", *columns)
    turned = once.with_columns(follower="followee", followee="follower")
    groups = {"agent": range(30), "side": x > 0}
    for measure in (
        lambda ties: measure_homophily(ties, scores_of(x), 20, directed=False),
        lambda ties: chirplab.measure_structure(ties, 20, directed=False),
        lambda ties: chirplab.measure_weekly_mixing(ties, groups, "side", directed=False),
    ):
        for listing in (turned, pl.concat([once, turned]), pl.concat([once, turned.head(20)])):
            assert measure(listing).tidy().equals(measure(once).tidy())
    table = measure_homophily(once, scores_of(x), 20, directed=False).tidy()
    assert set(table.select("direction", "edges").rows()) == {("undirected", once.height)}


@pytest.mark.parametrize("directed", [True, False])
def test_the_nulls_spread_as_weighted_ties_do_under_unrelated_scores(directed):
    graph, rng = nx.gnm_random_graph(200, 800, 0, directed), np.random.default_rng(0)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, rng.lognormal(0, 1.2, 800), strict=True)), "weight")
    weight = nx.to_numpy_array(graph)
    ends = weight.nonzero()
    covariances = [np.cov(rng.normal(size=200)[np.array(ends)], aweights=weight[ends]) for _ in range(400)]
    spread = np.std([c[0, 1] / np.sqrt(c[0, 0] * c[1, 1]) for c in covariances])
    table = measure_homophily(
        follows_of(graph), scores_of(rng.normal(size=200)), 300, directed=directed
    ).tidy()
    assert spread > 1.6 / np.sqrt(800)
    assert table["null_sd"].head(2).to_list() == pytest.approx([spread] * 2, rel=0.2)


@given(st.integers(0, 999), st.booleans())
def test_weighted_mixing_is_that_of_repeated_ties(seed, directed):
    graph, x = random_ties(seed)
    group = ["a", "b", *np.where(x[2:] > 0, "a", np.where(x[2:] < -0.5, "b", "c")).tolist()]
    ties = repeated(graph if directed else folded(graph))
    nx.set_node_attributes(ties, dict(enumerate(group)), "group")
    followees = {i: [j for _, j in ties.out_edges(i)] for i in ties}
    followers = {j: [group[i] for i, _ in ties.in_edges(j) if group[i] != "c"] for j in ties}
    share = {j: groups.count("a") / max(len(groups), 1) for j, groups in followers.items()}
    exposure = {
        side: np.mean([np.mean([share[j] for j in followees[i]]) for i in ties if group[i] == side])
        for side in "ab"
    }
    counts = [np.unique([group[j] for j in around], return_counts=True)[1] for around in followees.values()]

    def measured(by, **options):
        agents = {"agent": range(12), "group": group, "x": x}
        return measure_mixing(follows_of(graph), agents, by, directed, permutations=0, **options)

    def values(result):
        return dict(result.tidy().select("measure", "value").rows())

    result = measured("group", groups=["a", "b"])
    found = values(result)
    assert found["assortativity"] == pytest.approx(nx.attribute_assortativity_coefficient(ties, "group"))
    assert found["isolation"] == pytest.approx(exposure["a"] - exposure["b"])
    assert found["diversity"] == pytest.approx(np.mean([1 - ((n / n.sum()) ** 2).sum() for n in counts]))
    assert (
        found["polarization"] == values(measured("group", groups=["a", "b"], weighted=False))["polarization"]
    )
    assert "counts each tie once" in result.tidy().filter(measure="polarization")["note"][0]
    rates = nx.attribute_mixing_dict(ties, "group", normalized=True)
    for a, b, rate in result.tidy("pairs").select("from_group", "to_group", "rate").rows():
        assert rate == pytest.approx(rates[a].get(b, 0))
    on_ties = np.mean([abs(x[i] - x[j]) for i, j in ties.edges()])
    assert values(measured("x"))["cross_group_ratio"] == pytest.approx(
        on_ties / (abs(x - x[:, None]).sum() / 132)
    )


def test_fractional_weights_within_one_group_leave_assortativity_undefined():
    follows = follows_of(random_ties(1, 200)[0]).with_columns(pl.col("weight") / 7)
    agents = {"agent": range(201), "side": ["a"] * 200 + ["b"]}
    table = measure_mixing(follows, agents, "side", True, permutations=0).tidy()
    assert table.filter(measure="assortativity")["note"][0] == "all ties lie within one group"


def test_structure_and_drawings_say_that_they_count_each_tie_once():
    follows = follows_of(random_ties(0)[0])
    weighted, plain = (
        chirplab.measure_structure(ties, 5, measures="all") for ties in (follows, follows.drop("weight"))
    )
    assert weighted.tidy().drop("note").equals(plain.tidy().drop("note"))
    assert weighted.tidy()["note"].str.contains("counts each tie once").all()
    assert "counts each tie once" in chirplab.draw_network(follows).caption


def test_small_whole_numbers_are_not_silently_a_quantity():
    graph = nx.Graph([(a, b) for a in range(0, 12, 3) for b in range(1, 12, 3)] + [(2, 5), (5, 8), (8, 11)])
    nx.set_node_attributes(graph, {node: node % 3 + 1 for node in graph}, "party")
    nx.set_node_attributes(graph, {node: 20 + 3 * (node % 11) for node in graph}, "age")
    with pytest.raises(InputError, match=r"'party' \(1, 2, 3\) codes.*numeric=False.*party:groups"):
        measure_mixing(graph, by="party")
    as_groups = measure_mixing(graph, by="party", numeric=False, permutations=0).tidy()
    assert as_groups["value"][2] == pytest.approx(nx.attribute_assortativity_coefficient(graph, "party"))
    assert measure_mixing(graph, by="age", permutations=0).settings["numeric"]


def test_na_is_no_group():
    graph = nx.gnp_random_graph(30, 0.2, 0)
    nx.set_node_attributes(graph, {node: ["x", "y", "NA"][node % 3] for node in graph}, "side")
    result = measure_mixing(graph, by="side", permutations=0)
    known = graph.subgraph(node for node in graph if node % 3 < 2)
    assert result.tidy()["value"][2] == pytest.approx(nx.attribute_assortativity_coefficient(known, "side"))
    assert result.dropped["agents without side"] == 10


def test_only_the_permutation_null_allows_for_returned_contacts():
    """Where every tie is returned, r varies as over the 600 pairs, not as over the 1,200 ties."""
    ties = np.array(nx.gnm_random_graph(300, 600, 0).to_directed().edges)
    follows = chirplab.ties_from_interactions(
        {"follower": ties[:, 0], "followee": ties[:, 1], "week": [1] * 1200}
    )
    scores = scores_of(np.random.default_rng(0).normal(size=300))
    table = measure_homophily(follows, scores, 300, null_models=["configuration", "permutation"]).tidy()
    rewired, shuffled = table.filter(direction="directed").to_dicts()
    assert shuffled["null_sd"] == pytest.approx(600**-0.5, rel=0.12) and shuffled["note"] is None
    assert rewired["null_sd"] < 0.8 * shuffled["null_sd"] and "use the permutation null" in rewired["note"]
