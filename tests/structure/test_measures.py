import math

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.network.graph import Graph
from chirplab.network.nulls.models import null_graphs
from chirplab.structure.clustering import closure
from chirplab.structure.measures import QUICK_MEASURES
from chirplab.structure.weekly import measure_structure

DISTANCES = ["mean_distance", "diameter"]


def observed(network, **options):
    table = measure_structure(network, nulls=0, **options).tidy()
    assert table.filter(pl.col("observed").is_null() & pl.col("note").is_null()).is_empty()
    return dict(table.select("measure", "observed").iter_rows())


def gini(degrees):
    x = np.array([degree for _, degree in degrees])
    return sum(np.abs(x - value).sum() * count for value, count in zip(*np.unique_counts(x), strict=True)) / (
        2 * len(x) * x.sum()
    )


def path_lengths(component):
    lengths = [d for _, row in nx.all_pairs_shortest_path_length(component) for d in row.values() if d]
    return np.mean(lengths), max(lengths)


def by_networkx(graph):
    """Every default measure of a directed graph with ties; None where it is undefined."""
    strong = list(nx.strongly_connected_components(graph))
    size, mean, diameter = max(map(len, strong)), None, None
    if size > 1:
        mean, diameter = min(
            path_lengths(graph.subgraph(nodes).copy()) for nodes in strong if len(nodes) == size
        )
    ends = np.array(list(nx.node_degree_xy(graph)))
    return {
        "nodes": len(graph),
        "edges": graph.size(),
        "density": nx.density(graph),
        "reciprocity": nx.reciprocity(graph),
        "clustering": nx.average_clustering(nx.Graph(graph)),
        "mean_degree": np.mean([degree for _, degree in graph.degree]),
        "degree_gini": gini(graph.degree),
        "in_degree_gini": gini(graph.in_degree),
        "out_degree_gini": gini(graph.out_degree),
        "degree_assortativity": nx.degree_assortativity_coefficient(graph)
        if np.ptp(ends, axis=0).all()
        else None,
        "largest_component_share": max(map(len, nx.weakly_connected_components(graph))) / len(graph),
        "strong_component_share": size / len(graph),
        "mean_distance": mean,
        "diameter": diameter,
        "compactness": mean and mean / diameter,
        "scaled_distance": mean and mean / math.log(size),
    }


@given(st.integers(3, 70), st.floats(0.01, 0.9), st.integers(0, 999))
def test_random_graphs_match_networkx(nodes, density, seed):
    graph = nx.gnp_random_graph(nodes, density**2, seed, directed=True)
    graph.add_edge(0, 1)
    assert observed(graph) == pytest.approx(by_networkx(graph), abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "separator"), [("CollegeMsg.txt", " "), ("chirper-follows.csv", ",")])
def test_real_graphs_match_networkx(shared_data, name, separator):
    edges = pl.read_csv(shared_data / "graphs" / name, separator=separator).select(
        follower=pl.nth(0), followee=pl.nth(1)
    )
    graph = nx.DiGraph(edges.iter_rows())
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    assert observed(edges) == pytest.approx(by_networkx(graph), abs=1e-10)


def test_undirected_graph_matches_networkx():
    graph = nx.karate_club_graph()
    found = observed(graph, measures=["default", "modularity"])
    assert (found["edges"], found["reciprocity"], found["diameter"]) == (78, None, 5)
    assert found["density"] == pytest.approx(nx.density(graph))
    assert found["degree_assortativity"] == pytest.approx(nx.degree_assortativity_coefficient(graph))
    assert found["mean_distance"] == pytest.approx(nx.average_shortest_path_length(graph))
    assert 0.39 < found["modularity"] < 0.4198  # the known optimum
    table = {"follower": [a for a, _ in graph.edges], "followee": [b for _, b in graph.edges]}
    assert observed(table, measures=["default", "modularity"], directed=False) == found


def test_each_week_holds_the_ties_in_force():
    rng = np.random.default_rng(0)
    week = rng.integers(1, 5, 150)
    follows = pl.DataFrame(
        {"follower": rng.integers(0, 25, 150), "followee": rng.integers(25, 40, 150), "week": week}
    ).with_columns(end_week=week + rng.integers(1, 3, 150))
    follows = pl.concat(
        [follows, follows.head(60).rename({"follower": "followee", "followee": "follower"})], how="diagonal"
    )
    result = measure_structure(follows, nulls=0, weeks=[2, 4])
    for week in (2, 4):
        graph = nx.DiGraph()
        for follower, followee, _, end in follows.filter(pl.col("week") <= week).iter_rows():
            graph.add_nodes_from([follower, followee])
            graph.add_edges_from([(follower, followee)] * (end > week))
        found = dict(result.tidy().filter(week=week).select("measure", "observed").iter_rows())
        assert found == pytest.approx(by_networkx(graph))
        degrees = result.tidy("degrees").filter(week=week, direction="in")
        assert np.repeat(degrees["degree"], degrees["nodes"]).tolist() == sorted(
            dict(graph.in_degree).values()
        )


def test_long_ring_across_several_batches():
    assert observed(nx.cycle_graph(1100, nx.DiGraph), measures=DISTANCES) == {
        "mean_distance": 550,
        "diameter": 1099,
    }


