"""Distances, clustering and weekly structure, beside igraph and networkx.

igraph searches from one source after another, so its time for a sample of sources scales to all.
For distances its graph is ready-made, while chirplab starts from the table of ties.
"""

from functools import partial

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import platform
from benchmarks.harness import Comparison, Scaled

SOURCES_APART = 25
SMALL_CALLS = 100


def observed(network, **options):
    table = chirplab.measure_structure(network, nulls=0, **options).tidy()
    return {(week, name): value for week, name, value in table.select("week", "measure", "observed").rows()}


def ours(size, **options):
    observed(platform("small")[0])
    return partial(observed, platform(size)[0], **options)


def ours_on_every_fourth_week(size):
    call = ours(size, weeks=range(2, 53, 4))
    return lambda: Scaled(call(), 4)


def igraph_of(follows, week):
    import igraph

    ends = follows.filter(pl.col("week") <= week).select("follower", "followee").to_numpy()
    present = np.bincount(ends.ravel()) > 0
    return igraph.Graph(int(present.sum()), (np.cumsum(present) - 1)[ends], directed=True)


def igraph_distances(size, weeks, weeks_apart=1):
    follows, _ = platform(size)
    components = {week: igraph_of(follows, week).connected_components("strong").giant() for week in weeks}

    def call():
        means = {
            (week, "mean_distance"): np.mean(
                1 / np.array(component.closeness(range(0, component.vcount(), SOURCES_APART), mode="out"))
            )
            for week, component in components.items()
        }
        return Scaled(means, SOURCES_APART * weeks_apart)

    return call


def igraph_clustering(size, is_ready_made):
    follows, _ = platform(size)
    ready = igraph_of(follows, 52).as_undirected()

    def call():
        graph = ready if is_ready_made else igraph_of(follows, 52).as_undirected()
        return {(52, "clustering"): graph.transitivity_avglocal_undirected(mode="zero")}

    return call


def our_clustering_of_arrays(size):
    from chirplab.network.graph import Graph
    from chirplab.network.weekly import WeeklyNetwork
    from chirplab.structure.clustering import closure

    graph = WeeklyNetwork.from_follows(platform(size)[0]).graph(52)
    closure(graph)
    return lambda: {(52, "clustering"): closure(Graph(graph.start, graph.followee)).clustering}


def small_graph():
    import networkx as nx

    return nx.gnm_random_graph(50, 360, seed=0, directed=True)


def repeated(call):
    call()
    return lambda: [call() for _ in range(SMALL_CALLS)][-1]


def our_small():
    return repeated(partial(observed, small_graph()))


def networkx_small():
    import networkx as nx

    graph = small_graph()

    def call():
        component = graph.subgraph(max(nx.strongly_connected_components(graph), key=len)).copy()
        lengths = [d for _, row in nx.all_pairs_shortest_path_length(component) for d in row.values() if d]
        return {
            (1, "density"): nx.density(graph),
            (1, "reciprocity"): nx.reciprocity(graph),
            (1, "clustering"): nx.average_clustering(nx.Graph(graph)),
            (1, "degree_assortativity"): nx.degree_assortativity_coefficient(graph),
            (1, "largest_component_share"): max(map(len, nx.weakly_connected_components(graph))) / len(graph),
            (1, "mean_distance"): sum(lengths) / len(lengths),
            (1, "diameter"): max(lengths),
        }

    return repeated(call)


def agree(tolerance, our_values, peers):
    np.testing.assert_allclose([our_values[key] for key in peers], list(peers.values()), rtol=tolerance)


def comparisons():
    exactly, as_sampled = partial(agree, 1e-9), partial(agree, 0.02)
    for size, name in (("paper", ""), ("hub", ", hub-heavy")):
        yield Comparison(
            f"Mean distance, last week{name}",
            partial(ours, size, weeks=[52], measures=["mean_distance"]),
            {"igraph": partial(igraph_distances, size, [52])},
            as_sampled,
            "30x",
            repeats=2,
        )
        yield Comparison(
            f"Clustering of a graph in memory, as for a null draw{name}",
            partial(our_clustering_of_arrays, size),
            {"igraph": partial(igraph_clustering, size, True)},
            exactly,
            "2x",
            repeats=5,
        )
    yield Comparison(
        "Clustering from the table, last week",
        partial(ours, "paper", weeks=[52], measures=["clustering"]),
        {"igraph": partial(igraph_clustering, "paper", False)},
        exactly,
        "2x",
        repeats=3,
    )
    yield Comparison(
        "Observed structure, 52 weeks",
        partial(ours, "paper"),
        {"igraph, distances alone": partial(igraph_distances, "paper", range(2, 53, 4), 4)},
        as_sampled,
        "15x, 2 GB",
    )
    yield Comparison(
        "Observed structure, ten times the size",
        partial(ours_on_every_fourth_week, "tenfold"),
        target="15x the time",
    )
    yield Comparison("Observed structure, 600 weeks", partial(ours, "long"))
    yield Comparison(
        f"Structure of a 50-node graph, {SMALL_CALLS} times",
        our_small,
        {"networkx": networkx_small},
        exactly,
        "1x",
    )
