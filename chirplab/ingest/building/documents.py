"""Writing documents from ordered posts, a batch at a time."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from chirplab.core.files import atomic_write
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import StoredTable
from chirplab.store.parquet import fingerprint, read_frame
from chirplab.store.tables import POST_SEPARATOR, SCHEMAS

POSTS_PER_BATCH = 50_000


def write_documents(folder: StudyFolder, posts_file: str) -> StoredTable:
    """The stored posts have each document's rows together and in order."""
    path, schema = folder.new_file("documents"), SCHEMAS["documents"].to_frame().to_arrow().schema
    with (
        atomic_write(path) as scratch,
        pq.ParquetWriter(scratch, schema, use_dictionary=False, write_statistics=["week"]) as writer,
        pq.ParquetFile(folder.store / posts_file, pre_buffer=False) as stored,
    ):
        posts = stored.iter_batches(POSTS_PER_BATCH, columns=["week", "agent", "text"])
        written = (batch.drop_null() if batch["text"].null_count else batch for batch in posts)
        for batch in _whole_documents(batch for batch in written if batch.num_rows):
            writer.write_batch(batch.cast(schema))
    keys = read_frame(folder, path.name, ["agent", "week", "text_hash"])
    return StoredTable(path.name, keys.height, fingerprint(keys))


def _whole_documents(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Hold back each batch's last document, which may go on in the next."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        posts = pa.concat_batches([*held, batch])
        number = (
            pl.DataFrame(posts.select(["week", "agent"])).select(pl.struct(pl.all()).rle_id()).to_series()
        )
        starts = np.flatnonzero(np.diff(number.to_numpy().astype(np.int64), prepend=-1))
        held = [posts.slice(starts[-1])]
        if len(starts) > 1:
            yield _documents(posts, starts)
    for posts in held:
        yield _documents(posts, np.array([0, posts.num_rows]))


def _documents(posts: pa.RecordBatch, bounds: np.ndarray) -> pa.RecordBatch:
    grouped = pa.LargeListArray.from_arrays(bounds, posts["text"].cast(pa.large_binary()))
    texts = pc.binary_join(grouped, pa.scalar(POST_SEPARATOR.encode(), pa.large_binary())).to_pylist()
    return pa.record_batch(
        {
            "agent": posts["agent"].take(bounds[:-1]),
            "week": posts["week"].take(bounds[:-1]),
            "text_hash": [hashlib.sha256(text).hexdigest() for text in texts],
            "n_posts": np.diff(bounds),
            "posts": pa.LargeListArray.from_arrays(bounds, posts["text"]),
        }
    )
