"""Growth by rule, and the fit of a choice rule."""

import random
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

from benchmarks.harness import Comparison

NODES, LINKS, SAMPLE = 100_000, 3, 50
LOGIT = {
    "rule": "logit",
    "weights": {"degree": 1.0, "same_gender": 2.0, "position": -0.5},
    "attribute": "gender",
}


def _built(**settings):
    from chirplab.generation.options import GrowOptions
    from chirplab.generation.rules import build_by_rule
    from chirplab.generation.turns import growth_turns

    options, rng = GrowOptions(**settings), np.random.default_rng(0)
    return build_by_rule(growth_turns(options, rng), options.rule, options.weights or {}, True, rng)


def _never_chosen(degrees):
    return float(np.mean(np.asarray(degrees) == LINKS))


def in_memory(**settings):
    _built(**settings | {"nodes": 10})
    return lambda: _never_chosen(np.bincount(_built(**settings).ties.ravel()))


def to_folder(**settings):
    """The public function, which also writes every decision."""
    import chirplab

    def call(**changed):
        with tempfile.TemporaryDirectory() as out:
            return chirplab.grow(out, **settings | changed).runs()["ties"].sum()

    call(nodes=10)
    return call


def command(*arguments):
    def call():
        with tempfile.TemporaryDirectory() as out:
            subprocess.run(
                [sys.executable, "-m", "chirplab", "grow", out, *arguments], check=True, capture_output=True
            )

    call()
    return call


def igraph_preferential():
    import igraph

    grow = partial(igraph.Graph.Barabasi, NODES, LINKS, outpref=True, zero_appeal=0)
    return lambda: _never_chosen(grow(start_from=igraph.Graph.Full(4)).degree())


def networkx_preferential():
    import networkx as nx

    grow = partial(nx.barabasi_albert_graph, NODES, LINKS, 0, nx.complete_graph(4))
    return lambda: _never_chosen([degree for _, degree in grow().degree])


def python_highest_degree():
    """No library has this rule, so the peer is a plain loop over lists, which logs nothing."""

    def call():
        degree, ties = [3] * 4, []
        for newcomer in range(4, NODES):
            offered = random.sample(range(newcomer), min(SAMPLE, newcomer))
            for member in sorted(offered, key=degree.__getitem__, reverse=True)[:LINKS]:
                degree[member] += 1
                ties.append((newcomer, member))
            degree.append(LINKS)
        return _never_chosen(degree)

    return call


def _single_picks():
    """With one pick a decision, every conditional logit is the same model."""
    network = _built(**LOGIT, nodes=2_000, links=1)
    return network.decisions.with_columns(run=0), network.people.with_columns(run=0)


def our_fit():
    from chirplab import fit_choice_rule

    fit = partial(fit_choice_rule, *_single_picks(), ["degree", "same_gender"])
    fit()
    return lambda: fit().tidy()["estimate"].to_numpy()


def statsmodels_fit():
    import polars as pl
    from statsmodels.discrete.conditional_models import ConditionalLogit

    decisions, people = _single_picks()
    rows = decisions.with_columns(pl.col("chosen").list.first()).explode("offered", "degrees")
    gender = people["gender"].to_numpy()
    x = np.column_stack([np.log(rows["degrees"]), gender[rows["offered"]] == gender[rows["chooser"]]])
    taken, groups = (rows["offered"] == rows["chosen"]).to_numpy().astype(int), rows["step"].to_numpy()
    return lambda: ConditionalLogit(taken, x, groups=groups).fit(disp=False).params


def comparisons():
    same_share = partial(np.testing.assert_allclose, atol=0.01)
    return [
        Comparison(
            "Preferential growth, 100,000 nodes",
            partial(in_memory, rule="preferential", nodes=NODES),
            {"igraph": igraph_preferential, "networkx": networkx_preferential},
            same_share,
            "2x",
            repeats=3,
        ),
        Comparison(
            "Highest-degree growth, 100,000 nodes",
            partial(in_memory, rule="highest-degree", nodes=NODES),
            {"Python loop": python_highest_degree},
            same_share,
            "2x",
        ),
        *(
            Comparison(
                f"Logit growth to Parquet, {nodes:,} nodes", partial(to_folder, **LOGIT, nodes=nodes, runs=1)
            )
            for nodes in (NODES, 10 * NODES)
        ),
        Comparison("chirplab grow, 30 runs of 350 nodes", partial(command, "--rule", "highest-degree")),
        Comparison(
            "Choice rule, 2,000 decisions among 50",
            our_fit,
            {"statsmodels": statsmodels_fit},
            partial(np.testing.assert_allclose, rtol=1e-3),  # BFGS, its fastest method, stops this early
            "20x",
        ),
    ]
