"""Scratch Parquet files for what DuckDB does not read directly: frames, and text read line by line."""

import uuid
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from chirplab.core.errors import InputError
from chirplab.core.tables import Table, as_frame, column_names
from chirplab.ingest.platforms.batches import text_array
from chirplab.ingest.readers.lines import Line
from chirplab.ingest.readers.schema import Schema

ROWS_PER_BATCH = 20_000


def scratch_file(scratch: Path) -> Path:
    return scratch / f"{uuid.uuid4().hex}.parquet"


def stage_lines(scratch: Path, lines: Iterator[Line], used: Iterable[int]) -> Path:
    """Write `row`, `fault`, `record` (a faulty line's text), and c0, c1, … for the `used` places."""
    path, used = scratch_file(scratch), sorted(set(used))
    texts = ["fault", "record", *(f"c{place}" for place in used)]
    schema = pa.schema([("row", pa.int64()), *((name, pa.string()) for name in texts)])
    with pq.ParquetWriter(path, schema) as writer:
        while batch := list(islice(lines, ROWS_PER_BATCH)):
            rows, faults, records, values = zip(*batch, strict=True)
            columns = [faults, records, *([line.get(place) for line in values] for place in used)]
            writer.write_batch(pa.record_batch([rows, *map(text_array, columns)], schema=schema))
    return path


def stage_frame(scratch: Path, table: Table, schema: Schema) -> Path:
    """Write the columns of a polars, pandas or Arrow table that `schema` has a use for."""
    name = f"The {schema.name} table"
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    names = column_names(table, name)
    header = [str(column) for column in names]
    schema.check_header(name, header)
    used = range(len(names)) if schema.keeps_others else schema.match(header).values()
    columns = {header[place]: _with_whole_characters(table[names[place]]) for place in sorted(set(used))}
    frame = as_frame(columns, name, list(columns))
    if mixed := [column for column, kind in frame.schema.items() if kind == pl.Object]:
        raise InputError(f"{name}: column {mixed[0]!r} holds Python objects. Convert it to text.")
    path = scratch_file(scratch)
    frame.write_parquet(path, compression="lz4")
    return path


def _with_whole_characters(values: Any) -> Any:
    """Python strings can hold half an emoji, which Arrow refuses."""
    if isinstance(values, list) or str(getattr(values, "dtype", "")) == "object":
        items = [None if isinstance(item, float) and item != item else item for item in values]
        if all(item is None or isinstance(item, str) for item in items):
            return text_array(tuple(items))
    return values
