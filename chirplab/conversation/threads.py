"""Posts as arrays, thread by thread and in time order within each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from chirplab.conversation.posts import check_posts
from chirplab.core.kernels import Array
from chirplab.core.tables import Table
from chirplab.network.ids import distinct_ids, positions
from chirplab.network.threads import reply_tree

LONGEST_STRETCH = 64  # posts; longer threads are cut, so that a few huge ones still give many clusters


@dataclass(frozen=True, eq=False)
class Threads:
    """Each array has a value for each post. `parent` is −1 unless the post answers an earlier one.

    `agent` is −1 and `score` NaN where the author is unknown. `turn` is the post's place in the time order of
    all posts, and `position` its place in its own thread.
    """

    agents: pl.Series
    agent: Array
    thread: Array
    parent: Array
    depth: Array
    turn: Array
    score: Array
    dropped: dict[str, int]

    @classmethod
    def from_table(cls, posts: Table) -> "Threads":
        table, dropped = check_posts(posts)
        n_posts = table.height
        parent, root, depth, missing, circular = reply_tree(table["post_id"], table["parent_id"])
        time = table["time"].to_numpy()
        early = (parent >= 0) & (time < time[parent])
        parent[early] = -1
        dropped["replies whose parent is missing"] = int(missing.sum())
        dropped["replies in a circle of links"] = int(circular.sum())
        dropped["replies dated before their parents"] = int(early.sum())

        by_time = table.select(pl.arg_sort_by("time", pl.Series(depth), "post_id")).to_series().to_numpy()
        thread = in_order_of_appearance(root[by_time])
        turn = stable_order(thread)
        order = by_time[turn]
        place = np.full(n_posts + 1, -1, np.int32)
        place[order] = np.arange(n_posts)
        agents = distinct_ids(table["agent"].drop_nulls())
        agent = positions(table["agent"], agents)[order]
        score = np.where(agent < 0, np.nan, table["score"].to_numpy()[order])
        return cls(agents, agent, thread[turn], place[parent[order]], depth[order], turn, score, dropped)

    @cached_property
    def position(self) -> Array:
        sizes = np.bincount(self.thread)
        return (np.arange(len(self.thread)) - np.repeat(np.cumsum(sizes) - sizes, sizes)).astype(np.int32)

    @cached_property
    def stretch(self) -> Array:
        """Numbers the threads, with each long one cut into runs of consecutive posts."""
        return np.cumsum(self.position % LONGEST_STRETCH == 0, dtype=np.int32) - 1

    def replies(self) -> tuple[Array, dict[str, int]]:
        """The posts that answer a scored post by someone else, and all that was dropped on the way."""
        replies, dropped = np.flatnonzero(self.parent >= 0), dict(self.dropped)
        replier, parent = self.agent[replies], self.parent[replies]
        kept = np.ones(len(replies), bool)
        for reason, unusable in {
            "replies by or to an unknown author": (replier < 0) | (self.agent[parent] < 0),
            "replies to oneself": replier == self.agent[parent],
            "replies to a post with no score": np.isnan(self.score[parent]),
        }.items():
            dropped[reason] = int((kept & unusable).sum())
            kept &= ~unusable
        return replies[kept], dropped


def in_order_of_appearance(labels: Array) -> Array:
    """Renumber labels 0, 1, 2, … as they first appear."""
    distinct = pl.Series(labels).unique(maintain_order=True).to_numpy()
    number = np.empty(labels.max(initial=-1) + 1, np.int32)
    number[distinct] = np.arange(len(distinct), dtype=np.int32)
    return number[labels]


def stable_order(labels: Array) -> Array:
    """A stable argsort of 32-bit labels. Sorting values is several times as quick as numpy's argsort."""
    return np.sort((labels.astype(np.int64) << 32) + np.arange(len(labels))).astype(np.int32)
