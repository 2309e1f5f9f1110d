"""The whole analysis of a study, through the command line and through Python."""

import shutil
import subprocess
import sys
import tempfile
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import platform
from benchmarks.harness import Comparison, Scaled
from benchmarks.steps.homophily import (
    NULLS,
    both_directions,
    graph_tool_sweeps,
    igraph_both_directions,
    igraph_configuration,
    week_arrays,
)

PEER_WEEKS = (7, 20, 33, 46)  # each stands for 13
PEER_SHARE = 25  # peers make one in this many draws and searches
SOME_WEEKS = "13,26,39,52"


def loaded_study(size):
    follows, scores = platform(size)
    folder = tempfile.TemporaryDirectory()
    study = chirplab.Study(folder.name)
    time = datetime(2024, 1, 1) + pl.duration(weeks=pl.col("week") - 1)
    study.load(follows=follows.select("follower", "followee", time=time), scores=scores)
    study.temporary = folder  # deleted with the study
    return study


def analysis(size, **options):
    loaded_study("small").analyze(nulls=1)
    study = loaded_study(size)

    def call():
        study.analyze(**options)
        homophily = study.result("homophily").tidy().filter(direction="directed", null_model="configuration")
        clustering = study.result("structure").tidy().filter(measure="clustering", null_model="configuration")
        return dict(
            zip(
                homophily["week"],
                zip(homophily["observed"], clustering["observed"], strict=True),
                strict=True,
            )
        )

    return call


def closure(undirected, n_ties):
    return undirected.transitivity_avglocal_undirected(mode="zero"), 2 - 2 * undirected.ecount() / n_ties


def peers_chained():
    """Each draw serves both homophily and structure. Selection, influence and burn-in are left out."""
    import igraph

    tables, weeks = platform("paper"), {}
    for week in PEER_WEEKS:
        ties, scores = week_arrays(*tables, week)
        graph = igraph.Graph(len(scores), ties, directed=True)
        observed = both_directions(ties, scores)[0], closure(graph.as_undirected(), len(ties))[0]
        sweeps = graph_tool_sweeps(ties, len(scores))
        next(sweeps)
        draws = igraph_configuration(ties, len(scores)), sweeps
        weeks[week] = observed, scores, graph.connected_components("strong").giant(), draws

    def call():
        for _, scores, component, (configuration, sweeps) in weeks.values():
            component.closeness(range(0, component.vcount(), PEER_SHARE), mode="out")
            for _ in range(NULLS // PEER_SHARE):
                draw = next(configuration)
                n_ties = draw.ecount()
                igraph_both_directions(draw, scores.tolist())
                closure(draw, n_ties)
                ties = next(sweeps)
                both_directions(ties, scores)
                closure(igraph.Graph(len(scores), ties).simplify(), len(ties))
        return Scaled({week: observed for week, (observed, *_) in weeks.items()}, 13 * PEER_SHARE)

    return call


def agree(ours, theirs):
    np.testing.assert_allclose([ours[week] for week in theirs], list(theirs.values()), rtol=1e-9)


def report(size):
    study = loaded_study(size)
    study.analyze(nulls=2)
    return lambda: (
        subprocess.run(chirplab_command("report", study.path), check=True, capture_output=True).returncode
    )


def chirplab_command(*arguments):
    return [shutil.which("chirplab", path=Path(sys.executable).parent), *arguments]


def comparisons():
    whole, part = partial(analysis, "paper"), partial(analysis, measure_weeks=SOME_WEEKS)
    peers = {"igraph, graph-tool": peers_chained, "chirplab on one thread": partial(whole, workers=1)}
    yield Comparison("The whole analysis", whole, peers, agree, "20×; 2 GB; 1.7× one thread's speed")
    yield Comparison("Analysis with nulls in four weeks", partial(part, "paper"))
    yield Comparison("The same, hub-heavy", partial(part, "hub"))
    yield Comparison("The same, ten times the size", partial(part, "tenfold"), target="15× the time; 8 GB")
    yield Comparison("The whole analysis, 2,000 agents and 600 weeks", partial(analysis, "long"))
    yield Comparison("The whole analysis, 1,000 agents and 8 weeks", partial(analysis, "small"))
    yield Comparison("`chirplab report`", partial(report, "paper"))
