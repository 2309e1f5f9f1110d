"""A simulated platform as weekly tables and as logs, with the truth behind it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike, atomic_write
from chirplab.core.kernels import Array, task_rng
from chirplab.simulation.options import SimulationOptions
from chirplab.simulation.text import write_posts

START = datetime(2024, 1, 1, tzinfo=UTC)  # a Monday
WEEK_MICROSECONDS = 7 * 24 * 3600 * 10**6
TRUTH_FILE = "truth.json"
TABLES = ("follows", "agents", "posts", "scores", "true_agents", "true_scores")


@dataclass(frozen=True, eq=False)
class Truth:
    """What was planted.

    Attributes
    ----------
    self, peer
        Points of weekly change for each point of last week's own score, and of the followees' mean.
    selection
        Log rate ratio of a new tie for each standard deviation of last week's score gap.
    score_sd
        That standard deviation in points, averaged over the weeks.
    agents
        Each agent's `community`, `place` on the ring (0 to 1), week `joined`, `usual_score`,
        `log_activity` and `log_popularity`.
    score_matrix
        True scores, with a row for each week from 1 and a column for each agent.
    """

    self: float
    peer: float
    selection: float
    score_sd: float
    agents: pl.DataFrame
    score_matrix: Array

    @property
    def selection_per_point(self) -> float:
        return self.selection / self.score_sd

    @cached_property
    def scores(self) -> pl.DataFrame:
        """`agent`, `week` and true `score`, also for silent weeks and those before joining."""
        agent, row = np.indices(self.score_matrix.T.shape).reshape(2, -1)
        week = (row + 1).astype(np.int32)
        return pl.DataFrame({"agent": agent, "week": week, "score": self.score_matrix.T.ravel()})

    def tidy(self) -> pl.DataFrame:
        """The planted values under the estimators' names: `analysis`, `term`, `truth` and `unit`."""
        rows = [
            ("selection", "absdiff", self.selection, "log rate ratio per SD of score gap"),
            ("selection", "absdiff_per_point", self.selection_per_point, "log rate ratio per point of gap"),
            ("influence", "self", self.self, "points per point of own score"),
            ("influence", "peer", self.peer, "points per point of followees' mean score"),
        ]
        schema = {"analysis": pl.String, "term": pl.String, "truth": pl.Float64, "unit": pl.String}
        return pl.DataFrame(rows, schema, orient="row")

    def __repr__(self) -> str:
        rows = self.tidy().iter_rows()
        return "\n".join(
            f"Planted {analysis}, {term}: {value:.4g} {unit}" for analysis, term, value, unit in rows
        )


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """`follows` and `scores` are the weekly tables that estimators take; logs are built on first use."""

    options: SimulationOptions
    follows: pl.DataFrame
    scores: pl.DataFrame
    truth: Truth

    @cached_property
    def follow_log(self) -> pl.DataFrame:
        """`follower`, `followee`, `time` and `action`, in time order."""
        rng = task_rng(self.options.seed, 5)
        ended = self.follows.drop_nulls("end_week")
        events = [
            ties.select("follower", "followee", time=_times(ties[week], rng), action=pl.lit(action))
            for ties, week, action in ((self.follows, "week", "follow"), (ended, "end_week", "unfollow"))
        ]
        # Ties are listed in the order they were made, so a follow-back stays after the tie it returns.
        events[0] = events[0].with_columns(pl.col("time").sort())
        return pl.concat(events).sort("time", maintain_order=True)

    @cached_property
    def post_log(self) -> pl.DataFrame | None:
        """`post_id`, `agent`, `time` and `text`, in time order; None unless simulated with `text=True`."""
        if not self.options.text:
            return None
        rng = task_rng(self.options.seed, 6)
        posts = write_posts(self.scores, rng)
        timed = posts.select("agent", time=_times(posts["week"], rng), text="text")
        return timed.sort("time", maintain_order=True).with_row_index("post_id")

    @property
    def agent_log(self) -> pl.DataFrame:
        """`agent` and `community`, named c0, c1 and so on, so that it is not taken for a quantity."""
        return self.truth.agents.select("agent", community=pl.format("c{}", "community"))

    def write(self, folder: PathLike) -> dict[str, Path]:
        """Write the logs and the truth as Parquet files, with the options and planted values in truth.json.

        Returns the keywords with which `Study.load` reads the logs: `follows`, `agents`, and `posts` if
        there is text, otherwise `scores`. Only an earlier simulation's files are ever replaced.
        """
        tables = {
            "follows": self.follow_log,
            "agents": self.agent_log,
            "posts": self.post_log,
            "scores": self.scores,
            "true_agents": self.truth.agents,
            "true_scores": self.truth.scores,
        }
        paths = write_simulation(folder, tables, self.truth.tidy(), self.options)
        return {
            name: paths[name] for name in ("posts" if self.options.text else "scores", "follows", "agents")
        }

    def __repr__(self) -> str:
        return (
            f"Simulated platform: {self.options.agents:,} agents, {self.options.weeks:,} weeks, "
            f"{self.follows.height:,} ties, {self.scores.height:,} scores\n{self.truth}"
        )


def write_simulation(
    folder: PathLike, tables: Mapping[str, pl.DataFrame | None], planted: pl.DataFrame, options: Any
) -> dict[str, Path]:
    """Write the tables and the truth, and remove any other table of an earlier simulation."""
    folder = Path(folder)
    paths = {name: folder / f"{name}.parquet" for name in TABLES}
    _refuse_other_files(folder / TRUTH_FILE, list(paths.values()))
    truth = {"simulated": True, "planted": planted.to_dicts(), "options": asdict(options)}
    with atomic_write(folder / TRUTH_FILE) as scratch:
        scratch.write_text(json.dumps(truth, indent=2, default=np.generic.item) + "\n")
    for name, path in paths.items():
        if (table := tables.get(name)) is None:
            path.unlink(missing_ok=True)
            continue
        with atomic_write(path) as scratch:
            table.write_parquet(scratch)
    return {name: paths[name] for name in tables}


def _times(weeks: pl.Series, rng: np.random.Generator) -> pl.Series:
    offset = (weeks.cast(pl.Int64) - 1) * WEEK_MICROSECONDS + pl.Series(
        rng.integers(WEEK_MICROSECONDS, size=len(weeks))
    )
    return offset.cast(pl.Duration("us")) + START


def _refuse_other_files(truth: Path, tables: list[Path]) -> None:
    if truth.is_file() and b'"simulated": true' in truth.read_bytes():
        return
    if taken := [path for path in (truth, *tables) if path.exists()]:
        raise InputError(f"{taken[0]} exists and is not from a simulation. Choose another folder.")
