"""The sources of a load, and how each is opened: files, frames and platform dumps."""

import codecs
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from chirplab.core.compression import unpacked
from chirplab.core.errors import InputError, check_choice
from chirplab.core.files import located, relative_path
from chirplab.core.progress import track
from chirplab.core.tables import Table
from chirplab.ingest.database import Database
from chirplab.ingest.inputs import DUMP, FRAME, TABLES, Input
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.readers.bad_rows import REJECTS
from chirplab.ingest.readers.input_file import InputFile, Reading, open_file
from chirplab.ingest.readers.input_table import InputTable
from chirplab.ingest.readers.paths import find_files, partitions, root_of, stamp
from chirplab.ingest.readers.reader import check_encoding, open_frame
from chirplab.ingest.readers.schema import Schema
from chirplab.ingest.readers.staging import scratch_file, stage_frame

CHUNK_BYTES = 2**22


@dataclass(frozen=True)
class InputSource:
    """One file, frame or dump of an `input`. `name` is its path from the study's folder."""

    input: Input
    name: str
    stamp: str
    path: Path
    within: Path | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return *self.input.key[:2], self.name

    @property
    def reading(self) -> dict[str, Any]:
        supplied = partitions(self.path, self.within) if self.within else {}
        return self.input.reading | ({"folders": supplied} if supplied else {})


@dataclass(frozen=True)
class Scan:
    """Sources that are read in one pass. `dropped`, `rejects` and `notes` tell what an importer left out."""

    sources: list[InputSource]
    table: InputTable
    dropped: dict[str, int] = field(default_factory=dict)
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame)
    notes: Sequence[str] = ()


def find_sources(one: Input, study: Path) -> list[InputSource]:
    """The input's files as they are now. It is an error if there are none."""
    path = located(one.path, study)
    if one.table == DUMP:
        check_choice("platform", one.platform or "", _importers())
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        return [InputSource(one, one.path, stamp(path), path)]
    return [
        InputSource(one, relative_path(file, study), stamp(file), file, root_of(path))
        for file in find_files(path)
    ]


def staged_frame(scratch: Path, table: Table, schema: Schema) -> tuple[str, Path]:
    """A frame's name, which its content decides, and a file that holds it for this load."""
    path = stage_frame(scratch, table, schema)
    with path.open("rb") as staged:
        return FRAME + hashlib.file_digest(staged, "sha256").hexdigest()[:24], path


def open_sources(database: Database, sources: Sequence[InputSource]) -> list[Scan]:
    """Check each header. Logs of one shape go together, since a folder may hold thousands."""
    scans: list[Scan] = []
    alike: dict[tuple[Reading, str, object], list[tuple[InputSource, InputFile]]] = defaultdict(list)
    for source in sources:
        one = source.input
        if one.table == DUMP:
            scans += _open_dump(database, source, Reading(skip_bad_rows=one.skip_bad_rows))
            continue
        schema = Schema.named(one.table, one.columns)
        reading = Reading(
            encoding=_encoding(source), time_format=one.time_format, skip_bad_rows=one.skip_bad_rows
        )
        if one.is_frame:
            file = open_frame(database, source.path, schema, reading)
        else:
            file = open_file(database, source.path, schema, reading, within=source.within)
        alone = one.is_frame or one.table in ("agents", "scores")
        alike[reading, repr((one.table, one.reading)), source.name if alone else file.shape].append(
            (source, file)
        )
    for (reading, *_), members in alike.items():
        together, files = zip(*members, strict=True)
        schema = Schema.named(together[0].input.table, together[0].input.columns)
        scans.append(Scan(list(together), InputTable(database, files, schema, reading)))
    return scans


def _encoding(source: InputSource) -> str:
    """--encoding is for the files that are not UTF-8. It would garble one that is, without any error."""
    encoding = check_encoding(source.input.encoding)
    if encoding == "utf-8":
        return encoding
    with unpacked(source.path) as file:
        texts = codecs.iterdecode(iter(partial(file.read, CHUNK_BYTES), b""), "utf-8")
        try:  # UTF-16 and ISO 2022 can pass for UTF-8, but for their NULs and escapes
            return encoding if any("\0" in text or "\x1b" in text for text in texts) else "utf-8"
        except UnicodeDecodeError:
            return encoding


def _importers() -> dict[str, Any]:
    from chirplab.ingest.platforms.importers import IMPORTERS

    return IMPORTERS


def _open_dump(database: Database, source: InputSource, reading: Reading) -> list[Scan]:
    options = source.input.reading
    read = partial(_importers()[options.pop("platform")], **options)
    dropped = Dropped(reading.skip_bad_rows)
    paths: dict[str, Path] = {}
    with ExitStack() as files, track(f"Reading {source.path.name}") as advance:
        writers = {}
        for table, batch in read(source.path, dropped):
            if table not in writers:
                paths[table] = scratch_file(database.scratch)
                writers[table] = files.enter_context(pq.ParquetWriter(paths[table], batch.schema))
            writers[table].write_batch(batch)
            advance(batch.num_rows)
    if not paths.keys() & {"posts", "follows"}:
        raise InputError(f"{source.path} holds no usable posts or ties. Check the path and --platform.")
    opened: list[Scan] = []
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
            file = open_file(database, paths[table], schema, reading, f"{source.path} (its {table})")
            opened.append(
                Scan(
                    [source],
                    InputTable(database, [file], schema, reading),
                    reasons,
                    rejects,
                    () if opened else dropped.notes,
                )
            )
    return opened
