"""Simulated weekly tables for benchmarks, kept in .benchmarks/ after their first use."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import chirplab
from chirplab.core.files import atomic_write

CACHE = Path(__file__).parents[1] / ".benchmarks"

REALISTIC = {
    "selection": -0.3,
    "influence": 0.2,
    "reciprocity": 0.15,
    "closure": 0.4,
    "communities": 40,
    "within_community": 0.5,
    "activity_spread": 1.0,
    "popularity_spread": 1.3,
    "initial_ties": 0.05,
    "late_joiners": 0.5,
}
PAPER = REALISTIC | {"agents": 20_080, "weeks": 52, "ties": 824_505, "scored_weeks": 288_000}
SIZES: dict[str, dict[str, Any]] = {
    "small": REALISTIC | {"agents": 1000, "weeks": 8, "ties": 15_000, "communities": 5, "initial_ties": 0.25},
    "paper": PAPER,
    "tenfold": PAPER | {"agents": 200_800, "ties": 8_245_050, "scored_weeks": 2_880_000, "communities": 400},
    "million": PAPER | {"agents": 10**6, "ties": 4 * 10**7, "scored_weeks": 14 * 10**6, "communities": 2000},
    "weekly": REALISTIC | {"agents": 5000, "weeks": 52, "ties": 200_000, "communities": 10},
    "sparse": REALISTIC | {"agents": 5000, "weeks": 52, "ties": 200_000, "communities": 10, "posting": 0.35},
    "hub": PAPER,
    "long": REALISTIC | {"agents": 2000, "weeks": 600, "ties": 80_000, "communities": 5, "posting": 0.35},
}


def platform(size: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return `follows` and `scores`. "hub" is "paper" with one account followed by half of everyone."""
    version = hashlib.sha256(repr(SIZES[size]).encode()).hexdigest()[:8]
    paths = [CACHE / f"{size}-{version}-{name}.parquet" for name in ("follows", "scores")]
    if not all(path.exists() for path in paths):
        simulation = chirplab.simulate(**SIZES[size])
        follows = _without_isolates(simulation.follows, simulation.truth.agents)
        if size == "hub":
            follows = _with_hub(follows, simulation.truth.agents)
        for path, table in zip(paths, (follows, simulation.scores), strict=True):
            with atomic_write(path) as scratch:
                table.write_parquet(scratch)
    return pl.read_parquet(paths[0]), pl.read_parquet(paths[1])


def _without_isolates(follows: pl.DataFrame, agents: pl.DataFrame) -> pl.DataFrame:
    """Hand the very last ties of well-connected agents to those who have none, so all counts are exact."""
    isolates = np.setdiff1d(agents["agent"], np.union1d(follows["follower"], follows["followee"]))
    spare = follows.select(~pl.col("follower").is_first_distinct()).to_series().arg_true().tail(len(isolates))
    return follows.with_columns(follows["follower"].scatter(spare, isolates))


def _with_hub(follows: pl.DataFrame, agents: pl.DataFrame) -> pl.DataFrame:
    hub = agents.filter(joined=1).top_k(1, by="log_popularity")["agent"].item()
    fans = agents.filter(pl.col("agent") != hub).sample(agents.height // 2, seed=0)
    week = np.random.default_rng(0).integers(fans["joined"].to_numpy(), PAPER["weeks"] + 1)
    ties = fans.select(follower="agent", followee=pl.lit(hub, pl.Int64), week=pl.Series(week, dtype=pl.Int32))
    return pl.concat([follows.filter(pl.col("followee") != hub), ties], how="diagonal")
