"""Selection in every window and the whole period, at sizes that no peer reaches."""

from functools import partial

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import platform
from benchmarks.harness import Comparison

SIZES = {
    "paper": "paper size",
    "hub": "one hub followed by half",
    "long": "600 weeks",
    "tenfold": "ten times the size",
}


def ours(size, method, continuous=False, **options):
    follows, scores = platform(size)
    if continuous:
        scores = scores.with_columns(
            pl.col("score") + np.random.default_rng(0).uniform(-0.5, 0.5, scores.height)
        )
    warm_up = chirplab.simulate(agents=200, whole_scores=not continuous)
    chirplab.estimate_selection(warm_up.follows, warm_up.scores, methods=method, **options)
    return lambda: chirplab.estimate_selection(follows, scores, methods=method, **options).tidy().height


def of_kind(kind):
    """The default methods on the paper's ties, with weights that last or fade, or without direction."""
    follows, scores = platform("paper")
    follows = follows.select("follower", "followee", "week")
    if kind in ("weighted", "fading"):
        follows = follows.with_columns(weight=np.random.default_rng(0).geometric(0.4, follows.height))
    if kind == "fading":
        follows = chirplab.ties_from_interactions(follows, 40)
    chirplab.estimate_selection(follows.sample(5000, seed=0), scores, None)
    return lambda: chirplab.estimate_selection(follows, scores, directed=kind != "undirected").tidy().height


def comparisons():
    for kind in ("plain", "weighted", "fading", "undirected"):
        target = "2× the plain ties' time and memory" if kind in ("weighted", "fading") else ""
        yield Comparison(f"Selection, all methods, {kind} ties", partial(of_kind, kind), target=target)
    for size, name in SIZES.items():
        repeats = 1 if size == "tenfold" else 3
        yield Comparison(f"STERGM, {name}", partial(ours, size, "stergm"), repeats=repeats)
        target = "2× the STERGM's time; 2 GB" if size == "paper" else ""
        yield Comparison(
            f"Adjusted selection, {name}", partial(ours, size, "adjusted"), target=target, repeats=repeats
        )
    yield Comparison(
        "STERGM, paper size, continuous scores", partial(ours, "paper", "stergm", True), repeats=3
    )
    sampled = partial(ours, "paper", "stergm", terms=["outdegree", "indegree", "twopath"])
    yield Comparison("STERGM, paper size, with degrees and two-paths (sampled)", sampled)
