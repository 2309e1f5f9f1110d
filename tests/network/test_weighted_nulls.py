from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chisquare

from chirplab import InputError, null_networks


def weighted_graph(directed):
    graph = nx.gnp_random_graph(25, 0.2, 0, directed)
    nx.set_edge_attributes(graph, {tie: place + 2 for place, tie in enumerate(graph.edges)}, "weight")
    return graph


@pytest.mark.parametrize("directed", [True, False])
def test_a_weight_stays_between_the_same_degrees(directed):
    graph = weighted_graph(directed)
    sent, received = (graph.out_degree, graph.in_degree) if directed else (graph.degree,) * 2
    order = list if directed else sorted
    observed = {weight: order((sent[a], received[b])) for a, b, weight in graph.edges(data="weight")}
    for draw in null_networks(graph, "joint_degree", 5, directed=directed):
        assert {weight: order((sent[a], received[b])) for a, b, weight in draw.rows()} == observed


@pytest.mark.parametrize("model", ["configuration", "joint_degree"])
@pytest.mark.parametrize("directed", [True, False])
def test_weights_do_not_change_which_ties_are_drawn(model, directed):
    graph = weighted_graph(directed)
    plain = null_networks(type(graph)(list(graph.edges)), model, 3, directed=directed)
    for draw, ties in zip(null_networks(graph, model, 3, directed=directed), plain, strict=True):
        assert draw.drop("weight").equals(ties) and draw["weight"].is_unique().all()


def test_every_way_to_deal_the_weights_is_as_likely():
    star = {"follower": [0, 0, 0, 0], "followee": [1, 2, 3, 4], "weight": [1, 2, 3, 4]}
    draws = null_networks(star, "configuration", 1200)
    seen = Counter(tuple(draw["weight"].to_numpy()[np.argsort(draw["followee"])]) for draw in draws)
    assert len(seen) == 24 and chisquare(list(seen.values())).pvalue > 0.01


def test_the_block_null_has_no_undirected_form():
    with pytest.raises(InputError, match="block null is for directed"):
        null_networks(nx.path_graph(3), "block", directed=False)


@pytest.mark.parametrize("weight", [-3, None, "3", float("nan")])
def test_a_graphs_bad_weight_is_named_by_its_edge(weight):
    with pytest.raises(InputError, match="from 'a' to 'b' has the weight"):
        null_networks(nx.Graph([("a", "b", {"weight": weight})]))
