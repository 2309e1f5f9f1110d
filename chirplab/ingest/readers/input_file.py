"""What one of the user's files holds, as far as its header tells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import duckdb

from chirplab.core.errors import InputError
from chirplab.ingest.database import Database, first_line, literal_path
from chirplab.ingest.readers.delimited import Layout, delimited_rows, find_layout
from chirplab.ingest.readers.json_lines import json_header, json_rows
from chirplab.ingest.readers.lines import Line
from chirplab.ingest.readers.paths import file_format
from chirplab.ingest.readers.schema import Schema, name_key

JSON_HEADER_LINES = 1000


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user has said about how their files are written."""

    encoding: str = "utf-8"
    time_format: str | None = None
    skip_bad_rows: bool = False


@dataclass(frozen=True)
class Shape:
    """Files of one shape can be read in one scan.

    `header` names the file's columns, which have `types`, and then the `partitions`: values that folders
    such as kind=comment/ give to every row. `assumed` keys were not seen, but may come later in a JSON file.
    """

    format: str
    header: tuple[str, ...]
    types: tuple[str, ...]
    partitions: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()
    layout: Layout | None = None
    compression: str | None = None  # as DuckDB names it; None if it cannot read the file

    def type_at(self, place: int | None) -> str:
        """The type of a column in the view `raw`."""
        kind = self.types[place] if place is not None and place < len(self.types) else "VARCHAR"
        return "VARCHAR" if kind == "JSON" else kind


@dataclass(frozen=True)
class InputFile:
    """`name` is what messages call it. A frame's rows count from 0, and a file's from 1."""

    path: Path
    name: str
    shape: Shape
    first_row: int = 1

    def place(self, row: int) -> str:
        return f"{self.name}, {'row' if self.shape.format == 'parquet' else 'line'} {row}"

    def lines(self, used: Sequence[int], encoding: str) -> Iterator[Line]:
        if self.shape.layout:
            return delimited_rows(self.path, self.shape.layout, encoding)
        return json_rows(self.path, self.shape.header, used, encoding)


def open_file(
    database: Database, path: Path, schema: Schema, reading: Reading, name: str = "", first_row: int = 1
) -> InputFile:
    """Read a file's header, and check it against `schema`."""
    name, (kind, compression), layout = name or str(path), file_format(path), None
    if kind == "parquet":
        header, types = _parquet_columns(database, path, name)
    elif kind == "csv":
        layout = find_layout(path, schema, reading.encoding)
        header = list(layout.header)
    else:
        header = json_header(path, reading.encoding, None if schema.keeps_others else JSON_HEADER_LINES)
    folders = {
        key: unquote(value)
        for key, equals, value in (part.partition("=") for part in path.parent.parts)
        if equals
    }
    names = [*header, *(key for key in folders if name_key(key) not in map(name_key, header))]
    found = schema.match(names)
    partitions = {names[place]: folders[names[place]] for place in found.values() if place >= len(header)}
    schema.check_header(name, [*header, *partitions])
    assumed = []
    if kind == "json" and not schema.keeps_others:
        assumed = [
            schema.mapping.get(column.name, column.name)
            for column in schema.columns
            if column.name not in found
        ]
    if kind != "parquet":
        types = ["JSON" if kind == "json" else "VARCHAR"] * len([*header, *assumed])
    shape = Shape(
        kind,
        (*header, *assumed, *partitions),
        tuple(types),
        tuple(partitions.values()),
        tuple(assumed),
        layout,
        compression,
    )
    return InputFile(path, name, shape, first_row)


def unreadable(name: str, error: Exception) -> InputError:
    return InputError(
        f"Cannot read {name}; it may be cut short or damaged. Copy it again. ({first_line(error)})"
    )


def _parquet_columns(database: Database, path: Path, name: str) -> tuple[list[str], list[str]]:
    query = "FROM read_parquet($path, hive_partitioning = false) LIMIT 0"
    try:
        columns = database.connection.execute(query, {"path": literal_path(path)}).description
    except duckdb.Error as error:
        raise unreadable(name, error) from error
    return [column[0] for column in columns], [str(column[1]) for column in columns]
