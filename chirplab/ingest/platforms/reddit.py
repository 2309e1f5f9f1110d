"""Reddit's submissions and comments, as Pushshift and Arctic Shift publish them. See sql/reddit.sql."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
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

BLOCK_BYTES = 2**22
SPARE_BYTES = 2**16  # for the end of a block's last line
QUERY_BYTES = 2**26  # enough to outweigh the planning of a query
COLUMNS = ("agent", "time", "text", "post_id", "kind", "parent_id")
UNREADABLE = "unreadable"
ELSEWHERE = "in another subreddit"  # as sql/reddit.sql words it


def read(dump: Path, dropped: Dropped, subreddits: Sequence[str] = ()) -> Iterator[LogBatch]:
    """Read a JSON Lines file, or a folder of them; each may be compressed. By default, all subreddits."""
    wanted = [_name(subreddit) for subreddit in ([subreddits] if isinstance(subreddits, str) else subreddits)]
    seen: set[str] = set()
    removed = 0
    with tempfile.TemporaryDirectory() as scratch, connect(Path(scratch)) as database:
        database.run("reddit_macros")
        database.set(subreddits=wanted)
        for path in files_in(dump, "*.zst", "*.json*", "*.ndjson*", "R[CS]_*"):
            for lines in _gathered(_worth_parsing(part, wanted, dropped) for part in _lines(path)):
                database.connection.register("lines", lines)
                rows = database.frame("reddit")
                for number, line in rows.filter(left_out=UNREADABLE).select("number", "bytes").iter_rows():
                    _reject(line, path, number, dropped)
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


def _lines(path: Path) -> Iterator[pa.RecordBatch]:
    """Each line's `number` and `bytes`, a block at a time."""
    first = 1
    for block in _blocks(path):
        breaks = np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n"))
        offsets = np.concatenate([[0], breaks + 1, [len(block)]]).astype(np.int32)
        if (lengths := np.diff(offsets)).max() > MAX_RECORD_BYTES:
            refuse(path, f"line {first + lengths.argmax()}", TOO_LARGE)
        buffers = [None, pa.py_buffer(offsets), block]
        numbers = pl.Series(np.arange(first, first + len(lengths))).to_arrow()
        lines = pa.Array.from_buffers(pa.binary(), len(lengths), buffers)
        yield pa.RecordBatch.from_arrays([numbers, lines], ["number", "bytes"])
        first += len(lengths)


def _blocks(path: Path) -> Iterator[pa.Buffer]:
    """Whole lines, in Arrow's memory: asking the system for each block would cost more than unpacking it."""
    with unpacked(path) as file:
        while True:
            block = pa.allocate_buffer(BLOCK_BYTES + SPARE_BYTES, resizable=True)
            if not (size := file.readinto(memoryview(block)[:BLOCK_BYTES])):
                return
            rest = file.readline(MAX_RECORD_BYTES + 1)
            block.resize(size + len(rest))
            memoryview(block).cast("B")[size:] = rest
            yield block


def _worth_parsing(lines: pa.RecordBatch, wanted: Sequence[str], dropped: Dropped) -> pa.RecordBatch:
    """A whole line that does not even name a wanted subreddit is counted, and never parsed."""
    if not wanted:
        return lines
    try:
        text = pl.Series(lines["bytes"].cast(pa.string()))
    except pa.ArrowInvalid:  # the query finds the line that is not UTF-8
        return lines
    names_one = text.str.contains(rf'subreddit"(?-u:\s*:\s*"(?i:{"|".join(map(re.escape, wanted))}))"')
    left = lines.filter((names_one | ~text.str.ends_with("}\n")).to_arrow())
    if elsewhere := len(lines) - len(left):
        dropped[f"posts: {ELSEWHERE}"] += elsewhere
    return left


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        if (size := size + batch.nbytes) >= QUERY_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _reject(line: bytes, path: Path, number: int, dropped: Dropped) -> None:
    try:
        record = json_record(line, path, number)
        record.refuse("this is no Reddit post, which has a time in created_utc and a title or body")
    except BadRecord as bad:
        dropped.reject("posts", bad)
