"""One of the user's files as two DuckDB views: `raw`, as it was written, and `typed`, as it is read.

`typed` has each column of the schema, its `raw_` form, `row`, and `problem`: null in a good row,
otherwise the place of the first unreadable column, or −1 where `fault` says what is wrong with the line.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

import duckdb

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_RECORD_BYTES, MAX_WEEKS
from chirplab.store import text_files
from chirplab.store.database import Database, first_line, identifier, literal_path
from chirplab.store.paths import file_format
from chirplab.store.schema import Column, Schema, name_key
from chirplab.store.staging import stage_records
from chirplab.store.times import UNAMBIGUOUS, time_reading

Answer = TypeVar("Answer")

PARQUET = "read_parquet(getvariable('path'), hive_partitioning = false, utf8_validation = 'replace')"
CSV = """read_csv(getvariable('path'), auto_detect = false, header = false, skip = getvariable('skip'),
    delim = getvariable('delimiter'), quote = '"', escape = '"', columns = getvariable('columns'),
    compression = getvariable('compression'), hive_partitioning = false, buffer_size = 4194304)"""
JSON = """read_json(getvariable('path'), format = 'newline_delimited', records = true, columns = getvariable('columns'),
    case_insensitive_keys = true, compression = getvariable('compression'), hive_partitioning = false)"""
EXACT_FLOATS = {"FLOAT": 2**24, "DOUBLE": 2**53}
JSON_HEADER_LINES = 1000


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user has said about how their files are written."""

    encoding: str = "utf-8"
    time_format: str | None = None
    skip_bad_rows: bool = False


