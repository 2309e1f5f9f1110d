import networkx as nx
import numpy as np
import pytest
from matplotlib import pyplot
from scipy.spatial.distance import pdist

from chirplab.core.errors import InputError
from chirplab.homophily.mixing.measure import measure_mixing
from chirplab.structure.compare.networks import compare_networks
from chirplab.structure.drawing.draw import draw_network
from chirplab.structure.weekly import measure_structure

FOLLOWS = {"follower": [1, 2, 3, 3, 4], "followee": [2, 3, 1, 2, 2], "week": [2, 2, 3, 3, 3]}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_layout_separates_communities_without_overlap_and_repeats():
    graph = nx.planted_partition_graph(4, 300, 0.04, 0.001, seed=0)
    nodes = draw_network(graph).tidy()
    assert nodes.equals(draw_network(graph).tidy())
    points = nodes.select("x", "y").to_numpy()
    centres = points.reshape(4, 300, 2).mean(axis=1)
    assert (
        np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1) == np.arange(1200) // 300
    ).mean() > 0.97
    assert pdist(points).min() > 0.01


def test_a_subset_is_stated():
    drawing = draw_network(nx.karate_club_graph(), by="club", max_nodes=5, max_ties=2)
    assert set(drawing.tidy()["agent"]) == {0, 1, 2, 32, 33}
    assert "5 best-connected of 34" in drawing.caption and "random 2 of the 5" in drawing.caption
    assert [text.get_text() for text in drawing.plot().get_legend().texts] == ["Mr. Hi", "Officer"]


def test_nodes_take_the_weeks_score():
    scores = {"agent": [1, 1, 2], "week": [1, 3, 2], "score": [10, 90, 50]}
    drawing = draw_network(FOLLOWS, scores=scores, week=2)
    assert drawing.tidy().select("agent", "value").rows() == [(1, 10), (2, 50), (3, None)]
    dots = drawing.plot(limits=(0, 100)).collections[-1]
    assert sorted(dots.get_array()) == [10, 50] and dots.get_clim() == (0, 100)
    assert "no agents" in draw_network(FOLLOWS, scores=scores, week=1).plot().texts[0].get_text()
    with pytest.raises(InputError, match="either scores"):
        draw_network(FOLLOWS, {"agent": [1], "party": ["a"]})


@pytest.mark.parametrize("graph", [nx.empty_graph(1), nx.empty_graph(4), nx.path_graph(2)])
def test_tiny_networks_are_drawn(graph):
    points = draw_network(graph).plot().collections[-1].get_offsets()
    assert len(np.unique(points, axis=0)) == len(graph) and np.isfinite(points).all()


def test_measures_and_degrees_by_week():
    result = measure_structure(FOLLOWS, nulls=5)
    observed, *nulls = result.plot().lines
    assert list(observed.get_ydata())[1:] == pytest.approx([0, 7 / 12]) and len(nulls) == 2
    degree, share = result.plot_degrees(weeks=[3]).lines[0].get_data()
    assert list(degree) == [1, 3] and list(share) == [0.5, 0.25]
    with pytest.raises(InputError, match="Week 1"):
        result.plot_degrees(weeks=[1])


def test_a_single_network_is_drawn_beside_its_nulls():
    ax = measure_structure(nx.karate_club_graph(), nulls=5).plot()
    assert ax.lines[0].get_xdata() == pytest.approx([0.5706], abs=1e-4) and len(ax.get_yticklabels()) == 3


def test_sets_show_every_network():
    sets = {"stars": [nx.star_graph(4), nx.star_graph(9)], "rings": [nx.cycle_graph(5)]}
    ax = compare_networks(sets, "rings", measures=["density"]).plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["stars", "rings"]
    assert sorted(ax.collections[0].get_offsets()[:, 0]) == [0.2, 0.4]


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_japanese_and_korean_names_have_glyphs(tmp_path):
    graph = nx.cycle_graph(8)
    nx.set_node_attributes(
        graph, {node: ["北京", "臺灣", "さくら", "서울"][node % 4] for node in graph}, "城市"
    )
    figure = pyplot.figure()
    left, right = figure.subplots(1, 2)
    measure_mixing(graph, by="城市", permutations=0).plot(left)
    draw_network(graph, by="城市").plot(right)
    assert "北京" in [label.get_text() for label in left.get_xticklabels()]
    for suffix in ("png", "pdf"):
        figure.savefig(tmp_path / f"names.{suffix}")


def test_agents_whose_ties_have_faded_do_not_crowd_the_drawing():
    follows = {"follower": [1, 3, 5], "followee": [2, 4, 6], "week": [1, 1, 2], "end_week": [2, 2, None]}
    drawing = draw_network(follows)
    assert drawing.tidy()["agent"].to_list() == [5, 6] and "2 tied agents among 6" in drawing.caption
