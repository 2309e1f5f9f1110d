"""Reading a study's ties, agents and documents. Nothing here takes a lock."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import polars as pl

from chirplab.core.errors import InputError, check_count
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest
from chirplab.store.parquet import damaged, read_frame

POST_SEPARATOR = "\n"
DOCUMENTS_PER_BATCH = 2048

SCHEMAS = {
    "follows": pl.Schema(
        {"follower": pl.String(), "followee": pl.String(), "week": pl.Int32(), "end_week": pl.Int32()}
    ),
    "agents": pl.Schema({"agent": pl.String()}),
    "posts": pl.Schema(
        {
            "post_id": pl.String(),
            "agent": pl.String(),
            "time": pl.Datetime("us", "UTC"),
            "week": pl.Int32(),
            "parent_id": pl.String(),
            "language": pl.String(),
            "text": pl.String(),
            "text_hash": pl.UInt64(),
        }
    ),
    "documents": pl.Schema(
        {
            "agent": pl.String(),
            "week": pl.Int32(),
            "text_hash": pl.String(),
            "n_posts": pl.Int32(),
            "posts": pl.List(pl.String),
        }
    ),
}
DOCUMENT_KEYS = ["agent", "week", "text_hash", "n_posts"]
_TEXT = pl.col("posts").list.join(POST_SEPARATOR).alias("text")


def stored_table(
    folder: StudyFolder,
    manifest: Manifest,
    name: str,
    columns: Sequence[str] | None = None,
    rows: pl.Expr | None = None,
) -> pl.DataFrame:
    """A table as `manifest` has it; with no rows if its log was never loaded."""
    if name not in manifest.tables:
        return SCHEMAS[name].to_frame().select(columns or pl.all())
    return read_frame(folder, manifest.tables[name].file, columns, rows)


def follows(folder: StudyFolder) -> pl.DataFrame:
    """`follower`, `followee`, `week`, `end_week`: one row for each spell of a tie."""
    return folder.read(lambda manifest: stored_table(folder, manifest, "follows"))


def agents(folder: StudyFolder) -> pl.DataFrame:
    """`agent` and any attributes, for everyone who passed the filters.

    A value NA, which loading kept, makes its column categorical, so that no estimator takes it for a gap.
    """
    table = folder.read(lambda manifest: stored_table(folder, manifest, "agents"))
    texts = table.drop("agent").select(pl.col(pl.String))
    return table.with_columns(column.cast(pl.Categorical) for column in texts if "NA" in column)


def documents(folder: StudyFolder, weeks: Iterable[int] | None = None) -> pl.DataFrame:
    """`agent`, `week`, `text`, ordered by week and agent."""
    return document_posts(folder, weeks).select("agent", "week", _TEXT)


def document_posts(folder: StudyFolder, weeks: Iterable[int] | None = None) -> pl.DataFrame:
    """`agent`, `week` and `posts`, the list of a document's posts in time order."""
    return _document_columns(folder, ["agent", "week", "posts"], weeks)


def document_keys(folder: StudyFolder, weeks: Iterable[int] | None = None) -> pl.DataFrame:
    """`agent`, `week`, `text_hash` (SHA-256 of the text, in hex) and `n_posts`, without reading any text."""
    return _document_columns(folder, DOCUMENT_KEYS, weeks)


def post_counts(folder: StudyFolder) -> pl.DataFrame:
    """`agent` and `posts`, the number of posts in that agent's documents."""
    counts = document_keys(folder).group_by("agent").agg(posts=pl.col("n_posts").cast(pl.Int64).sum())
    return counts.sort("agent")


def stream_documents(folder: StudyFolder, only: pl.DataFrame | None = None) -> Iterator[pl.DataFrame]:
    """Yield batches of `agent`, `week`, `text_hash`, `n_posts`, `posts` and `text`, in flat memory.

    `only` is a table with `agent` and `week` that names the documents wanted.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    def open_documents(manifest: Manifest) -> BinaryIO | None:
        table = manifest.tables.get("documents")
        return (folder.store / table.file).open("rb") if table else None

    if (opened := folder.read(open_documents)) is None:
        return
    with opened:
        try:
            batches = pq.ParquetFile(opened, pre_buffer=False).iter_batches(DOCUMENTS_PER_BATCH)
        except pa.ArrowInvalid as error:
            raise damaged(folder, opened.name) from error
        for batch in map(pl.DataFrame, batches):
            if only is not None:
                nearby = only.filter(pl.col("week").is_between(batch["week"][0], batch["week"][-1]))
                batch = batch.join(nearby, on=["agent", "week"], how="semi", maintain_order="left")
            if batch.height:
                yield batch.with_columns(_TEXT)


def _document_columns(folder: StudyFolder, columns: list[str], weeks: Iterable[int] | None) -> pl.DataFrame:
    rows = None
    if weeks is not None:
        if not isinstance(weeks, Iterable):
            raise InputError(f"weeks must be a list of weeks, such as [{weeks}].")
        rows = pl.col("week").is_in([check_count("Each of weeks", week, 1) for week in weeks])
    return folder.read(lambda manifest: stored_table(folder, manifest, "documents", columns, rows))
