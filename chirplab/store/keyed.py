"""Stored files with a row for each distinct post, which are read and written in flat memory.

A post's `key` is its text's hash, changed by what its language tag says, since both decide its score.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from chirplab.scoring.tags import tagged_english
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest
from chirplab.store.parquet import read_frame, stream_frames, write_frames

KEY = (pl.col("text_hash") ^ (tagged_english(pl.col("language")).cast(pl.UInt64) + 1).fill_null(0)).alias(
    "key"
)


def post_keys(folder: StudyFolder, manifest: Manifest) -> pl.DataFrame:
    """For each post with a text, its `key` and its `document`, as a row of the documents table."""
    if "posts" not in manifest.tables:
        return pl.Schema({"key": pl.UInt64, "document": pl.UInt32}).to_frame()
    batches = stream_frames(folder, manifest.tables["posts"].file, ["text_hash", "language"])
    keys = pl.concat([pl.DataFrame(schema={"key": pl.UInt64}), *(batch.select(KEY) for batch in batches)])
    counts = read_frame(folder, manifest.tables["documents"].file, ["n_posts"])["n_posts"]
    return keys.drop_nulls().with_columns(document=np.arange(len(counts), dtype=np.uint32).repeat(counts))


def stream_posts(folder: StudyFolder, keys: np.ndarray) -> Iterator[pl.DataFrame]:
    """Yield `key`, `text` and `language`, once for each of the sorted `keys`."""
    waiting = np.ones(len(keys), bool)
    file = folder.manifest().tables["posts"].file
    for batch in stream_frames(folder, file, ["text_hash", "language", "text"]) if len(keys) else ():
        posts = _among(batch.select(KEY, "text", "language").drop_nulls("key"), keys)
        places = keys.searchsorted(posts["key"].to_numpy())
        posts = posts.filter(pl.Series(waiting[places]) & pl.col("key").is_first_distinct())
        waiting[places] = False
        if posts.height:
            yield posts


def stored_keys(folder: StudyFolder, files: Iterable[str], rows: pl.Expr | None = None) -> np.ndarray:
    keys = [read_frame(folder, file, ["key"], rows)["key"].to_numpy() for file in files]
    return np.concatenate([np.empty(0, np.uint64), *keys])


def stream_rows(folder: StudyFolder, files: Iterable[str], keys: np.ndarray) -> Iterator[pl.DataFrame]:
    """Yield the files' rows for the sorted `keys`."""
    for file in files:
        if _is_among(stored_keys(folder, [file]), keys).any():
            batches = (_among(batch, keys) for batch in stream_frames(folder, file))
            yield from (batch for batch in batches if batch.height)


def pruned(folder: StudyFolder, file: str, keys: np.ndarray) -> str | None:
    """A file with only the rows for the sorted `keys`: this one, a new one, or None if no row is left."""
    if _is_among(stored_keys(folder, [file]), keys).all():
        return file
    return write_frames(folder, file.rpartition("-")[0], stream_rows(folder, [file], keys))


def distinct(keys: pl.Series) -> np.ndarray:
    """The keys in order, once each."""
    return keys.sort().unique(maintain_order=True).to_numpy()


def without(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    return keys[~_is_among(keys, np.sort(others))]


def _among(rows: pl.DataFrame, keys: np.ndarray) -> pl.DataFrame:
    return rows.filter(_is_among(rows["key"].to_numpy(), keys))


def _is_among(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """np.isin would sort all the keys again for every batch."""
    return keys.take(keys.searchsorted(values), mode="clip") == values if len(keys) else values != values
