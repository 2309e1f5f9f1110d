"""What a load is offered, and how each offer is opened: files, frames and platform dumps."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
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
class Offer:
    """`reading` is plain JSON: all that decides how the rows are read, apart from the filters."""

    table: str
    name: str
    stamp: str
    reading: dict[str, Any]
    path: Path
    load: int = 0  # later loads win where rows conflict


@dataclass(frozen=True)
class Batch:
    """Offers that are read in one scan. `dropped` and `rejects` are what an importer left out."""

    offers: list[Offer]
    table: InputTable
    dropped: dict[str, int] = field(default_factory=dict)
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame)


def column_maps(columns: Mapping[str, str] | Sequence[str] | str) -> dict[str, dict[str, str]]:
    """For each table, the user's names, from pairs such as agent=user or posts.time=created_at."""
    if not isinstance(columns, Mapping):
        pairs = [
            pair for text in ([columns] if isinstance(columns, str) else columns) for pair in text.split(",")
        ]
        if wrong := [pair for pair in pairs if "=" not in pair]:
            raise InputError(f"--columns takes pairs such as agent=user_id, not {wrong[0]!r}.")
        columns = {ours.strip(): theirs for ours, _, theirs in (pair.partition("=") for pair in pairs)}
    names = {table: [column.name for column in Schema.named(table).columns] for table in TABLES}
    known = [*dict.fromkeys(name for table in TABLES for name in names[table])]
    for ours in columns:
        table, _, name = ours.rpartition(".")
        check_choice("column", name, names[check_choice("table", table, TABLES)] if table else known)
    return {
        table: {
            name: theirs
            for name in names[table]
            if (theirs := columns.get(f"{table}.{name}", columns.get(name)))
        }
        for table in TABLES
    }


def table_offers(scratch: Path, table: str, given: Any, reading: dict[str, Any]) -> Iterator[Offer]:
    """One offer for each file or frame in `given`, which may be a list of them."""
    for item in given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, str | os.PathLike):
            yield from (Offer(table, str(path), stamp(path), reading, path) for path in find_files(item))
            continue
        path = stage_frame(scratch, item, Schema.named(table, reading["columns"]))
        with path.open("rb") as staged:
            digest = hashlib.file_digest(staged, "sha256").hexdigest()[:24]
        yield Offer(table, FRAME + digest, digest, reading, path)


def dump_offer(platform: str | None, dump: Any) -> Offer:
    from chirplab.ingest.platforms.importers import IMPORTERS

    if not (platform and dump):
        raise InputError(f"Give --dump together with --platform, which is one of: {', '.join(IMPORTERS)}.")
    reading = {"platform": check_choice("platform", platform.lower(), IMPORTERS)}
    path = Path(dump).expanduser().resolve()
    if not path.exists():
        raise InputError(f"There is no file or folder {dump}. Check the path.")
    return Offer(DUMP, str(path), stamp(path), reading, path)


def open_offers(database: Database, offers: Sequence[Offer], skips: Callable[[Offer], bool]) -> list[Batch]:
    """Check each header. Logs of one shape go together, since a folder may hold thousands."""
    batches: list[Batch] = []
    alike: dict[tuple[Reading, str, str, object], list[tuple[Offer, InputFile]]] = defaultdict(list)
    for offer in offers:
        if offer.table == DUMP:
            batches += _open_dump(database, offer, Reading(skip_bad_rows=skips(offer)))
            continue
        schema = Schema.named(offer.table, offer.reading["columns"])
        reading = Reading(
            encoding=offer.reading["encoding"],
            time_format=offer.reading["time_format"],
            skip_bad_rows=skips(offer),
        )
        is_frame = offer.name.startswith(FRAME)
        file = (open_frame if is_frame else open_file)(database, offer.path, schema, reading)
        alone = is_frame or offer.table in ("agents", "scores")
        alike[reading, offer.table, repr(offer.reading), offer.name if alone else file.shape].append(
            (offer, file)
        )
    for (reading, table, *_), members in alike.items():
        together, files = zip(*members, strict=True)
        schema = Schema.named(table, together[0].reading["columns"])
        batches.append(Batch(list(together), InputTable(database, files, schema, reading)))
    return batches


def _open_dump(database: Database, offer: Offer, reading: Reading) -> list[Batch]:
    from chirplab.ingest.platforms.importers import IMPORTERS

    dropped = Dropped(reading.skip_bad_rows)
    paths: dict[str, Path] = {}
    with ExitStack() as files, track(f"Reading {offer.path.name}") as advance:
        writers = {}
        for table, batch in IMPORTERS[offer.reading["platform"]](offer.path, dropped):
            if table not in writers:
                paths[table] = scratch_file(database.scratch)
                writers[table] = files.enter_context(pq.ParquetWriter(paths[table], batch.schema))
            writers[table].write_batch(batch)
            advance(batch.num_rows)
    if not paths.keys() & {"posts", "follows"}:
        raise InputError(f"{offer.name} holds no usable posts or ties. Check the path and --platform.")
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
            file = open_file(database, paths[table], schema, reading, f"{offer.name} (its {table})")
            opened.append(Batch([offer], InputTable(database, [file], schema, reading), reasons, rejects))
    return opened
