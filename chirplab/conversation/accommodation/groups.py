"""The group of each post's author: newcomer or regular, or an attribute of the user's."""

import numpy as np
import polars as pl

from chirplab.conversation.threads import Threads, stable_order
from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.core.tables import Table
from chirplab.network.attributes import attribute_table
from chirplab.network.ids import align, positions

MOST_GROUPS = 8


def by_experience(threads: Threads, newcomer_posts: int) -> tuple[list[str], Array]:
    """The groups' names, and each post's group: an author is a newcomer for its first posts."""
    by_time = np.empty_like(threads.turn)
    by_time[threads.turn] = np.arange(len(by_time))
    author = threads.agent[by_time] + 1
    counts = np.bincount(author)
    earlier = np.empty_like(by_time)
    earlier[by_time[stable_order(author)]] = np.arange(len(author)) - np.repeat(
        counts.cumsum() - counts, counts
    )
    return ["newcomer", "regular"], (earlier >= newcomer_posts).astype(np.int8)


def by_attribute(threads: Threads, attributes: Table | None, by: str) -> tuple[list[str], Array]:
    """The same, with −1 where the author has no value."""
    values = align(attribute_table(None, attributes, by), threads.agents)[by]
    names = values.drop_nulls().unique().sort().cast(pl.String)
    if names.is_empty() and len(values):
        raise InputError(f"No author of a post has a {by!r}. Check that attributes uses the ids of posts.")
    if len(names) > MOST_GROUPS:
        raise InputError(f"{by!r} has {len(names):,} values. Gather them into at most {MOST_GROUPS} groups.")
    return names.to_list(), np.append(positions(values.cast(pl.String), names), -1)[threads.agent]
