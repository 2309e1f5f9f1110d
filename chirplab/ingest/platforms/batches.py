"""Rows of the generic logs, gathered into Arrow batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from operator import attrgetter

import msgspec
import polars as pl
import pyarrow as pa

BATCH_ROWS = 20_000
BATCH_CHARACTERS = 8_000_000
EPOCH, CLOCK_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)

LogBatch = tuple[str, pa.RecordBatch]
Importer = Callable[..., Iterator[LogBatch]]


class Post(msgspec.Struct, gc=False):
    """A post whose text is left out is still a row, so that its replies keep their parent."""

    agent: str
    time: datetime | int  # a number is Unix microseconds
    text: str | None
    post_id: str | None
    kind: str
    parent_id: str | None = None
    language: str | None = None


class Follow(msgspec.Struct, gc=False):
    follower: str
    followee: str | None  # an unfollow may name its follow's `tie_id` instead
    time: datetime | int
    action: str = "follow"
    tie_id: str | None = None


def in_batches(rows: Iterable[Post | Follow], zone: str | None = "UTC") -> Iterator[LogBatch]:
    """Group a mixed stream of rows by table. With a `zone`, times without one are taken as UTC."""
    posts: list[Post] = []
    follows: list[Follow] = []
    characters = 0
    for row in rows:
        if isinstance(row, Post):
            posts.append(row)
            characters += len(row.text or "")
            if len(posts) == BATCH_ROWS or characters > BATCH_CHARACTERS:
                yield "posts", _record_batch(posts, zone)
                posts, characters = [], 0
        else:
            follows.append(row)
            if len(follows) == BATCH_ROWS:
                yield "follows", _record_batch(follows, zone)
                follows = []
    if posts:
        yield "posts", _record_batch(posts, zone)
    if follows:
        yield "follows", _record_batch(follows, zone)


def _record_batch(rows: list[Post] | list[Follow], zone: str | None) -> pa.RecordBatch:
    names = rows[0].__struct_fields__
    columns = ((name, list(map(attrgetter(name), rows))) for name in names)
    arrays = [_time_array(values, zone) if name == "time" else text_array(values) for name, values in columns]
    return pa.RecordBatch.from_arrays(arrays, names)


# Arrow would import pandas to look at Python's values, so they go through polars.
def _time_array(times: Sequence[datetime | int], zone: str | None) -> pa.Array:
    micros = [
        time if isinstance(time, int) else (time - (EPOCH if time.tzinfo else CLOCK_EPOCH)) // MICROSECOND
        for time in times
    ]
    return pl.Series(micros, dtype=pl.Int64).to_arrow().view(pa.timestamp("us", zone))


def text_array(values: Sequence[str | None]) -> pa.Array:
    try:
        return pl.Series(values, dtype=pl.String).to_arrow()
    except UnicodeEncodeError:  # JSON allows half an emoji, and UTF-8 does not
        whole = [
            text and text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in values
        ]
        return pl.Series(whole, dtype=pl.String).to_arrow()
