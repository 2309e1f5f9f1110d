"""Copying checked rows into the study, so that later loads do not need the earlier logs.

A post log is scanned twice: once to check and count every row, and once for the text that is wanted.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import atomic_write
from chirplab.core.progress import track
from chirplab.store.bad_rows import REJECTS, check_rows
from chirplab.store.database import Database, literal_path
from chirplab.store.filters import Filters
from chirplab.store.folder import StudyFolder
from chirplab.store.input_table import InputTable
from chirplab.store.manifest import Source
from chirplab.store.offers import OpenOffer
from chirplab.store.parquet import write_frame
from chirplab.store.reader import collect

BAD_ROWS = "bad rows, listed in rejects.csv"
ADVICE = " --skip-bad-rows leaves such rows out and lists them."


@dataclass
class Tally:
    """The good rows of one table, by the reason they are set aside (None for the wanted), and its bad rows."""

    rows: dict[str | None, int] = field(default_factory=dict)
    first: int | None = None
    last: int | None = None
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame)
    copying: dict[str, object] = field(default_factory=dict)  # parameters of the step that copies it


def copy_settings(table: str, filters: Filters, time_zone: str) -> dict[str, object]:
    """The study's settings that shape the copy of a table. If they change, the log is read again."""
    zone: dict[str, object] = {"time_zone": time_zone}
    wanted = {"kinds": filters.kinds, "languages": filters.languages, "min_posts": filters.min_posts}
    return {"posts": zone | wanted, "follows": zone}.get(table, {})


def copy_tables(
    folder: StudyFolder, database: Database, opened: Sequence[OpenOffer], filters: Filters, time_zone: str
) -> list[Source]:
    database.set(kinds=filters.kinds, min_posts=filters.min_posts)
    database.run("start_census")
    logs = [item.table for item in opened if item.table.schema.name in ("posts", "follows")]
    sources = []
    with track("Reading the logs", len(logs) + len(opened)) as advance:
        tallies = {}
        for table in logs:
            tallies[table] = _take_census(table, filters)
            advance()
        database.run("find_active")
        for item in opened:
            table = item.table
            file, tally = (
                _copy_log(folder, table, tallies[table]) if table in tallies else _copy_whole(folder, table)
            )
            sources.append(
                _source(folder, item, file, tally, copy_settings(table.schema.name, filters, time_zone))
            )
            advance()
    if not (filters.min_posts and any(source.table == "posts" for source in sources)):
        return sources
    active = {"active": write_frame(folder, "active", database.connection.table("active").pl())}
    return [
        replace(source, further_files=source.further_files | active) if source.table == "posts" else source
        for source in sources
    ]


def _take_census(table: InputTable, filters: Filters) -> Tally:
    database, name = table.database, table.schema.name
    if name == "posts" and filters.languages and "language" not in table.places:
        raise InputError(
            f"{table.name} has no column 'language' to filter by. Map yours with --columns language=NAME."
        )
    tally = Tally()
    count = partial(database.frame, f"census_{name}")
    database.set(has_rejects=False)
    counts = table.query(count)
    if counts["any_bad"].any():
        tally.rejects = check_rows(table, ADVICE)
        database.set(has_rejects=True)
        counts = table.query(count)
    if name == "posts":
        database.run("add_to_census")
        wanted = counts.filter(pl.col("set_aside").is_null())
        tally.copying = {"has_rejects": tally.rejects.height > 0} | {
            spellings: next(iter(wanted[spellings].to_list()), [])
            for spellings in ("kind_spellings", "language_spellings")
        }
    tally.rows = dict(counts.select("set_aside", "rows").iter_rows())
    tally.first, tally.last = counts.select(pl.col("first").min(), pl.col("last").max()).row(0)
    return tally


def _copy_log(folder: StudyFolder, table: InputTable, tally: Tally) -> tuple[str, Tally]:
    database, path = table.database, folder.new_file(table.schema.name)
    with atomic_write(path) as scratch:
        table.query(partial(database.run, f"copy_{table.schema.name}", path=str(scratch), **tally.copying))
    if database.row("count_copied", path=literal_path(path))[0] != tally.rows.get(None, 0):
        table.reading = replace(table.reading, skip_bad_rows=False)
        check_rows(table)  # the census reads no text, so it misses a text past the limit
        raise InputError(f"{table.name} changed while it was being read. Load it again when it is complete.")
    return path.name, tally


def _copy_whole(folder: StudyFolder, table: InputTable) -> tuple[str, Tally]:
    rows, rejects = collect(table, ADVICE)
    tally = Tally({None: rows.height}, rejects=rejects)
    if table.schema.name == "scores":
        tally.first, tally.last = rows.select(first=pl.col("week").min(), last=pl.col("week").max()).row(0)
    return write_frame(folder, table.schema.name, rows), tally


def _source(
    folder: StudyFolder, item: OpenOffer, file: str, tally: Tally, settings: dict[str, object]
) -> Source:
    set_aside = {reason: count for reason, count in tally.rows.items() if reason}
    dropped = Counter(item.dropped) + Counter(set_aside) + Counter({BAD_ROWS: tally.rejects.height})
    return Source(
        table=item.table.schema.name,
        name=item.offer.name,
        stamp=item.offer.stamp,
        reading={"file": item.offer.reading, "study": settings},
        file=file,
        rows_in=tally.rows.get(None, 0) + dropped.total(),
        dropped=dict(dropped),
        load=item.offer.load,
        first=tally.first,
        last=tally.last,
        further_files={"rejects": write_frame(folder, "rejects", tally.rejects)}
        if tally.rejects.height
        else {},
    )
