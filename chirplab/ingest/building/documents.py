"""Writing documents from ordered posts, a batch at a time."""

import hashlib

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from chirplab.core.files import atomic_write
from chirplab.ingest.building.groups import whole_groups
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
        for rows, bounds in whole_groups(written, ["week", "agent"]):
            writer.write_table(_documents(rows, bounds).cast(schema))
    keys = read_frame(folder, path.name, ["agent", "week", "text_hash"])
    return StoredTable(path.name, keys.height, fingerprint(keys))


def _documents(batch: pa.RecordBatch, bounds: np.ndarray) -> pa.Table:
    """Arrow takes its numbers from polars, since it would import pandas to look at any others."""
    offsets = pl.Series(bounds).to_arrow()
    posts = pa.LargeListArray.from_arrays(offsets, batch["text"])
    texts = pl.Series(posts).list.join(POST_SEPARATOR).cast(pl.Binary).to_list()
    digests = pl.Series([hashlib.sha256(text).digest() for text in texts], dtype=pl.Binary)
    firsts = pl.DataFrame(batch.select(["agent", "week"]))[bounds[:-1]]
    keys = firsts.with_columns(text_hash=digests.bin.encode("hex"), n_posts=np.diff(bounds))
    return keys.to_arrow().append_column("posts", posts)
