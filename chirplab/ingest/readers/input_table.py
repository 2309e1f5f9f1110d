"""Files of one shape as two DuckDB views: `raw`, as they were written, and `typed`, as they are read.

`typed` has each column of the schema and its `raw_` form, the file's number `part`, `row`, and `problem`:
null in a good row, else the place of the first unreadable column, or −1 where the line has a `fault`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import duckdb

from chirplab.core.limits import MAX_NESTING
from chirplab.ingest.database import Database, identifier, literal_path
from chirplab.ingest.readers.conversions import as_read, as_written, is_unreadable, raw_name
from chirplab.ingest.readers.input_file import InputFile, Reading, unreadable
from chirplab.ingest.readers.json_lines import is_too_deep
from chirplab.ingest.readers.schema import Column, Schema
from chirplab.ingest.readers.staging import stage_lines
from chirplab.ingest.readers.times import UNAMBIGUOUS, time_reading

Outcome = TypeVar("Outcome")

PARQUET = "read_parquet(getvariable('paths'), hive_partitioning = false, utf8_validation = 'replace')"
CSV = """read_csv(getvariable('paths'), columns = getvariable('columns'), hive_partitioning = false,
    compression = getvariable('compression'), auto_detect = false, header = false, skip = getvariable('skip'),
    delim = getvariable('delimiter'), quote = '"', escape = '"', buffer_size = 4194304)"""
JSON = """read_json(getvariable('paths'), columns = getvariable('columns'), hive_partitioning = false,
    compression = getvariable('compression'), format = 'newline_delimited', records = true,
    case_insensitive_keys = true)"""


class InputTable:
    def __init__(
        self, database: Database, files: Sequence[InputFile], schema: Schema, reading: Reading
    ) -> None:
        self.database, self.files, self.schema, self.reading = database, files, schema, reading
        self.shape = shape = files[0].shape
        self.places = schema.match(shape.header)
        others = [
            place for place, name in enumerate(shape.header) if name and place not in self.places.values()
        ]
        self.others = others if schema.keeps_others else []
        self._staged: list[Path] = []
        self._time: tuple[str, list[str]] | None = None
        irregular = shape.layout is not None and (shape.layout.spaced or shape.layout.uneven)
        if irregular or reading.encoding != "utf-8" or not shape.compression:
            self.number_lines()
        elif shape.format == "json" and self.query(self._has_deep_line):
            self.number_lines()  # which names the line and stops

    @property
    def name(self) -> str:
        return self.files[0].name + f" (or one of {len(self.files) - 1:,} like it)" * (len(self.files) > 1)

    def query(self, action: Callable[[], Outcome]) -> Outcome:
        """Run `action` with the views on these files; again, line by line, if DuckDB cannot read them."""
        try:
            self._make_views()
            return action()
        except (duckdb.Error, UnicodeDecodeError) as error:
            named = [file.name for file in self.files if str(file.path) in str(error)]
            if isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException) and not named:
                raise  # the fault is in the study's disk
            if self.number_lines():
                return self.query(action)
            raise unreadable(named[0] if named else self.name, error) from error

    def number_lines(self) -> bool:
        """Read text files line by line, so that each row has its line's number. False if it has already."""
        if self.shape.format == "parquet" or self._staged:
            return False
        used = [place for place in [*self.places.values(), *self.others] if place < len(self.shape.types)]
        self._staged = [
            stage_lines(self.database.scratch, file.lines(used, self.reading.encoding), used)
            for file in self.files
        ]
        return True

    def _has_deep_line(self) -> bool:
        """DuckDB itself sets no limit on nesting."""
        if self._staged:
            return False
        self.database.set(deepest=MAX_NESTING)
        with self.database.run("bracketed_lines").to_arrow_reader(1000) as batches:
            return any(is_too_deep(line) for batch in batches for line in batch["line"].to_pylist())

    def _make_views(self) -> None:
        database, columns = self.database, self.schema.columns
        database.set(partitions=[*self.shape.partitions, ""])
        raw = [
            f"{as_written(self.shape, self.places.get(column.name))} AS {raw_name(column)}"
            for column in columns
        ]
        raw += [f"{as_written(self.shape, place)} AS other_{place}" for place in self.others]
        part = "file_index::INTEGER" if len(self.files) > 1 else "0"  # a constant costs nothing to group by
        raw += [f"{part} AS part", self._scan()]
        database.connection.execute(f"CREATE OR REPLACE VIEW raw AS SELECT {', '.join(raw)}")
        if "time" in self.places and not self._time:
            kind = self.shape.type_at(self.places["time"])
            self._time = time_reading(database, self.name, kind, self.reading.time_format)
        database.set(date_formats=self._time[1] if self._time else UNAMBIGUOUS)
        # Queries that group rows before they clean them call read_agent and the like themselves.
        macros = [
            f"CREATE OR REPLACE MACRO read_{column.name}({raw_name(column)}) AS {self._read(column)};"
            for column in columns
            if column.type in ("id", "choice")
        ]
        read = "".join(f", {self._read(column)} AS {identifier(column.name)}" for column in columns)
        checks = "".join(
            f" WHEN {is_unreadable(column)} THEN {place}" for place, column in enumerate(columns)
        )
        database.connection.execute(
            f"""{"".join(macros)}
            CREATE OR REPLACE MACRO read_rows(rows) AS TABLE
                SELECT *, CASE WHEN fault IS NOT NULL THEN -1{checks} END AS problem
                FROM (SELECT *{read} FROM query_table(rows));
            CREATE OR REPLACE VIEW typed AS FROM read_rows('raw')"""
        )

    def _read(self, column: Column) -> str:
        if column.type == "time" and self._time:
            return self._time[0]
        return as_read(column, self.shape, self.places.get(column.name))

    def _scan(self) -> str:
        """The end of a query that gives `row`, `fault` and `record`, from a scan with columns c0, c1, …"""
        shape, bind = self.shape, self.database.set
        bind(paths=[literal_path(path) for path in self._staged or [file.path for file in self.files]])
        if self._staged:
            return f"row, fault, record FROM {PARQUET}"
        names = [f"c{place}" for place in range(len(shape.types))]
        sound, renamed = "NULL::VARCHAR AS fault, NULL::VARCHAR AS record", f"file({', '.join(names)})"
        if shape.format == "parquet":
            return f"file_row_number + {self.files[0].first_row} AS row, {sound} FROM {PARQUET} {renamed}"
        bind(compression=shape.compression)
        if shape.layout:
            bind(
                columns=dict.fromkeys(names, "VARCHAR"),
                skip=shape.layout.skip,
                delimiter=shape.layout.delimiter,
            )
            return f"NULL::BIGINT AS row, {sound} FROM {CSV}"
        bind(columns=dict.fromkeys(shape.header[: len(names)], "JSON"))
        return f"NULL::BIGINT AS row, {sound} FROM {JSON} {renamed}"
