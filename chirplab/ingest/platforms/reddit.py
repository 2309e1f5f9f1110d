"""Reddit's submissions and comments, as Pushshift and Arctic Shift publish them. See sql/reddit.sql."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from chirplab.core.compression import unpacked
from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_RECORD_BYTES
from chirplab.core.wording import counted
from chirplab.ingest.database import connect
from chirplab.ingest.platforms.batches import LogBatch
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.records import TOO_LARGE, BadRecord, files_in, json_record, refuse

BLOCK_BYTES = MAX_RECORD_BYTES
LINES_PER_TASK = 2048
COLUMNS = ("agent", "time", "text", "post_id", "kind", "parent_id")
UNREADABLE = "unreadable"


def read(dump: Path, dropped: Dropped, subreddits: Sequence[str] = ()) -> Iterator[LogBatch]:
    """Read a JSON Lines file, or a folder of them; each may be compressed. By default, all subreddits."""
    wanted = [_name(subreddit) for subreddit in ([subreddits] if isinstance(subreddits, str) else subreddits)]
    seen: set[str] = set()
    removed = 0
    with tempfile.TemporaryDirectory() as scratch, connect(Path(scratch)) as database:
        database.run("reddit_macros")
        database.set(subreddits=wanted, sign=rf'subreddit"\s*:\s*"(?i:{"|".join(wanted)})"')
        for path in files_in(dump, "*.zst", "*.json*", "*.ndjson*", "R[CS]_*"):
            for first, lines in _blocks(path):
                numbered = pa.table({"number": np.arange(first, first + len(lines)), "bytes": lines})
                database.connection.register(
                    "lines", pa.Table.from_batches(numbered.to_batches(LINES_PER_TASK))
                )
                rows = database.frame("reddit")
                for number in rows.filter(left_out=UNREADABLE)["number"]:
                    _reject(lines[number - first].as_py(), path, number, dropped)
                for reason, count in rows["left_out"].drop_nulls().value_counts().iter_rows():
                    if reason != UNREADABLE:
                        dropped[f"posts: {reason}"] += count
                posts = rows.filter(pl.col("left_out").is_null())
                seen.update(posts["subreddit"].unique())
                removed += posts["text"].null_count()
                yield from (("posts", batch) for batch in posts.select(COLUMNS).to_arrow().to_batches())
    if absent := [name for name in wanted if name not in seen]:
        dropped.notes.append(f"{dump.name} has no posts in r/{', r/'.join(absent)}. Check the spelling.")
    if removed:
        dropped.notes.append(f"The text of {counted(removed, 'post')} had been deleted or removed.")


def _name(subreddit: str) -> str:
    if not (found := re.fullmatch(r"(?:/?r/)?([\w.:-]+)/?", subreddit.strip().lower(), re.ASCII)):
        raise InputError(f"{subreddit!r} is not the name of a subreddit. Write it like askscience.")
    return found[1]


def _blocks(path: Path) -> Iterator[tuple[int, pa.Array]]:
    """The file's lines as Arrow arrays, each with the number of its first line. They share one buffer."""
    first, buffer = 1, np.empty(BLOCK_BYTES + MAX_RECORD_BYTES + 1, np.uint8)
    with unpacked(path) as file:
        while size := file.readinto(buffer[:BLOCK_BYTES].data):
            rest = np.frombuffer(file.readline(MAX_RECORD_BYTES + 1), np.uint8)
            block = buffer[: size + len(rest)]
            block[size:] = rest
            breaks = np.flatnonzero(block[:-1] == ord("\n"))
            offsets = np.concatenate([[0], breaks + 1, [len(block)]]).astype(np.int32)
            if (lengths := np.diff(offsets)).max() > MAX_RECORD_BYTES:
                refuse(path, f"line {first + lengths.argmax()}", TOO_LARGE)
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(block)]
            yield first, pa.Array.from_buffers(pa.binary(), len(lengths), buffers)
            first += len(lengths)


def _reject(line: bytes, path: Path, number: int, dropped: Dropped) -> None:
    try:
        record = json_record(line, path, number)
        record.refuse("this is no Reddit post, which has a time in created_utc and a title or body")
    except BadRecord as bad:
        dropped.reject("posts", bad)
