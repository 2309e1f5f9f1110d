from collections import Counter

import networkx as nx
import numpy as np
import polars as pl
import pytest

import chirplab
from chirplab.core.executor import Executor
from chirplab.homophily.blocks import fit_block_model
from chirplab.network.nulls.blocks import fit_blocks
from chirplab.network.nulls.models import null_graphs
from chirplab.network.static import StaticNetwork
from chirplab.structure.drawing.draw import draw_network

pytestmark = pytest.mark.external

GRAPH = nx.planted_partition_graph(3, 50, 0.25, 0.02, seed=0, directed=True)
COMMUNITY = np.arange(150) // 50


@pytest.mark.parametrize("graph", [GRAPH, nx.Graph(GRAPH)])
def test_planted_blocks_are_found(graph):
    result = fit_block_model(graph)
    assert (
        len(set(zip(result.tidy()["block"], COMMUNITY, strict=True)))
        == result.tidy()["block"].n_unique()
        == 3
    )
    assert len(result.plot().texts) == 9


def test_draws_keep_degrees_and_ties_between_blocks():
    graph = StaticNetwork.from_edges(GRAPH).graph
    block = fit_blocks(graph, np.random.default_rng(0))

    def ties(network, name):
        return Counter(zip(name[network.follower], name[network.followee], strict=True))

    for draw in null_graphs(graph, "block", 3, np.random.default_rng(0)):
        assert (draw.out_degree == graph.out_degree).all()
        assert (np.bincount(draw.followee) == graph.in_degree).all()
        assert ties(draw, block) == ties(graph, block)
        new, old = ties(draw, np.arange(150)), ties(graph, np.arange(150))
        assert max(new.values()) == 1 and all(a != b for a, b in new)
        assert len(new & old) < 0.3 * graph.n_ties


def test_the_block_null_tells_communities_from_homophily():
    """Communities write alike in both weeks. Only in week 2 are ties also chosen by score."""
    rng = np.random.default_rng(0)
    score = 40 + 10 * COMMUNITY + rng.normal(0, 8, 150)
    ties = np.array(GRAPH.edges)
    unlike = (np.abs(np.diff(score[ties]))[:, 0] > 10) & (rng.random(len(ties)) < 0.4)
    follows = pl.DataFrame(ties, ["follower", "followee"]).with_columns(
        week=1, end_week=np.where(unlike, 2, 3)
    )
    scores = {"agent": np.tile(np.arange(150), 2), "week": np.repeat([1, 2], 150), "score": np.tile(score, 2)}
    one, two = (
        chirplab.measure_homophily(
            follows, scores, 99, null_models=["configuration", "block"], executor=Executor(n)
        ).tidy()
        for n in (1, 2)
    )
    assert one.equals(two)
    assert (one.filter(direction="directed")["p_value"] < 0.05).to_list() == [True, False, True, True]


def test_assortativity_and_clustering_match_graph_tool(shared_data):
    from graph_tool import Graph, clustering, correlations, generation

    edges = pl.read_csv(shared_data / "graphs" / "chirper-follows.csv").select(
        follower="source", followee="target"
    )
    theirs = Graph(edges.to_numpy(), hashed=True, hash_type="int64_t")
    generation.remove_self_loops(theirs)
    generation.remove_parallel_edges(theirs)
    score = theirs.new_vp("double", np.log1p(theirs.vp.ids.a) + np.log1p(theirs.degree_property_map("in").a))
    scores = dict(zip(theirs.vp.ids.a.tolist(), score.a.tolist(), strict=True))
    for directed in (True, False):
        theirs.set_directed(directed)
        generation.remove_parallel_edges(theirs)
        expected = correlations.scalar_assortativity(theirs, score)[0]
        assert chirplab.assortativity(edges, scores, directed) == pytest.approx(expected, abs=1e-9)
    ours = chirplab.measure_structure(edges, nulls=0, measures=["clustering"]).tidy()["observed"].item()
    assert ours == pytest.approx(clustering.local_clustering(theirs).a.mean(), abs=1e-12)


def test_sfdp_repeats_separates_communities_and_spares_numpys_state():
    np.random.seed(1)
    first, again = (draw_network(GRAPH, layout="sfdp").tidy() for _ in range(2))
    assert np.random.random() == np.random.RandomState(1).random()
    assert first.equals(again)
    points = first.select("x", "y").to_numpy()
    centres = points.reshape(3, 50, 2).mean(axis=1)
    assert (np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1) == COMMUNITY).mean() > 0.95
