"""The sources of a load, and how each is opened: files, frames and platform dumps."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from chirplab.core.errors import InputError, check_choice
from chirplab.core.progress import track
from chirplab.ingest.database import Database
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.readers.bad_rows import REJECTS
from chirplab.ingest.readers.input_file import InputFile, Reading, open_file
from chirplab.ingest.readers.input_table import InputTable
from chirplab.ingest.readers.paths import find_files, stamp
from chirplab.ingest.readers.reader import open_frame
from chirplab.ingest.readers.schema import Schema
from chirplab.ingest.readers.staging import scratch_file, stage_frame

TABLES = ("posts", "follows", "agents", "scores")
DUMP = "dump"
FRAME = "frame:"


@dataclass(frozen=True)
class InputSource:
    """`reading` is plain JSON: all that decides how the rows are read, apart from the filters."""

    table: str
    name: str
    stamp: str
    reading: dict[str, Any]
    path: Path
    load: int = 0  # later loads win where rows conflict


@dataclass(frozen=True)
class Scan:
    """Offers that are read in one scan. `dropped` and `rejects` are what an importer left out."""

    sources: list[InputSource]
    table: InputTable
    dropped: dict[str, int] = field(default_factory=dict)
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame)


def table_sources(scratch: Path, table: str, given: Any, reading: dict[str, Any]) -> Iterator[InputSource]:
    """One source for each file or frame in `given`, which may be a list of them."""
    for item in given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, str | os.PathLike):
            yield from (
                InputSource(table, str(path), stamp(path), reading, path) for path in find_files(item)
            )
            continue
        path = stage_frame(scratch, item, Schema.named(table, reading["columns"]))
        with path.open("rb") as staged:
            digest = hashlib.file_digest(staged, "sha256").hexdigest()[:24]
        yield InputSource(table, FRAME + digest, digest, reading, path)


def dump_source(platform: str | None, dump: Any) -> InputSource:
    from chirplab.ingest.platforms.importers import IMPORTERS

    if not (platform and dump):
        raise InputError(f"Give --dump together with --platform, which is one of: {', '.join(IMPORTERS)}.")
    reading = {"platform": check_choice("platform", platform.lower(), IMPORTERS)}
    path = Path(dump).expanduser().resolve()
    if not path.exists():
        raise InputError(f"There is no file or folder {dump}. Check the path.")
    return InputSource(DUMP, str(path), stamp(path), reading, path)


def open_sources(
    database: Database, sources: Sequence[InputSource], skips: Callable[[InputSource], bool]
) -> list[Scan]:
    """Check each header. Logs of one shape go together, since a folder may hold thousands."""
    scans: list[Scan] = []
    alike: dict[tuple[Reading, str, str, object], list[tuple[InputSource, InputFile]]] = defaultdict(list)
    for source in sources:
        if source.table == DUMP:
            scans += _open_dump(database, source, Reading(skip_bad_rows=skips(source)))
            continue
        schema = Schema.named(source.table, source.reading["columns"])
        reading = Reading(
            encoding=source.reading["encoding"],
            time_format=source.reading["time_format"],
            skip_bad_rows=skips(source),
        )
        is_frame = source.name.startswith(FRAME)
        file = (open_frame if is_frame else open_file)(database, source.path, schema, reading)
        alone = is_frame or source.table in ("agents", "scores")
        alike[reading, source.table, repr(source.reading), source.name if alone else file.shape].append(
            (source, file)
        )
    for (reading, table, *_), members in alike.items():
        together, files = zip(*members, strict=True)
        schema = Schema.named(table, together[0].reading["columns"])
        scans.append(Scan(list(together), InputTable(database, files, schema, reading)))
    return scans


def _open_dump(database: Database, source: InputSource, reading: Reading) -> list[Scan]:
    from chirplab.ingest.platforms.importers import IMPORTERS

    dropped = Dropped(reading.skip_bad_rows)
    paths: dict[str, Path] = {}
    with ExitStack() as files, track(f"Reading {source.path.name}") as advance:
        writers = {}
        for table, batch in IMPORTERS[source.reading["platform"]](source.path, dropped):
            if table not in writers:
                paths[table] = scratch_file(database.scratch)
                writers[table] = files.enter_context(pq.ParquetWriter(paths[table], batch.schema))
            writers[table].write_batch(batch)
            advance(batch.num_rows)
    if not paths.keys() & {"posts", "follows"}:
        raise InputError(f"{source.name} holds no usable posts or ties. Check the path and --platform.")
    opened = []
    for table in TABLES:
        schema, prefix = Schema.named(table), f"{table}: "
        reasons = {
            key.removeprefix(prefix): count for key, count in dropped.items() if key.startswith(prefix)
        }
        rejects = pl.DataFrame(dropped.rejects[table], REJECTS, orient="row")
        if (reasons or rejects.height) and table not in paths:
            paths[table] = scratch_file(database.scratch)
            pq.write_table(
                pa.schema((column.name, pa.string()) for column in schema.columns).empty_table(), paths[table]
            )
        if table in paths:
            file = open_file(database, paths[table], schema, reading, f"{source.name} (its {table})")
            opened.append(Scan([source], InputTable(database, [file], schema, reading), reasons, rejects))
    return opened