class InputTable:
    """`name` is what messages call the table; its rows count from `first_row`."""

    def __init__(
        self,
        database: Database,
        path: Path,
        schema: Schema,
        reading: Reading,
        name: str = "",
        first_row: int = 1,
    ) -> None:
        self.database, self.path, self.schema, self.reading = database, path, schema, reading
        self.name, self.first_row = name or str(path), first_row
        self.format = file_format(path)
        self._assumed: list[str] = []
        self.header, self.types = self._read_header()
        schema.check_header(self.name, self.header)
        self.places = schema.match(self.header)
        self.found = self.places.keys() - set(self._assumed)
        self.others = [
            place
            for place in range(len(self.types))
            if schema.other_columns == "keep" and self.header[place] and place not in self.places.values()
        ]
        self._staged: Path | None = None
        self._time: tuple[str, list[str]] | None = None
        # DuckDB unpacks a cut-off archive without complaint, and reads only UTF-8.
        packed = path.suffix.lower() in text_files.COMPRESSIONS
        if packed or reading.encoding != "utf-8" or (self.format == "csv" and self._layout.delimiter == " "):
            self.number_lines()

    @property
    def unit(self) -> str:
        return "row" if self.format == "parquet" else "line"

    def query(self, action: Callable[[], Answer]) -> Answer:
        """Run `action` with the views on this table; again, line by line, if DuckDB cannot read it."""
        try:
            self._make_views()
            return action()
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            if self.format != "parquet" or str(self.path) not in str(error):
                raise
            raise self._unreadable(error) from error
        except (duckdb.Error, UnicodeDecodeError) as error:
            if self.number_lines():
                return self.query(action)
            raise self._unreadable(error) from error

    def number_lines(self) -> bool:
        """Read a text file line by line, so that each row has its line's number. False if it has already."""
        if self.format == "parquet" or self._staged:
            return False
        used = [place for place in [*self.places.values(), *self.others] if place < len(self.types)]
        if self.format == "csv":
            records = text_files.csv_records(self.path, self._layout, self.reading.encoding)
        else:
            records = text_files.json_records(self.path, self.header, used, self.reading.encoding)
        self._staged = stage_records(self.database.scratch, records, used)
        return True

    def _read_header(self) -> tuple[list[str], list[str]]:
        """The columns' names, then those that folders such as kind=comment/ stand for; the former's types."""
        folders = dict(part.split("=", 1) for part in self.path.parent.parts if "=" in part)
        partitions = {name_key(key): unquote(value) for key, value in folders.items()}
        if self.format == "parquet":
            self.database.set(path=literal_path(self.path))
            try:
                described = self.database.connection.execute(f"FROM {PARQUET} LIMIT 0").description
            except duckdb.Error as error:
                raise self._unreadable(error) from error
            header, types = [column[0] for column in described], [str(column[1]) for column in described]
        else:
            header = self._text_header(partitions)
            types = ["VARCHAR"] * len(header)
        in_file = set(map(name_key, header))
        self._partitions = {key: value for key, value in partitions.items() if key not in in_file}
        return [*header, *self._partitions], types

    def _text_header(self, partitions: dict[str, str]) -> list[str]:
        schema, encoding = self.schema, self.reading.encoding
        if self.format == "csv":
            self._layout = text_files.find_layout(self.path, schema, encoding)
            return self._layout.header
        header = text_files.json_header(
            self.path, encoding, None if schema.other_columns == "keep" else JSON_HEADER_LINES
        )
        # An optional key, such as `action`, may first appear on any line.
        found = schema.match([*header, *partitions])
        optional = [
            column.name for column in schema.columns if not column.required and column.name not in found
        ]
        self._assumed = optional if schema.other_columns != "keep" else []
        return header + [schema.mapping.get(name, name) for name in self._assumed]

    def _make_views(self) -> None:
        self.database.set(partitions=[*self._partitions.values(), ""], date_formats=UNAMBIGUOUS)
        raw = [
            f"{self._raw(self.places.get(column.name))} AS {_raw_name(column)}"
            for column in self.schema.columns
        ]
        raw += [f"{self._raw(place)} AS other_{place}" for place in self.others]
        self.database.connection.execute(
            f"CREATE OR REPLACE VIEW raw AS SELECT {', '.join(raw)}, {self._scan()}"
        )
        if "time" in self.places:
            kind = self._type(self.places["time"])
            self._time = self._time or time_reading(self.database, self.name, kind, self.reading.time_format)
            self.database.set(date_formats=self._time[1])
        read = "".join(
            f", {self._read(column)} AS {identifier(column.name)}" for column in self.schema.columns
        )
        for column in self.schema.columns:
            if column.type in ("id", "choice"):  # for queries that group rows before they clean them
                macro = f"{identifier('read_' + column.name)}({_raw_name(column)})"
                self.database.connection.execute(f"CREATE OR REPLACE MACRO {macro} AS {self._read(column)}")
        checks = "".join(
            f" WHEN {_unreadable(column)} THEN {place}" for place, column in enumerate(self.schema.columns)
        )
        self.database.connection.execute(
            "CREATE OR REPLACE MACRO read_rows(rows) AS TABLE "
            f"SELECT *, CASE WHEN fault IS NOT NULL THEN -1{checks} END AS problem "
            f"FROM (SELECT *{read} FROM query_table(rows)); "
            "CREATE OR REPLACE VIEW typed AS FROM read_rows('raw')"
        )

    def _scan(self) -> str:
        """The rest of the query that gives `row`, `fault`, `record` and c0, c1, …"""
        self.database.set(path=literal_path(self._staged or self.path))
        if self._staged:
            return f"row, fault, record FROM {PARQUET}"
        names = [f"c{place}" for place in range(len(self.types))]
        sound, alias = "NULL::VARCHAR AS fault, NULL::VARCHAR AS record", f"file({', '.join(names)})"
        if self.format == "parquet":
            return f"file_row_number + {self.first_row} AS row, {sound} FROM {PARQUET} {alias}"
        self.database.set(compression="uncompressed")
        if self.format == "json":
            self.database.set(columns=dict.fromkeys(self.header[: len(names)], "VARCHAR"))
            return f"NULL::BIGINT AS row, {sound} FROM {JSON} {alias}"
        layout = self._layout
        self.database.set(
            columns=dict.fromkeys(names, "VARCHAR"), skip=layout.skip, delimiter=layout.delimiter
        )
        return f"NULL::BIGINT AS row, {sound} FROM {CSV}"

    def _type(self, place: int) -> str:
        return self.types[place] if place < len(self.types) else "VARCHAR"

    def _raw(self, place: int | None) -> str:
        if place is None:
            return "NULL::VARCHAR"
        if place >= len(self.types):
            return f"nullif(getvariable('partitions')[{place - len(self.types) + 1}], '__HIVE_DEFAULT_PARTITION__')"
        if self.types[place] == "BLOB":
            return f"decode(c{place})"
        return f"nullif(c{place}, 'nan')" if self.types[place] in EXACT_FLOATS else f"c{place}"

    def _read(self, column: Column) -> str:
        raw, kind = _raw_name(column), self._type(self.places.get(column.name, len(self.types)))
        if column.type == "time" and self._time:
            return self._time[0]
        if column.type == "id":
            exact = (
                f"abs({raw}) < {EXACT_FLOATS[kind]} AND {raw} = floor({raw})" if kind in EXACT_FLOATS else ""
            )
            return f"CASE WHEN {exact} THEN {raw}::BIGINT::VARCHAR END" if exact else f"as_id({raw})"
        if column.type == "choice":
            cases = "".join(
                f" WHEN '{spelling}' THEN '{choice}'"
                for choice, others in column.choices.items()
                for spelling in [choice, *others]
            )
            return f"CASE coalesce(lower(as_text({raw})), '{next(iter(column.choices))}'){cases} END"
        if column.type in ("text", "any"):
            return f"as_text({raw})"
        number = self.as_number(raw, kind)
        bounds = {"week": (1, MAX_WEEKS), "integer": (-(2**53), 2**53)}.get(column.type)
        return f"as_whole({number}, {bounds[0]}, {bounds[1]})" if bounds else number

    def as_number(self, raw: str, kind: str = "VARCHAR") -> str:
        """SQL that reads a column as numbers. Only a file that commas do not divide has decimal commas."""
        if kind != "VARCHAR":
            return f"CASE WHEN isfinite(try_cast({raw} AS DOUBLE)) THEN try_cast({raw} AS DOUBLE) END"
        if self.format != "csv" or self._layout.delimiter == ",":
            return f"as_number({raw}, false)"
        sure = (
            "" if self._layout.delimiter == ";" else rf" AND NOT regexp_matches({raw}, '[1-9]\d*,\d{{3}}\b')"
        )
        return f"as_number({raw}, (SELECT coalesce(bool_or(contains({raw}, ','){sure}), false) FROM raw))"

    def _unreadable(self, error: Exception) -> InputError:
        return InputError(
            f"Cannot read {self.name}; it may be cut short or damaged. Copy it again. ({first_line(error)})"
        )


def _raw_name(column: Column) -> str:
    return identifier(f"raw_{column.name}")


def _unreadable(column: Column) -> str:
    name, raw = identifier(column.name), _raw_name(column)
    needed = column.type == "choice" or (column.required and not column.blank)
    if column.type in ("text", "any"):
        return f"strlen({raw}::VARCHAR) > {MAX_RECORD_BYTES}" + f" OR {name} IS NULL" * needed
    return f"{name} IS NULL" + f" AND NOT is_gap({raw})" * (not needed)
