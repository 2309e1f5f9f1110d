"""Writing and reading the study's own files."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import polars as pl

from chirplab.core.errors import ChirplabError
from chirplab.core.files import atomic_write
from chirplab.store.folder import StudyFolder

ROWS_PER_BATCH = 8_192
ROWS_PER_SLICE = 500_000  # every fingerprint depends on it


def write_frame(folder: StudyFolder, stem: str, frame: pl.DataFrame) -> str:
    """Add a file to the store, and return the name by which a manifest keeps it."""
    content = io.BytesIO()  # written by Python, so that a full disk is a plain OSError
    frame.write_parquet(content)
    path = folder.new_file(stem)
    with atomic_write(path) as scratch:
        scratch.write_bytes(content.getbuffer())
    return path.name


def write_frames(
    folder: StudyFolder, stem: str, frames: Iterable[pl.DataFrame], group_rows: int = ROWS_PER_BATCH
) -> str | None:
    """As `write_frame`, for frames of one schema, in flat memory. Without any row there is no file."""
    import pyarrow.parquet as pq

    tables = (frame.rechunk().to_arrow() for frame in frames if frame.height)
    if (first := next(tables, None)) is None:
        return None
    path = folder.new_file(stem)
    with (
        atomic_write(path) as scratch,
        scratch.open("wb") as opened,
        pq.ParquetWriter(
            opened, first.schema, compression="zstd", use_dictionary=False, write_statistics=False
        ) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(table, group_rows)
    return path.name


def stream_frames(folder: StudyFolder, file: str, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
    """Read a stored file in flat memory. It is opened at the first batch, so this is for the writer."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with (folder.store / file).open("rb") as opened:
        try:
            stored = pq.ParquetFile(opened, pre_buffer=False)
            yield from map(
                pl.DataFrame, stored.iter_batches(ROWS_PER_BATCH, columns=columns, use_threads=False)
            )
        except pa.ArrowInvalid as error:
            raise damaged(folder, file) from error


def read_frame(
    folder: StudyFolder, file: str, columns: Sequence[str] | None = None, rows: pl.Expr | None = None
) -> pl.DataFrame:
    """Read a stored file. It is opened once, so a commit cannot take it away midway."""
    with (folder.store / file).open("rb") as opened:
        try:
            frame = pl.scan_parquet(opened)
            return (frame if rows is None else frame.filter(rows)).select(columns or pl.all()).collect()
        except pl.exceptions.ComputeError as error:
            raise damaged(folder, file) from error


def damaged(folder: StudyFolder, file: str) -> ChirplabError:
    is_result = file.startswith(("result-", "detail-"))
    cure = "Run `chirplab analyze` to make it again" if is_result else "Restore it, or load into a new folder"
    return ChirplabError(f"{folder.store / file} is damaged. {cure}.")


def fingerprint(frame: pl.DataFrame) -> str:
    """A digest of a sorted table's values, whatever library wrote its file."""
    return fingerprint_slices(frame.iter_slices(ROWS_PER_SLICE))


def fingerprint_slices(slices: Iterable[pl.DataFrame]) -> str:
    """The same, of a table that comes `ROWS_PER_SLICE` rows at a time."""
    digest = hashlib.sha256()
    for rows in slices:
        digest.update(rows.write_csv().encode())
    return digest.hexdigest()[:24]
