"""Rows that cannot be read: the message that stops a load, or the record of those left out."""

import json
from typing import Any

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import atomic_write
from chirplab.core.limits import MAX_RECORD_BYTES, MAX_WEEKS
from chirplab.ingest.readers.delimited import MISSING
from chirplab.ingest.readers.input_table import InputTable
from chirplab.ingest.readers.lines import TOO_LONG
from chirplab.ingest.readers.schema import Column
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest
from chirplab.store.parquet import read_frame

REJECTS_FILE = "rejects.csv"
SHOWN_CHARACTERS = 60
REJECTS = pl.Schema({"file": pl.String, "row": pl.Int64, "reason": pl.String, "record": pl.String})
PROBLEMS = {
    "id": ("is not an exact id", "Export ids as plain text, so that no digits are rounded."),
    "time": (
        "is not a readable time",
        "Correct it, or give --time-format: a pattern such as '%d/%m/%y %H:%M', or unix.",
    ),
    "number": ("is not a plain, finite number", "Write it like 1234.5."),
    "integer": ("is not a whole number", "Write it like 1234."),
    "week": (f"is not a week from 1 to {MAX_WEEKS:,}", "Number the weeks 1, 2, 3, …"),
    "text": (TOO_LONG, "Shorten it."),
}


def check_rows(table: InputTable, advice: str = "") -> pl.DataFrame:
    """Stop at the first bad row; or, if the user chose to skip them, return all as `REJECTS`."""
    table.number_lines()
    limit = None if table.reading.skip_bad_rows else 1
    bad = table.query(lambda: table.database.frame("bad_rows", limit=limit))
    if bad.height and not table.reading.skip_bad_rows:
        row = bad.row(0, named=True)
        reason, cure = _explain(table, row)
        others = f" (and {row['total'] - 1:,} more)" if row["total"] > 1 else ""
        raise InputError(f"{table.files[row['part']].place(row['row'])}{others}: {reason}. {cure}{advice}")
    rejects = [
        (table.files[row["part"]].name, row["row"], _explain(table, row)[0], _record(table, row))
        for row in bad.iter_rows(named=True)
    ]
    return pl.DataFrame(rejects, REJECTS, orient="row")


def write_rejects(folder: StudyFolder, manifest: Manifest) -> None:
    """List the skipped rows of all the study's logs in one file."""
    files = [
        source.further_files["rejects"] for source in manifest.sources if "rejects" in source.further_files
    ]
    if not files:
        (folder.path / REJECTS_FILE).unlink(missing_ok=True)
        return
    with atomic_write(folder.path / REJECTS_FILE) as scratch:
        scratch.write_bytes(pl.concat(read_frame(folder, file) for file in files).write_csv().encode())


def _explain(table: InputTable, row: dict[str, Any]) -> tuple[str, str]:
    if row["fault"]:
        cure = "Add any missing field, and put quotes round any that holds the separator."
        return f"the {table.files[0].text.unit} {row['fault']}", cure if table.shape.layout else "Correct it."
    column = table.schema.columns[row["problem"]]
    value = row[f"raw_{column.name}"]
    if value is None or not value.strip():
        marker = f' A bare {MISSING} is a gap; "{MISSING}" in quotes is not.' * (table.shape.format == "csv")
        return f"{column.name} is missing", f"Fill it in, or remove the row.{marker}"
    if row[f"read_{column.name}"] and column.at_least is not None:
        return f"{column.name} {value!r} is less than {column.at_least}", "Correct it."
    if column.type == "id" and value.startswith(("[", "{")):
        return f"{column.name} {value[:SHOWN_CHARACTERS]!r} is a list or record, not an id", "Give one id."
    problem, cure = PROBLEMS["text"] if len(value) > MAX_RECORD_BYTES else _problem(column)
    return f"{column.name} {value[:SHOWN_CHARACTERS]!r} {problem}", cure


def _problem(column: Column) -> tuple[str, str]:
    if column.type == "choice":
        return f"is none of {', '.join(column.choices)}", "Use one of these."
    return PROBLEMS.get(column.type, PROBLEMS["text"])


def _record(table: InputTable, row: dict[str, Any]) -> str:
    """As JSON, so that no spreadsheet takes the user's text for a formula."""
    values = {"line": row["record"]} if row["record"] else {name: row[f"raw_{name}"] for name in table.places}
    return json.dumps(values, ensure_ascii=False)
