"""Rows of the generic logs, gathered into Arrow batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

BATCH_ROWS = 20_000
BATCH_CHARACTERS = 8_000_000

LogBatch = tuple[str, pa.RecordBatch]
Importer = Callable[..., Iterator[LogBatch]]


class Post(NamedTuple):
    """A post whose text is left out is still a row, so that its replies keep their parent."""

    agent: str
    time: datetime
    text: str | None
    post_id: str | None
    kind: str
    parent_id: str | None = None
    language: str | None = None


class Follow(NamedTuple):
    follower: str
    followee: str | None  # an unfollow may name its follow's `tie_id` instead
    time: datetime
    action: str = "follow"
    tie_id: str | None = None


def in_batches(rows: Iterable[Post | Follow], zone: str | None = "UTC") -> Iterator[LogBatch]:
    """Group a mixed stream of rows by table. With a `zone`, times without one are taken as UTC."""
    held: dict[str, list] = {"posts": [], "follows": []}
    characters = 0
    for row in rows:
        table, size = ("posts", len(row.text or "")) if isinstance(row, Post) else ("follows", 0)
        held[table].append(row)
        characters += size
        if len(held[table]) == BATCH_ROWS or characters > BATCH_CHARACTERS:
            yield table, _record_batch(held[table], zone)
            held[table], characters = [], 0 if table == "posts" else characters
    yield from ((table, _record_batch(rest, zone)) for table, rest in held.items() if rest)


def _record_batch(rows: list[Post] | list[Follow], zone: str | None) -> pa.RecordBatch:
    columns = zip(rows[0]._fields, zip(*rows, strict=True), strict=True)
    return pa.record_batch(
        {
            name: pa.array(values, pa.timestamp("us", zone)) if name == "time" else text_array(values)
            for name, values in columns
        }
    )


def text_array(values: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:  # JSON allows half an emoji, and UTF-8 does not
        whole = [
            text and text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in values
        ]
        return pa.array(whole, pa.string())
