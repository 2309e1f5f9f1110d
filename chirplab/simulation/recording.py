"""In which weeks simulated agents post, and what a scorer makes of it."""

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array, task_rng
from chirplab.simulation.options import SimulationOptions


def draw_posts(options: SimulationOptions, agents: pl.DataFrame, present: Array) -> Array:
    """The number of posts in each week and by each agent."""
    rng = task_rng(options.seed, 1)
    posted = _posted(options, agents, present, rng)
    activity = np.exp(agents["log_activity"].to_numpy()) * posted
    return posted + rng.poisson((options.posts - 1) * activity / activity[posted].mean())


def record(options: SimulationOptions, scores: Array, n_posts: Array) -> pl.DataFrame:
    """The scores table, from true scores and numbers of posts by week and agent."""
    agent, row = np.nonzero(n_posts.T)
    count = n_posts[row, agent]
    std_error = options.noise / np.sqrt(count)
    score = scores[row, agent] + task_rng(options.seed, 4).normal(0, std_error)
    if options.whole_scores:
        score = score.round().clip(0, 100).astype(np.int32)
    table = pl.DataFrame({"agent": agent, "week": (row + 1).astype(np.int32), "score": score})
    return table.with_columns(n_posts=count, std_error=std_error) if count.max() > 1 else table


def _posted(
    options: SimulationOptions, agents: pl.DataFrame, present: Array, rng: np.random.Generator
) -> Array:
    """The agent-weeks with the strongest urge to post, and each agent's own strongest."""
    available, count = int(present.sum()), options.scored_weeks
    if count is None:
        count = max(round(options.posting * available), options.agents)
    if not options.agents <= count <= available:
        raise InputError(
            f"scored_weeks must be from {options.agents:,} to {available:,} here, not {count:,}."
        )
    if count == available:
        return present
    urge = np.where(present, agents["log_activity"].to_numpy() + rng.logistic(size=present.shape), -np.inf)
    urge[urge.argmax(axis=0), np.arange(options.agents)] = np.inf
    return urge >= np.partition(urge, -count, axis=None)[-count]
