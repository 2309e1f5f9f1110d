"""Scratch Parquet files for what DuckDB does not read directly: frames, and text read line by line."""

import uuid
from collections.abc import Iterator, Sequence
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
from chirplab.ingest.readers.lookalikes import suspects
from chirplab.ingest.readers.schema import Schema, name_key

ROWS_PER_BATCH = 20_000


def scratch_file(scratch: Path) -> Path:
    return scratch / f"{uuid.uuid4().hex}.parquet"


def stage_lines(scratch: Path, lines: Iterator[Line], used: Sequence[int]) -> Path:
    """Write `row`, `fault`, `record` (a faulty line's text), and c0, c1, … for the `used` places."""
    path = scratch_file(scratch)
    texts = ["fault", "record", *(f"c{place}" for place in used)]
    schema = pa.schema([("row", pa.int64()), *((name, pa.large_string()) for name in texts)])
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
    # A dotted path begins at one of these columns, and is checked when the file is opened.
    outer = {name_key(theirs.partition(".")[0]) for theirs in schema.mapping.values() if "." in theirs}
    nested = [place for place, column in enumerate(header) if name_key(column) in outer]
    if not nested:
        schema.check_header(name, header)
    wanted = [*schema.match(header).values(), *nested, *(place for place, _ in suspects(schema, header))]
    used = range(len(names)) if schema.keeps_others else wanted
    columns = {header[place]: _storable(table[names[place]]) for place in sorted(set(used))}
    frame = as_frame(columns, name, list(columns))
    if mixed := [column for column, kind in frame.schema.items() if kind == pl.Object]:
        raise InputError(f"{name}: column {mixed[0]!r} holds Python objects. Convert it to text.")
    path = scratch_file(scratch)
    frame.write_parquet(path, compression="lz4")
    return path


def _storable(values: Any) -> Any:
    """Python's own objects: UUIDs become text, and half an emoji, which Arrow refuses, is mended."""
    if not (isinstance(values, list) or str(getattr(values, "dtype", "")).lower() == "object"):
        return values
    items = [None if isinstance(item, float) and item != item else item for item in values]
    if all(isinstance(item, str | uuid.UUID | None) for item in items):
        return text_array([None if item is None else str(item) for item in items])
    return items if any(isinstance(item, dict | list) for item in items) else values
