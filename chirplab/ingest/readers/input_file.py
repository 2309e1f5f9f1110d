"""What one of the user's files holds, as far as its header tells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
from duckdb.sqltypes import DuckDBPyType

from chirplab.core.errors import InputError
from chirplab.ingest.database import Database, first_line, literal_path
from chirplab.ingest.readers.delimited import delimited_rows, find_layout
from chirplab.ingest.readers.json_lines import KeyTree, json_keys, json_rows
from chirplab.ingest.readers.lines import Line, TextFile
from chirplab.ingest.readers.paths import file_format, partitions
from chirplab.ingest.readers.schema import Schema, listed, name_key
from chirplab.ingest.readers.shape import Field, Shape

JSON_HEADER_LINES = 1000


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user has said about how their files are written."""

    encoding: str = "utf-8"
    time_format: str | None = None
    skip_bad_rows: bool = False


@dataclass(frozen=True)
class InputFile:
    """`name` is what messages call it. A frame's rows count from 0, and a file's from 1."""

    path: Path
    name: str
    shape: Shape
    text: TextFile
    first_row: int = 1

    def place(self, row: int) -> str:
        return f"{self.name}, {self.text.unit} {row}"

    def lines(self, used: Sequence[int]) -> Iterator[Line]:
        if self.shape.layout:
            return delimited_rows(self.text, self.shape.layout)
        return json_rows(self.text, self.shape.columns, used) if self.shape.columns else iter(())


def open_file(
    database: Database,
    path: Path,
    schema: Schema,
    reading: Reading,
    name: str = "",
    first_row: int = 1,
    within: Path | None = None,
) -> InputFile:
    """Read a file's header, and check it against `schema`. Folders from `within` down may supply columns."""
    name, (kind, compression), layout = name or str(path), file_format(path), None
    text = TextFile(path, kind, reading.encoding, schema)
    tree: KeyTree = {}
    plain: set[str] = set()
    if kind == "parquet":
        types = _parquet_types(database, path, name)
        tree = {column: _keys(type) for column, type in types.items()}
        own = [(column, "JSON" if _is_nested(type) else str(type)) for column, type in types.items()]
    elif kind in ("json", "array"):
        tree, plain = json_keys(text, None if schema.keeps_others else JSON_HEADER_LINES)
        own = [(key, "JSON") for key in tree]
    else:
        layout = find_layout(text)
        own = [(column, "VARCHAR") for column in (layout.header if layout else ())]
    if not own:
        return InputFile(path, name, _empty_shape(schema), text)
    columns, fields = [column for column, _ in own], [Field(*pair, place) for place, pair in enumerate(own)]
    nested = [
        Field(".".join([column, *keys]), "JSON", place, keys)
        for place, column in enumerate(columns)
        for keys in _paths(tree.get(column, {}))
    ]
    folders = [Field(key, "VARCHAR", None, value=value) for key, value in partitions(path, within).items()]
    offered = [*fields, *nested, *folders]
    fields += [
        offered[place]
        for place in schema.match([field.name for field in offered]).values()
        if place >= len(own)
    ]
    header, paths = [field.name for field in fields], [field.name for field in nested]
    schema.check_header(name, header, paths)
    schema = schema.for_header(header)
    _refuse_records(name, schema, header, [path for path in paths if path.partition(".")[0] not in plain])
    if kind in ("json", "array") and not schema.keeps_others:
        fields += _assumed(schema, header, columns)
    return InputFile(
        path, name, Shape(kind, tuple(columns), tuple(fields), layout, compression), text, first_row
    )


def unreadable(name: str, error: Exception) -> InputError:
    return InputError(f"Cannot read {name}: {first_line(error)}. Copy or export it again.")


def _empty_shape(schema: Schema) -> Shape:
    """A file with nothing in it has whichever columns are asked of it."""
    fields = [
        Field(
            schema.mapping.get(column.name, column.name),
            "VARCHAR",
            None,
            assumed=not column.required and column.name not in schema.mapping,
        )
        for column in schema.for_header([]).columns
    ]
    return Shape("empty", (), tuple(sorted(fields, key=lambda field: field.assumed)))


def _assumed(schema: Schema, header: Sequence[str], columns: list[str]) -> Iterator[Field]:
    """A field for each of our columns that later lines may hold. Their keys are added to `columns`."""
    found = schema.match(header)
    for column in schema.columns:
        if column.name not in found and column.name not in schema.unread:
            name = schema.mapping.get(column.name, column.name)
            key, *keys = name.split(".")
            if name_key(key) not in map(name_key, columns):
                columns.append(key)
            yield Field(
                name, "JSON", [*map(name_key, columns)].index(name_key(key)), tuple(keys), assumed=True
            )


def _refuse_records(name: str, schema: Schema, header: Sequence[str], paths: Sequence[str]) -> None:
    """A column of nothing but records is wrongly mapped. A record among plain values is just a bad row."""
    places = schema.match(header)
    for column in schema.columns:
        if column.name in places and column.type != "any" and not column.flags:
            theirs = header[places[column.name]]
            if inside := [path for path in paths if path.startswith(f"{theirs}.")]:
                raise InputError(
                    f"{name}: {theirs!r} holds records, with {listed(inside)}. "
                    f"Name one of these, as in --columns {column.name}={inside[0]}"
                )


def _paths(tree: KeyTree) -> Iterator[tuple[str, ...]]:
    for key, inner in tree.items():
        yield (key,)
        yield from ((key, *keys) for keys in _paths(inner))


def _parquet_types(database: Database, path: Path, name: str) -> dict[str, DuckDBPyType]:
    query = "FROM read_parquet($path, hive_partitioning = false) LIMIT 0"
    try:
        columns = database.connection.execute(query, {"path": literal_path(path)}).description
    except duckdb.Error as error:
        raise unreadable(name, error) from error
    return {column[0]: column[1] for column in columns}


def _is_nested(type: DuckDBPyType) -> bool:
    return type.id in ("struct", "list", "array", "map", "variant")


def _keys(type: DuckDBPyType) -> KeyTree:
    children = dict(type.children) if type.id in ("struct", "list") else {}
    inside = {key: _keys(child) for key, child in children.items() if isinstance(child, DuckDBPyType)}
    return inside["child"] if type.id == "list" else inside
