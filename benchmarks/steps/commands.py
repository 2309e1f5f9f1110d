"""Whole commands, start-up included: beside version 0.1, and a further week beside the first analysis."""

import os
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.calibration.real import DATA
from benchmarks.data import CACHE, platform
from benchmarks.harness import Comparison

FIRST_RELEASE = "7e9ce3e"


def first_release():
    """The folder that holds version 0.1, which runs on today's libraries."""
    if not (folder := CACHE / FIRST_RELEASE).exists():
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "source.tar")
            subprocess.run(
                ["git", "archive", "--output", archive, FIRST_RELEASE], cwd=CACHE.parent, check=True
            )
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
            subprocess.run([*install, archive], check=True)
    return folder


class Project:
    """A temporary folder in which commands run, with today's chirplab or the first."""

    def __init__(self, is_first_release=False):
        self._temporary = tempfile.TemporaryDirectory()
        self.path = Path(self._temporary.name)
        self.environment = os.environ | ({"PYTHONPATH": str(first_release())} if is_first_release else {})

    def run(self, command, *arguments, study="study"):
        line = [sys.executable, "-m", "chirplab", command, study, *map(str, arguments)]
        subprocess.run(line, cwd=self.path, env=self.environment, check=True, capture_output=True)

    def write_logs(self, size, through=52):
        """Returns the options that load them."""
        follows, scores = (table.filter(pl.col("week") <= through) for table in platform(size))
        time = datetime(2024, 1, 1) + pl.duration(weeks=pl.col("week") - 1)
        follows.select("follower", "followee", time=time).write_parquet(self.path / "follows.parquet")
        scores.write_parquet(self.path / "scores.parquet")
        return "--follows", "follows.parquet", "--scores", "scores.parquet", "--start", "2024-01-01"

    def warm_up(self):
        self.run("run", *self.write_logs("small"), "--nulls", 1, study="warm")

    def null_bands(self):
        homophily, structure = (
            pl.read_parquet(self.path / "study/results" / f"{name}.parquet").drop_nulls("null_mean")
            for name in ("homophily", "structure")
        )
        columns = "null_model", "observed", "null_mean", "null_sd"
        return pl.concat([table.select(columns) for table in (homophily, structure)])


def analysis(size, is_first_release):
    project = Project(is_first_release)
    project.warm_up()
    project.run("load", *project.write_logs(size))
    return lambda: project.run("analyze") or project.null_bands()


def same_but_for_chance(ours, theirs):
    """The two versions make the same configuration draws, and 100 other draws of the joint-degree null."""
    assert_frame_equal(*(table.filter(null_model="configuration") for table in (ours, theirs)), rel_tol=1e-9)
    ours, theirs = (table.filter(null_model="joint_degree") for table in (ours, theirs))
    z = 10 * (ours["null_mean"] - theirs["null_mean"]) / np.hypot(ours["null_sd"], theirs["null_sd"])
    assert abs(z.mean()) < 0.25 and 0.8 < z.std() < 1.2, (z.mean(), z.std())
    assert abs((ours["null_sd"] / theirs["null_sd"]).log().mean()) < 0.03


def week_52(size, is_further):
    project = Project()
    project.warm_up()
    if is_further:
        project.run("load", *project.write_logs(size, through=51))
        project.run("analyze")
    options = project.write_logs(size)
    return lambda: project.run("load", *options) or project.run("analyze") or project.null_bands()


def stack_exchange(is_cold, is_first_release):
    """Scoring is left out, and so is the reliability check, for which version 0.1 scores again."""
    project, dump = (
        Project(is_first_release),
        ("--platform", "stackexchange", "--dump", DATA / "stackexchange"),
    )
    project.run("load", *dump)
    project.run("score")
    project.run("analyze", "--only", "reliability", "topics")
    if is_cold:
        project.environment["NUMBA_CACHE_DIR"] = str(project.path / "kernels")
    else:
        shutil.copytree(project.path / "study", project.path / "warm")
        project.run("analyze", study="warm")
    return lambda: (
        project.run("load", *dump, study="again") or project.run("analyze") or project.run("report")
    )


def comparisons():
    def beside_first_release(step, job, agree):
        return Comparison(step, partial(job, False), {"version 0.1": partial(job, True)}, agree, "3×")

    yield beside_first_release("`analyze`, the paper's size", partial(analysis, "paper"), same_but_for_chance)
    for name, is_cold in (("the first time", True), ("later", False)):
        step = f"Stack Exchange without scoring, {name}"
        # The versions read other ties from the dump, so only their success can be compared.
        yield beside_first_release(step, partial(stack_exchange, is_cold), np.testing.assert_equal)
    for step, size in (("everyone scored each week", "weekly"), ("35% scored each week", "sparse")):
        fresh = {"a fresh study": partial(week_52, size, False)}
        further = partial(week_52, size, True)
        yield Comparison(f"Week 52 of 5,000 agents, {step}", further, fresh, assert_frame_equal, "5×")
