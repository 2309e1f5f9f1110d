"""Compiles the analyses' kernels on a spare core, while the first study after installing is at work."""

import atexit
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.parts import fingerprint
from chirplab.network.random import shuffle

AGENTS, WEEKS, TIES, POSTS, POSTS_A_THREAD = 80, 8, 1200, 1200, 8


def compile_in_background(workers: int | None) -> None:
    """The second process reads no study, writes only numba's cache, and ends with this one at the latest."""
    if Executor(workers).workers > 1 and not _done_mark().exists():
        _start()


@cache
def _start() -> None:
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
    atexit.register(process.wait)
    atexit.register(process.kill)


def _done_mark() -> Path:
    """It lies in numba's cache, and is outdated by what outdates that."""
    installed = fingerprint(sys.version, numba.__version__, Path(__file__).stat().st_mtime)
    return Path(cast(Any, shuffle).stats.cache_path) / f"{installed}.compiled"


def run_analyses() -> None:
    """On random data, and in the reverse of a study's order, so that the two processes meet in the middle."""
    from chirplab.conversation.accommodation.estimate import estimate_accommodation
    from chirplab.conversation.reply_choice.estimate import estimate_reply_choice
    from chirplab.homophily.weekly import measure_homophily
    from chirplab.influence.estimate import estimate_influence
    from chirplab.network.ties import ties_from_interactions
    from chirplab.selection.estimate import estimate_selection
    from chirplab.structure.drawing.draw import draw_network
    from chirplab.structure.weekly import measure_structure

    events, scores, posts = _random_tables(np.random.default_rng(0))
    replies, follows = ties_from_interactions(events, memory=2), events.unique(["follower", "followee"])
    serial = Executor(1)
    draw_network(follows)
    measure_structure(follows, nulls=0, executor=serial)
    estimate_reply_choice(posts)
    estimate_accommodation(posts)
    for ties in (replies, follows):
        estimate_influence(ties, scores, executor=serial)
        estimate_selection(ties, scores, executor=serial)
        measure_homophily(ties, scores, nulls=1, executor=serial)


def _random_tables(rng: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    follower, followee = rng.integers(AGENTS, size=(2, TIES))
    events = {"follower": follower, "followee": followee, "week": rng.integers(WEEKS, size=TIES) + 1}
    agent, week = np.divmod(np.arange(AGENTS * WEEKS), WEEKS)
    walks = rng.normal(size=(AGENTS, WEEKS)).cumsum(axis=1)
    scores = {"agent": agent, "week": week + 1, "score": walks.ravel(), "std_error": 0.3}
    post = np.arange(POSTS)
    earlier = post % POSTS_A_THREAD
    parent = pl.Series(post - 1 - rng.integers(np.maximum(earlier, 1))).set(pl.Series(earlier == 0), None)
    author = rng.integers(AGENTS, size=POSTS)
    posts = {"post_id": post, "parent_id": parent, "time": post, "agent": author}
    posts["score"] = rng.normal(walks[author, -1])
    return pl.DataFrame(events), pl.DataFrame(scores), pl.DataFrame(posts)


if __name__ == "__main__":
    run_analyses()
    _done_mark().touch()
