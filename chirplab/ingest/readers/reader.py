"""The one reader of users' tables: Parquet, CSV, JSON and workbook files, or frames."""

import codecs
import math
import os
import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

import polars as pl
import polars.selectors as cs

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike
from chirplab.core.tables import Table
from chirplab.ingest.database import Database, connect, identifier
from chirplab.ingest.readers.bad_rows import REJECTS, check_rows
from chirplab.ingest.readers.conversions import as_number
from chirplab.ingest.readers.input_file import InputFile, Reading, open_file
from chirplab.ingest.readers.input_table import InputTable
from chirplab.ingest.readers.paths import find_files, root_of
from chirplab.ingest.readers.schema import Schema
from chirplab.ingest.readers.staging import stage_frame

PLAIN_TYPES = r"\w*INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)|BOOLEAN|DATE|TIMESTAMP[\w ]*"
IN_THOUSANDS = r"0|-?[1-9]\d{0,2}([.,]\d{3})*"
TOTALS = ("total", "totals", "sum", "grand total")


def read_table(
    source: PathLike | Table,
    schema: str,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    required: Collection[str] = (),
) -> pl.DataFrame:
    """Read a table that fits in memory, and check it against data_schema/<schema>.json.

    Parameters
    ----------
    source
        A file, folder or pattern, or a polars, pandas or Arrow table.
    schema
        The schema's name. "table" accepts any columns.
    columns
        The user's name for each column that differs from ours.
    encoding
        The encoding of a text file that is not UTF-8.
    required
        Columns that must be present although the schema does not ask for them.

    Returns
    -------
    polars.DataFrame
        The schema's columns that are present, with blanks as null. Where the schema keeps other
        columns, those hold numbers if every value is one, and otherwise text.
    """
    expected, reading = Schema.named(schema, columns, required), Reading(encoding=check_encoding(encoding))
    with tempfile.TemporaryDirectory() as scratch, connect(Path(scratch)) as database:
        if isinstance(source, str | os.PathLike):
            files = [
                open_file(database, path, expected, reading, within=root_of(source))
                for path in find_files(source)
            ]
        else:
            files = [open_frame(database, stage_frame(database.scratch, source, expected), expected, reading)]
        tables = [InputTable(database, [file], expected, reading) for file in files]
        frame = pl.concat([collect(table)[0] for table in tables], how="diagonal_relaxed")
    if frame.is_empty():
        raise InputError(f"{tables[0].name} has no rows. Export it again.")
    return frame


def open_frame(database: Database, staged: Path, schema: Schema, reading: Reading) -> InputFile:
    return open_file(database, staged, schema, reading, f"The {schema.name} table", first_row=0)


def check_encoding(encoding: str | None) -> str:
    try:
        "".encode(encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. Try cp1252, latin-1 or utf-16.") from error
    return codecs.lookup(encoding or "utf-8").name


def collect(table: InputTable, advice: str = "") -> tuple[pl.DataFrame, pl.DataFrame]:
    """The good rows of a table with one file, and its rejects."""
    loose = [column.name for column in table.schema.columns if column.type == "any"]
    free = {name: identifier(f"raw_{name}") for name in loose} | {
        table.shape.header[place]: f"other_{place}" for place in table.others
    }
    fixed = [name for name in table.places if name not in loose]

    def read() -> pl.DataFrame:
        selected = [*map(identifier, fixed), *(_inferred(table, *pair) for pair in free.items())]
        query = f"SELECT {', '.join(selected)}, row, problem FROM typed"
        return pl.DataFrame(
            table.database.connection.sql(query).pl(), schema=[*fixed, *free, " row", " problem"]
        )

    frame, rejects = table.query(read), REJECTS.to_frame()
    key = table.schema.key
    blank = frame.select(pl.all_horizontal(pl.col(*fixed, *free).is_null()).any()).item()
    if frame[" problem"].is_not_null().any() or blank or (key and frame.select(key).is_duplicated().any()):
        rejects = check_rows(table, advice)
        frame = table.query(read).filter(pl.col(" problem").is_null())
        repeats = _check_key(table, frame, advice)
        frame, rejects = (
            frame.filter(~pl.col(" row").is_in(repeats["row"].implode())),
            pl.concat([rejects, repeats]),
        )
    _refuse_totals(table, frame)
    unseen = [name for name in fixed if not table.has(name) and frame[name].is_null().all()]
    return frame.drop(" row", " problem", *unseen), rejects


def _inferred(table: InputTable, name: str, raw: str) -> str:
    """SQL for a column that no schema describes. Codes such as 007, long ids and lists are text."""
    number = as_number(f"{raw}::VARCHAR", "VARCHAR", table.shape)
    kind, numeric, whole, grouped, plain = table.database.connection.execute(
        f"""SELECT any_value(typeof({raw})),
            bool_and(value IS NOT NULL AND NOT regexp_matches(text, '^[-+]?(0\\d|\\d{{16}})')),
            bool_and(value = floor(value) AND abs(value) < 1e15),
            CASE WHEN bool_and(regexp_full_match(text, '{IN_THOUSANDS}')) THEN max(text) END,
            bool_or(value IS NOT NULL)
        FROM (SELECT {raw}, as_text({raw}) AS text, {number} AS value FROM raw WHERE NOT is_gap({raw}))"""
    ).fetchall()[0]
    if kind not in ("VARCHAR", None):
        return raw if re.fullmatch(PLAIN_TYPES, kind) else f"{raw}::VARCHAR"
    if numeric:
        return f"({number})::{'BIGINT' if whole else 'DOUBLE'}"
    # Beside 12 or 1,200,000, the mark in 1,200 parts thousands. Alone, it may be a decimal mark.
    if grouped and not plain:
        raise InputError(
            f"{table.name}: the mark in {name} {grouped!r} may part thousands or decimals. "
            "Write the column like 1200 or 1.2."
        )
    return f"try_cast(translate({raw}, '.,', '') AS BIGINT)" if grouped else f"as_text({raw})"


def _refuse_totals(table: InputTable, frame: pl.DataFrame) -> None:
    """A spreadsheet's last row would otherwise become an agent called Total."""
    if "agent" in table.places and frame.height > 1 and frame["agent"][-1].lower().rstrip(":") in TOTALS:
        numbers = frame.drop(" row", " problem").select(cs.numeric())
        if any(
            column[-1] is not None and math.isclose(column[-1], column[:-1].sum(), rel_tol=1e-6)
            for column in numbers
        ):
            raise InputError(f"{table.name} ends in a row of totals. Remove it.")


def _check_key(table: InputTable, frame: pl.DataFrame, advice: str) -> pl.DataFrame:
    """Rows that share a key. Where they disagree nobody can say which is right, so all are rejected."""
    key = list(table.schema.key)
    if not key:
        return REJECTS.to_frame()
    values = pl.struct(pl.exclude(" row", " problem"))
    later = ~pl.struct(key).is_first_distinct()
    what = " and ".join(key)
    if not table.reading.skip_bad_rows and (repeated := frame.filter(later)).height:
        row = repeated.row(0, named=True)
        shown = ", ".join(f"{name} {row[name]!r}" for name in key)
        raise InputError(
            f"{table.files[0].place(row[' row'])}: a duplicate of {shown}. "
            f"Keep one row for each {what}.{advice}"
        )
    return frame.filter(later | (values.n_unique().over(key) > 1)).select(
        file=pl.lit(table.name),
        row=" row",
        reason=pl.lit(f"duplicate {what}"),
        record=values.struct.json_encode(),
    )
