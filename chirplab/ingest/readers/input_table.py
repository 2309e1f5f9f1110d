"""Files of one shape as two DuckDB views: `raw`, as they were written, and `typed`, as they are read.

`typed` has each column of the schema and its `raw_` form, the file's number `part`, `row`, and `problem`:
null in a good row, else the place of the first unreadable column, or −1 where the line has a `fault`.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import duckdb

from chirplab.core.limits import MAX_NESTING
from chirplab.ingest.database import Database, identifier
from chirplab.ingest.readers.conversions import as_read, is_unreadable, raw_name
from chirplab.ingest.readers.input_file import InputFile, Reading, unreadable
from chirplab.ingest.readers.json_lines import is_too_deep
from chirplab.ingest.readers.lookalikes import refuse_lookalikes, suspects
from chirplab.ingest.readers.scan import raw_rows
from chirplab.ingest.readers.schema import Column, Schema
from chirplab.ingest.readers.staging import stage_lines
from chirplab.ingest.readers.times import time_readings

Outcome = TypeVar("Outcome")

SAMPLED_ROWS = 1000
NO_ONE_LISTED = "an empty list of followees"


class InputTable:
    def __init__(
        self, database: Database, files: Sequence[InputFile], schema: Schema, reading: Reading
    ) -> None:
        self.database, self.files, self.reading = database, files, reading
        self.shape = shape = files[0].shape
        self.schema = schema = schema.for_header(shape.seen)
        self.places = schema.match(shape.header)
        others = [
            place for place, name in enumerate(shape.header) if name and place not in self.places.values()
        ]
        self.others = others if schema.keeps_others else []
        self._suspects = [place for place, _ in suspects(schema, shape.seen)]
        self._staged: list[Path] = []
        self._times: tuple[dict[str, str], list[str]] | None = None
        self._lists: list[Column] | None = None
        irregular = shape.layout is not None and (shape.layout.spaced or shape.layout.uneven)
        if irregular or reading.encoding != "utf-8" or not shape.compression:
            self.number_lines()
        elif not shape.layout and self.query(self._has_deep_line):
            self.number_lines()  # which names the line and stops
        if self._suspects:
            self.query(lambda: refuse_lookalikes(database, self.name, schema, shape.seen))

    @property
    def name(self) -> str:
        return self.files[0].name + f" (or one of {len(self.files) - 1:,} like it)" * (len(self.files) > 1)

    @property
    def is_empty(self) -> bool:
        """True of a file without even a header."""
        return self.shape.format == "empty"

    def has(self, column: str) -> bool:
        return column in self.places and not self.shape.fields[self.places[column]].assumed

    def left_out(self, part: int) -> dict[str, int]:
        """A file's rows that are in neither view, by reason."""
        return {NO_ONE_LISTED: count} if (count := self._empty_lists.get(part)) else {}

    @cached_property
    def _empty_lists(self) -> dict[int, int]:
        def count() -> dict[int, int]:
            query = "SELECT part, count(*) FROM listing WHERE items = [] GROUP BY part"
            return dict(self.database.connection.execute(query).fetchall()) if self._lists else {}

        return {} if self._lists == [] else self.query(count)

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
        places = [*self.places.values(), *self.others, *self._suspects]
        used = sorted({column for place in places if (column := self.shape.fields[place].column) is not None})
        self._staged = [stage_lines(self.database.scratch, file.lines(used), used) for file in self.files]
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
        self._make_raw()
        database.set(time_format=self.reading.time_format)
        if self._times is None:
            types = {
                column.name: self.shape.type_at(self.places[column.name])
                for column in columns
                if column.type == "time" and column.name in self.places
            }
            self._times = time_readings(database, self.name, types, self.reading.time_format)
        database.set(date_formats=self._times[1])
        # Queries that group rows before they clean them call read_agent and the like themselves.
        macros = [
            f"CREATE OR REPLACE MACRO read_{column.name}({raw_name(column)}) AS {self._read(column)};"
            for column in columns
            if column.type in ("id", "choice")
        ]
        read = "".join(f", {self._read(column)} AS {identifier(column.name)}" for column in columns)
        checks = "".join(
            f" WHEN {is_unreadable(column, self.has(column.name))} THEN {place}"
            for place, column in enumerate(columns)
            if column.name in self.places
        )
        database.connection.execute(
            f"""{"".join(macros)}
            CREATE OR REPLACE MACRO read_rows(rows) AS TABLE
                SELECT *, CASE WHEN fault IS NOT NULL THEN -1{checks} END AS problem
                FROM (SELECT *{read} FROM query_table(rows));
            CREATE OR REPLACE VIEW typed AS FROM read_rows('raw')"""
        )

    def _read(self, column: Column) -> str:
        if self._times and column.name in self._times[0]:
            return self._times[0][column.name]
        return as_read(column, self.shape, self.places.get(column.name))

    def _make_raw(self) -> None:
        columns, execute = self.schema.columns, self.database.connection.execute
        fields = {raw_name(column): self.places.get(column.name) for column in columns}
        fields |= {f"other_{place}": place for place in [*self.others, *self._suspects]}
        texts = {column.name: self.places.get(column.name) for column in columns if column.type == "text"}
        rows = raw_rows(self.database, self.files, self._staged, fields, texts)
        execute(f"CREATE OR REPLACE VIEW raw AS {rows}")
        if self._lists is None:
            self._lists = [column for column in columns if column.lists and self._holds_lists(column)]
        for raw in map(raw_name, self._lists):
            execute(
                f"""CREATE OR REPLACE VIEW listing AS
                    SELECT *, CASE WHEN fault IS NULL THEN items_of({raw}) ELSE [NULL] END AS items
                    FROM ({rows});
                CREATE OR REPLACE VIEW raw AS
                    SELECT * EXCLUDE (items) REPLACE (unnest(items) AS {raw}) FROM listing"""
            )

    def _holds_lists(self, column: Column) -> bool:
        raw = f"{raw_name(column)}::VARCHAR"
        first = f"SELECT {raw} AS value FROM raw WHERE {raw} IS NOT NULL LIMIT {SAMPLED_ROWS}"
        return bool(self.database.connection.execute(f"FROM ({first}) WHERE is_list(value)").fetchall())
