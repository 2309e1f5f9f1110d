"""The formation STERGM at 1,000 agents and eight weeks, against two MCMC packages. They take minutes."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import platform
from benchmarks.harness import Comparison

RECIPE = Path(__file__).parents[2] / "tests" / "cases" / "selection" / "fit_tergm.R"
FIT_IN_R = (
    "a <- commandArgs(TRUE); source(a[1]); cat('', coef(fit_formation(read_block(a[2]), loglik = FALSE)))"
)


def ours():
    follows, scores = platform("small")

    def fit():
        table = chirplab.estimate_selection(follows, scores, methods="stergm").tidy()
        return table["estimate"].to_numpy(), table["std_error"].to_numpy()

    fit()
    return fit


def filled_tables():
    follows, scores = platform("small")
    grid = scores.select("agent").unique().join(scores.select("week").unique(), how="cross")
    filled = grid.join(scores, on=["agent", "week"], how="left").sort("agent", "week")
    return follows.drop("end_week"), filled.with_columns(
        pl.col("score").forward_fill().backward_fill().over("agent")
    )


def tergm():
    """Without the log-likelihood, which would take a further simulation."""

    def fit():
        with tempfile.TemporaryDirectory() as folder:
            for name, table in zip(("follows", "scores"), tables, strict=True):
                table.write_csv(Path(folder) / f"{name}.csv")
            command = ["Rscript", "-e", FIT_IN_R, RECIPE, folder]
            run = subprocess.run(command, capture_output=True, check=True)
        return [float(value) for value in run.stdout.split()[-3:]]

    tables = filled_tables()
    return fit


def ergmx():
    """The same model: each wave carries the week before's scores, and absent agents are blocked."""
    import ergmx
    import networkx as nx

    follows, scores = filled_tables()
    z = scores.pivot("week", index="agent", values="score").drop("agent").to_numpy()
    z = (z - z.mean(axis=0)) / z.std(axis=0, ddof=1)
    n_agents, n_weeks = z.shape
    waves, old = [], []
    for week in range(1, n_weeks + 1):
        ties = follows.filter(pl.col("week") <= week).select("follower", "followee").to_numpy()
        present, wave = np.isin(range(n_agents), ties), nx.DiGraph()
        wave.add_nodes_from(
            (i, {"score": z[i, max(week - 2, 0)], "present": int(present[i])}) for i in range(n_agents)
        )
        wave.add_edges_from(ties.tolist())
        waves.append(wave)
        old.append(ties + 1 + (week - 1) * n_agents)

    def fit():
        limits = [
            ergmx.constraints.Fixedas(present=np.vstack(old[:-1])),
            ergmx.constraints.Blocks("present", levels2=-4),
        ]
        model = 'Form(~edges + mutual + absdiff("score"))'
        return list(ergmx.tergm(waves, model, constraints=limits, seed=1, eval_loglik=False).coef.values())

    return fit


def agree(exact, simulated):
    estimates, errors = exact
    np.testing.assert_allclose((simulated - estimates) / errors, 0, atol=0.5)


def comparisons():
    peers = {"tergm CMLE": tergm, "ergmx CMLE": ergmx}
    yield Comparison("Selection, 1,000 agents, eight weeks", ours, peers, agree, "1,000×")
