"""A forum whose threads have subjects, with accommodation and reply choice of known size."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr

from chirplab.conversation.threads import Threads
from chirplab.core.errors import InputError
from chirplab.core.files import PathLike
from chirplab.core.kernels import Array, task_rng
from chirplab.core.options import keywords_of
from chirplab.core.tables import Table
from chirplab.simulation.forum_options import ForumOptions
from chirplab.simulation.output import START, WEEK_MICROSECONDS, write_simulation
from chirplab.simulation.replies import TO_CHOOSE, write_replies
from chirplab.simulation.scores import MIDDLE
from chirplab.simulation.text import write_posts

THREAD_WEEKS = 0.25  # how long a thread stays open
PHRASES_PER_POST = 10


@dataclass(frozen=True, eq=False, repr=False)
class Forum:
    """`posts` has `post_id`, `agent`, `time`, `parent_id` and `score`. `truth` holds the planted values."""

    options: ForumOptions
    posts: pl.DataFrame
    truth: pl.DataFrame

    @cached_property
    def post_log(self) -> pl.DataFrame:
        """The posts without their scores, and with a `text` that is blank unless it was asked for."""
        log = self.posts.drop("score")
        if not self.options.text:
            return log.with_columns(text=pl.lit(None, pl.String))
        scores = self.posts.select("agent", "score", week=1)
        return log.with_columns(
            write_posts(scores, task_rng(self.options.seed, 2), 1, PHRASES_PER_POST)["text"]
        )

    def write(self, folder: PathLike) -> dict[str, Path]:
        """Write Parquet files and truth.json, and return the keywords with which `Study.load` reads them."""
        tables = {"posts": self.post_log, "scores": self.posts.select("post_id", "score")}
        paths = write_simulation(folder, tables, self.truth, self.options)
        return {"posts": paths["posts"]} if self.options.text else paths

    def __repr__(self) -> str:
        size = f"{self.posts['agent'].n_unique():,} agents, {self.posts['parent_id'].null_count():,} threads"
        planted = [f"Planted {row[0]}, {row[1]}: {row[2]:.4g} {row[3]}" for row in self.truth.iter_rows()]
        return "\n".join([f"Simulated forum: {size}, {self.posts.height:,} posts", *planted])


@keywords_of(ForumOptions)
def simulate_forum(**options: Any) -> Forum:
    """Simulate threads, and return their posts with the truth behind them.

        true score = usual score + subject + drift + mood + accommodation · (parent's − 50) + own shock
        rate of answering p ∝ appeal(p) · lag^(−recency) · exp(reply_choice · |usual score − p's score| / SD)

    Parameters
    ----------
    **options
        The options of `chirplab simulate --threads`, which its --help lists.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.simulate_forum(threads=50, accommodation=0.2).posts["parent_id"].null_count()
    50

    References
    ----------
    The manual's page on conversations, docs/conversations.md.
    """
    settings = ForumOptions(**options)
    rng = task_rng(settings.seed, 0)
    sizes = 2 + rng.poisson((settings.thread_size - 2) * rng.gamma(4, 1 / 4, settings.threads))
    thread = np.repeat(np.arange(settings.threads), sizes)
    usual, subject = np.sort(_centred(rng, settings.agents)), _centred(rng, settings.threads)
    # Agents are in order of their usual scores, so a taste for the subject picks one by its quantile.
    taste = settings.sorting * subject[thread] + np.sqrt(1 - settings.sorting**2) * rng.normal(
        size=len(thread)
    )
    activity = np.cumsum(rng.lognormal(0, settings.activity_spread, settings.agents))
    agent = np.searchsorted(activity, ndtr(taste) * activity[-1])
    offset = THREAD_WEEKS * (np.sort(thread + rng.random(len(thread))) - thread)
    weeks = rng.uniform(0, settings.weeks - THREAD_WEEKS, settings.threads)[thread] + offset
    parent = np.where(np.diff(thread, prepend=-1) > 0, -1, TO_CHOOSE)
    return _plant(settings, thread, agent, parent, weeks, usual, subject)


def simulate_forum_on(posts: Table, **options: Any) -> Forum:
    """Simulate scores on a real forum's threads, which shows what the estimators can find in data like it.

    Authors, parents and the order of the posts are kept, so only the options of `simulate_forum` that concern
    scores have an effect. A thread's subject goes with the usual score of its first author, by `sorting`.

    Parameters
    ----------
    posts
        As for `estimate_accommodation`. Its scores are not used, and may all be null.
    **options
        Those of `simulate_forum`, except `reply_choice`.

    Examples
    --------
    >>> import chirplab
    >>> real = chirplab.simulate_forum(threads=50).posts  # stands in for your own table
    >>> chirplab.simulate_forum_on(real, accommodation=0.2).posts.height == real.height
    True

    References
    ----------
    The manual's page on conversations, docs/conversations.md.
    """
    settings, threads = ForumOptions(**options), Threads.from_table(posts)
    if settings.reply_choice:
        raise InputError("reply_choice cannot be planted on given parents. Use simulate_forum.")
    if len(threads.thread) < 2:
        raise InputError("posts needs at least two rows with an id and a time.")
    rng, agent = task_rng(settings.seed, 0), threads.agent + 1
    usual, starter = _centred(rng, len(threads.agents) + 1), agent[threads.position == 0]
    subject = settings.sorting * usual[starter] + np.sqrt(1 - settings.sorting**2) * _centred(
        rng, len(starter)
    )
    weeks = settings.weeks * threads.turn / len(agent)
    return _plant(settings, threads.thread, agent, threads.parent, weeks, usual, subject)


def _centred(rng: np.random.Generator, count: int) -> Array:
    values = rng.standard_normal(count)
    return values - values.mean()


def _plant(
    options: ForumOptions,
    thread: Array,
    agent: Array,
    parent: Array,
    weeks: Array,
    usual: Array,
    subject: Array,
) -> Forum:
    def run(per_point: float) -> tuple[Array, Array, Array]:
        levels = options.between_sd * usual, options.subject_sd * subject
        return write_replies(options, per_point, thread, agent, parent, *levels)

    authors, parents, score = run(0.0)
    per_point = options.reply_choice / score.std(ddof=1)
    if per_point:  # the first run only found the standard deviation
        authors, parents, score = run(per_point)
    rows = [
        ("accommodation", "parent", float(options.accommodation), "points per point of the parent's score"),
        ("reply-choice", "absdiff", per_point * score.std(ddof=1), "log rate ratio per SD of score gap"),
    ]
    posts = pl.DataFrame(
        {
            "post_id": np.arange(len(thread)),
            "agent": authors,
            "time": pl.Series((weeks * WEEK_MICROSECONDS).astype(np.int64)).cast(pl.Duration("us")) + START,
            "parent_id": pl.Series(parents).replace(-1, None),
            "score": MIDDLE + score + task_rng(options.seed, 3).normal(0, options.noise, len(thread)),
        }
    )
    return Forum(options, posts, pl.DataFrame(rows, ["analysis", "term", "truth", "unit"], orient="row"))
