"""Writing and reading the study's own files."""

import hashlib
import io
from collections.abc import Sequence

import polars as pl

from chirplab.core.errors import ChirplabError
from chirplab.core.files import atomic_write
from chirplab.store.folder import StudyFolder


def write_frame(folder: StudyFolder, stem: str, frame: pl.DataFrame) -> str:
    """Add a file to the store, and return the name by which a manifest keeps it."""
    content = io.BytesIO()  # written by Python, so that a full disk is a plain OSError
    frame.write_parquet(content)
    path = folder.new_file(stem)
    with atomic_write(path) as scratch:
        scratch.write_bytes(content.getbuffer())
    return path.name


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
    digest = hashlib.sha256()
    for rows in frame.iter_slices(500_000):
        digest.update(rows.write_csv().encode())
    return digest.hexdigest()[:24]
