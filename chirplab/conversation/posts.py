"""Checks on a user's table of posts."""

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.tables import Table, as_frame, check_ids, check_numbers, common_ids

COLUMNS = ("post_id", "agent", "time", "parent_id", "score")


def check_posts(posts: Table) -> tuple[pl.DataFrame, dict[str, int]]:
    """Return one row for each post, and the rows dropped. `agent`, `parent_id` and `score` may be null."""
    frame = as_frame(posts, "posts", COLUMNS)
    post_id, parent_id = common_ids(_ids(frame["post_id"]), _ids(frame["parent_id"]))
    frame = frame.with_columns(
        post_id,
        parent_id,
        _ids(frame["agent"]),
        _times(frame["time"]),
        check_numbers(frame["score"], "posts"),
    )
    placed = distinct = unambiguous = frame.drop_nulls(["post_id", "time"])
    if placed["post_id"].n_unique() < placed.height:
        distinct = placed.unique()
        unambiguous = distinct.filter(pl.col("post_id").is_unique())
    return unambiguous, {
        "posts with no id or no time": frame.height - placed.height,
        "repeated copies of a post": placed.height - distinct.height,
        "posts that share an id but differ": distinct.height - unambiguous.height,
    }


def _ids(ids: pl.Series) -> pl.Series:
    """Ids as integers or text, in which NaN and blank text have become null."""
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
    elif ids.dtype in (pl.String, pl.Categorical, pl.Enum):
        ids = ids.cast(pl.String).replace("", None)
    if ids.null_count() == len(ids):
        return ids.cast(pl.Int64)
    # The gaps are filled for the check, so that its message counts rows as the user does.
    checked = check_ids(ids.fill_null("?" if ids.dtype == pl.String else 0), "posts")
    return ids.cast(checked.dtype)


def _times(times: pl.Series) -> pl.Series:
    if times.dtype.is_temporal() or times.dtype.is_integer():
        return times.to_physical()
    if times.dtype == pl.String and not times.is_empty():
        raise InputError("posts: column 'time' holds text. Convert it to datetimes or numbers.")
    return check_numbers(times, "posts")
