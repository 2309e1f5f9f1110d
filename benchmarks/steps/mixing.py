"""Mixing, score dynamics, the network drawing and the export for Gephi."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import platform
from benchmarks.harness import Comparison, Scaled
from benchmarks.steps.structure import SMALL_CALLS, igraph_of, repeated, small_graph

PERMUTATIONS = 100


def parties(agents):
    return pl.DataFrame(
        {"agent": np.arange(agents), "party": np.random.default_rng(0).integers(3, size=agents)}
    )


def our_assortativity(network, attributes, permutations):
    result = chirplab.measure_mixing(
        network, attributes, "party", True, permutations=permutations, numeric=False
    )
    return result.tidy().filter(measure="assortativity")["value"].item()


def our_mixing():
    our_assortativity(small_graph(), parties(50), 1)
    return partial(our_assortativity, platform("paper")[0], parties(20_080), PERMUTATIONS)


def igraph_mixing():
    follows, party = platform("paper")[0], parties(20_080)["party"].to_numpy()

    def call():
        graph, rng = igraph_of(follows, 52), np.random.default_rng(0)
        labels = [party, *(rng.permutation(party) for _ in range(PERMUTATIONS))]
        return [graph.assortativity_nominal(values.tolist()) for values in labels][0]  # noqa: RUF015

    return call


def our_small():
    return repeated(partial(our_assortativity, small_graph(), parties(50), PERMUTATIONS))


def networkx_small():
    import networkx as nx

    graph = small_graph()
    nx.set_node_attributes(graph, dict(parties(50).rows()), "party")
    call = repeated(partial(nx.attribute_assortativity_coefficient, graph, "party"))
    return lambda: Scaled(call(), 1 + PERMUTATIONS)


def dynamics():
    scores = platform("paper")[1]
    return lambda: chirplab.measure_dynamics(scores).tidy().height


def drawing():
    from chirplab.structure.drawing.draw import draw_network

    draw_network(small_graph())
    follows, scores = platform("paper")
    return lambda: draw_network(follows, scores=scores).caption


def ties_written(write):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "week.graphml")
        write(str(path))
        return path.read_bytes().count(b"<edge ")


def our_export():
    from chirplab.structure.files.write import write_network

    write = partial(write_network, follows=platform("paper")[0])
    ties_written(partial(write_network, follows=platform("small")[0]))
    return partial(ties_written, write)


def igraph_export():
    follows = platform("paper")[0]
    return partial(ties_written, lambda path: igraph_of(follows, 52).write_graphml(path))


def comparisons():
    same = np.testing.assert_allclose
    peer = {"igraph, assortativity alone": igraph_mixing}
    yield Comparison(f"Mixing, six measures, {PERMUTATIONS} permutations", our_mixing, peer, same, "2x")
    peer = {"networkx, assortativity alone": networkx_small}
    yield Comparison(f"The same on 50 nodes, {SMALL_CALLS} times", our_small, peer, same, "1x")
    yield Comparison("Score dynamics", dynamics, repeats=2)
    yield Comparison("Network layout, last week", drawing)
    yield Comparison("Export as GraphML, last week", our_export, {"igraph": igraph_export}, same, "2x")