def test_equally_large_components_do_not_depend_on_names():
    ring, star = nx.cycle_graph(4, nx.DiGraph), nx.star_graph(3).to_directed()
    for pair in ((ring, star), (star, ring)):
        assert observed(nx.disjoint_union(*pair), measures=DISTANCES) == {"mean_distance": 1.5, "diameter": 2}


def test_a_hub_followed_by_everyone():
    n = 70_001  # more followers than 16 bits count
    rim = np.arange(1, n)
    wheel = {"follower": np.tile(rim, 2), "followee": np.concatenate([0 * rim, np.roll(rim, 1)])}
    expected = ((n - 1) * 2 / 3 + 2 / (n - 2)) / n
    assert observed(wheel, measures=["clustering"])["clustering"] == pytest.approx(expected, abs=1e-12)


def test_sampled_sources_report_an_honest_error():
    graph = nx.gnm_random_graph(4_000, 16_000, seed=1, directed=True)
    nx.add_path(graph, [0, *range(4_000, 4_006), 1])
    edges = dict(zip(["follower", "followee"], np.array(graph.edges).T, strict=True))
    exact, z = observed(edges, measures=DISTANCES), []
    for seed in range(30):
        mean, diameter = measure_structure(edges, 0, seed, None, DISTANCES, exact_up_to=0).tidy().to_dicts()
        z.append((mean["observed"] - exact["mean_distance"]) / mean["std_error"])
        assert "sampled" in mean["note"]
        assert (diameter["observed"], diameter["note"]) == (exact["diameter"], None)
    assert abs(np.mean(z)) < 0.5 and 0.65 < np.std(z) < 1.4


def test_an_unproven_diameter_gives_its_bounds():
    row = measure_structure(
        nx.grid_2d_graph(3, 700, periodic=True), measures="diameter", exact_up_to=0
    ).tidy()
    assert row["observed"][0] == 351 and "from 351 to" in row["note"][0]


def test_empty_and_tiny_networks_give_a_value_or_a_reason():
    nothing = dict.fromkeys(QUICK_MEASURES) | {"nodes": 0, "edges": 0}
    assert observed({"follower": [], "followee": []}) == nothing
    alone = {
        "nodes": 1,
        "clustering": 0,
        "mean_degree": 0,
        "largest_component_share": 1,
        "strong_component_share": 1,
    }
    assert observed({"follower": ["a"], "followee": ["a"]}) == nothing | alone
    assert observed(nx.empty_graph(3), measures="all")["density"] == 0
    assert measure_structure({"follower": [], "followee": [], "week": []}).tidy().is_empty()
    late = measure_structure({"follower": [1], "followee": [2], "week": [2]}, nulls=3, measures="all").tidy()
    assert late.group_by("week").len()["len"].n_unique() == 1
    assert late.filter(week=1, measure="clustering")["note"].to_list() == ["the network has no nodes"] * 2
    assert not any(late[column].is_nan().any() for column in ("observed", "null_mean", "null_sd", "p_value"))


def test_nulls_find_planted_structure_on_any_number_of_workers():
    graph = nx.watts_strogatz_graph(200, 8, 0.1, seed=0).to_directed()
    one, two = (measure_structure(graph, 19, executor=Executor(workers)).tidy() for workers in (1, 2))
    assert one.equals(two)
    against = one.drop_nulls("null_model")
    assert against.select("measure", "null_model", "p_value").rows() == [
        (measure, model, 0.05)
        for measure in ("reciprocity", "clustering")
        for model in ("configuration", "joint_degree")
    ]
    # In a sparse random graph, a tie is returned with chance p and two neighbours are tied with about 2p.
    p = nx.density(graph)
    assert against["null_mean"].to_list() == pytest.approx([p, p, 1.75 * p, 1.75 * p], rel=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measures": ["size"]}, "Unknown measure 'size'"),
        ({"nulls": -1}, "nulls must be"),
        ({"weeks": [2]}, "end in week 1"),
        ({"null_models": ["block"]}, "for directed networks"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        measure_structure(nx.path_graph(3), **options)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["configuration", "joint_degree"])
def test_clustering_and_reciprocity_of_draws_too_large_for_16_bits_or_the_cache(model):
    rng, n_nodes = np.random.default_rng(0), 70_000
    ends = (n_nodes * rng.random((2, 1_100_000)) ** 1.5).astype(int)
    observed = Graph.from_ties(n_nodes, *ends)
    draw = next(null_graphs(observed, model, 1, rng))
    ties = draw.to_sparse()
    assert ties.sorted_indices().has_canonical_format and not ties.diagonal().any()
    assert (ties.sum(axis=0) == draw.in_degree).all()
    pairs = ties.maximum(ties.T).tocsr()
    degree = pairs.sum(axis=1)
    blocks = (pairs[first : first + 5000] for first in range(0, n_nodes, 5000))
    closed = np.concatenate([(rows @ pairs).multiply(rows).sum(axis=1) for rows in blocks])
    expected = (
        (closed / np.maximum(degree * (degree - 1), 1)).mean(),
        ties.multiply(ties.T).sum() / ties.sum(),
    )
    assert closure(draw) == pytest.approx(expected, rel=1e-12)
