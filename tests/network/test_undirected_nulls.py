from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chisquare

from chirplab.network.nulls.models import null_graphs
from chirplab.network.static import StaticNetwork


def draws(graph, model, count):
    arrays = StaticNetwork.from_edges(graph).graph
    for draw in null_graphs(arrays, model, count, np.random.default_rng(0), directed=False):
        ties = set(zip(draw.follower.tolist(), draw.followee.tolist(), strict=True))
        assert len(ties) == draw.n_ties and all(a != b and (b, a) not in ties for a, b in ties)
        yield nx.Graph(ties)


def test_joint_degree_draws_keep_degrees_and_their_mixing():
    graph = nx.karate_club_graph()
    for draw in draws(graph, "joint_degree", 10):
        assert dict(draw.degree) == dict(graph.degree)
        assert nx.degree_mixing_dict(draw) == nx.degree_mixing_dict(graph)
        assert nx.symmetric_difference(draw, graph).size() > 20


def test_joint_degree_draws_are_uniform():
    """Six nodes of degree 2 make 60 hexagons and 10 pairs of triangles."""
    seen = Counter(
        frozenset(map(frozenset, draw.edges)) for draw in draws(nx.cycle_graph(6), "joint_degree", 2_100)
    )
    assert len(seen) == 70 and chisquare(list(seen.values())).pvalue > 0.01


def test_configuration_draws_lose_as_many_ties_as_networkx():
    graph = nx.karate_club_graph()
    erased = [
        nx.Graph(nx.configuration_model([k for _, k in graph.degree], seed=seed)) for seed in range(200)
    ]
    expected = np.mean([draw.size() - nx.number_of_selfloops(draw) for draw in erased])
    assert np.mean([draw.size() for draw in draws(graph, "configuration", 200)]) == pytest.approx(
        expected, abs=0.8
    )
