import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from chirplab.network.communities import find_communities
from chirplab.network.graph import Graph


def as_sets(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels)}


def test_planted_communities_are_found():
    ties = np.array(nx.planted_partition_graph(8, 40, 0.25, 0.004, seed=0, directed=True).edges).T
    assert as_sets(find_communities(Graph.from_ties(320, *ties))) == as_sets(np.arange(320) // 40)


def test_modularity_is_as_high_as_networkx_reaches():
    graph = nx.powerlaw_cluster_graph(500, 3, 0.5, seed=0)
    found = find_communities(Graph.from_ties(500, *np.array(graph.edges).T))
    theirs = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert nx.community.modularity(graph, as_sets(found)) > theirs - 0.01
    assert (np.diff(np.bincount(found)) <= 0).all()


@given(st.integers(0, 999), st.integers(1, 60), st.integers(0, 150))
def test_numbering_changes_nothing(seed, n_nodes, n_ties):
    rng = np.random.default_rng(seed)
    ties, number, tie_break = (
        rng.integers(0, n_nodes, (2, n_ties)),
        rng.permutation(n_nodes),
        rng.random(n_nodes),
    )
    renumbered = find_communities(Graph.from_ties(n_nodes, *number[ties]), tie_break[np.argsort(number)])
    assert (renumbered[number] == find_communities(Graph.from_ties(n_nodes, *ties), tie_break)).all()
