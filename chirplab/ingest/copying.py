"""Copying checked rows into the study, so that later loads do not need the earlier logs.

A post log is scanned twice: once to check and count every row, and once for the rows that are wanted.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import atomic_write
from chirplab.core.progress import track
from chirplab.ingest.database import Database, literal_path
from chirplab.ingest.filters import Filters
from chirplab.ingest.readers.bad_rows import REJECTS, check_rows
from chirplab.ingest.readers.input_table import InputTable
from chirplab.ingest.readers.reader import collect
from chirplab.ingest.settings import LoadSettings
from chirplab.ingest.sources import Scan
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Copy
from chirplab.store.parquet import write_frame

BAD_ROWS = "bad rows, listed in rejects.csv"
ADVICE = " --skip-bad-rows leaves such rows out and lists them."
SLOTS_PER_POST, MAX_SLOTS = 4, 2**14  # for sql/census_posts.sql


@dataclass(frozen=True)
class Census:
    """`counts` has the good `rows` of each `part`, with their `first` and `last` time, for each reason
    that they are `set_aside` (null for the wanted)."""

    counts: pl.DataFrame
    rejects: pl.DataFrame


def copy_tables(
    folder: StudyFolder, database: Database, scans: Sequence[Scan], settings: LoadSettings
) -> list[Copy]:
    """Copy each scan to one file, and describe each of its sources. `database` has the table `active`."""
    filters = settings.filters
    database.set(
        kinds=filters.kinds, languages=database.language_tags(filters.languages), min_posts=filters.min_posts
    )
    database.run("start_census")
    logs = [scan.table for scan in scans if scan.table.schema.name == "posts"]
    copies: list[Copy] = []
    with track("Reading the logs", len(logs) + len(scans)) as advance:
        censuses = {}
        for table in logs:
            censuses[table] = _take_census(table, filters)
            advance()
        database.run("find_active")
        for scan in scans:
            table, name = scan.table, scan.table.schema.name
            if name == "posts":
                file, census = _copy_posts(folder, table, censuses[table])
            else:
                file, census = (_copy_follows if name == "follows" else _copy_whole)(folder, table)
            copies += _copies(folder, scan, file, census, settings)
            advance()
    if filters.min_posts and (posts := [copy for copy in copies if copy.table == "posts"]):
        active = write_frame(folder, "active", database.connection.table("active").pl())
        for copy in posts:
            copy.further_files["active"] = active
    return copies


def _take_census(table: InputTable, filters: Filters) -> Census:
    database = table.database
    if filters.languages and "language" not in table.places and not table.is_empty:
        raise InputError(
            f"{table.name} has no column 'language' to filter by. Map yours with --columns language=NAME."
        )
    database.set(slots=min(SLOTS_PER_POST * filters.min_posts, MAX_SLOTS) if "post_id" in table.places else 0)
    census = _checked(table, partial(database.frame, "census_posts"))
    if filters.min_posts:
        database.run("add_to_census")
    return census


def _checked(table: InputTable, count: Callable[[], pl.DataFrame]) -> Census:
    """Count the rows; and again without the bad ones, if there are any and the user chose to skip them."""
    table.database.set(has_rejects=False)
    counts = table.query(count)
    if not counts["any_bad"].any():
        return Census(counts, REJECTS.to_frame())
    rejects = check_rows(table, ADVICE)
    table.database.set(has_rejects=True)
    return Census(table.query(count), rejects)


def _copy_posts(folder: StudyFolder, table: InputTable, census: Census) -> tuple[str, Census]:
    database, path = table.database, folder.new_file("posts")
    wanted = census.counts.filter(pl.col("set_aside").is_null())
    spellings = {
        name: wanted[name].explode().unique().to_list()
        for name in wanted.columns
        if name.endswith("spellings")
    }
    database.set(has_rejects=census.rejects.height > 0, threaded="parent_id" in table.places)
    with atomic_write(path) as scratch:
        table.query(partial(database.run, "copy_posts", path=str(scratch), **spellings))
    if database.row("count_copied", path=literal_path(path))[0] != wanted["rows"].sum():
        table.reading = replace(table.reading, skip_bad_rows=False)
        check_rows(table)  # the census reads no text, so it misses a text past the limit
        raise InputError(f"{table.name} changed while it was being read. Load it again when it is complete.")
    return path.name, census


def _copy_follows(folder: StudyFolder, table: InputTable) -> tuple[str, Census]:
    database, path = table.database, folder.new_file("follows")
    columns = [_form(table), *(name for name in table.places if name != "action")]

    def copy_and_count() -> pl.DataFrame:
        database.run("copy_follows", path=str(scratch), columns=columns)
        return database.frame("census_follows", path=literal_path(scratch))

    with atomic_write(path) as scratch:
        return path.name, _checked(table, copy_and_count)


def _copy_whole(folder: StudyFolder, table: InputTable) -> tuple[str, Census]:
    rows, rejects = collect(table, ADVICE)
    form = _form(table)
    place = pl.col(form) if form in ("week", "time") else pl.lit(None, pl.Int64)
    counts = rows.select(
        part=0, set_aside=pl.lit(None, pl.String), rows=pl.len(), first=place.min(), last=place.max()
    )
    return write_frame(folder, table.schema.name, rows), Census(counts, rejects)


def _form(table: InputTable) -> str:
    """What places the table's rows."""
    if table.schema.name == "agents":
        return "agent"
    return next((column for column in ("week", "post_id") if column in table.schema.form), "time")


def _copies(
    folder: StudyFolder, scan: Scan, file: str, census: Census, settings: LoadSettings
) -> Iterator[Copy]:
    by_part: list[list[dict]] = [[] for _ in scan.sources]
    for row in census.counts.select("part", "set_aside", "rows", "first", "last").iter_rows(named=True):
        by_part[row["part"]].append(row)
    form = _form(scan.table)
    rejects = census.rejects.partition_by("file", as_dict=True)
    for part, (source, counts) in enumerate(zip(scan.sources, by_part, strict=True)):
        rejected = pl.concat(
            [scan.rejects, rejects.get((scan.table.files[part].name,), scan.rejects.clear())]
        )
        dropped = Counter(scan.dropped) + Counter({row["set_aside"]: row["rows"] for row in counts})
        dropped += Counter({BAD_ROWS: rejected.height}) + Counter(scan.table.left_out(part))
        yield Copy(
            table=scan.table.schema.name,
            name=source.name,
            stamp=source.stamp,
            reading={"file": source.reading, "study": settings.for_copy(scan.table.schema.name, form)},
            file=file,
            part=part,
            rows_in=dropped.total(),
            dropped={reason: count for reason, count in dropped.items() if reason},
            form=form,
            notes=list(scan.notes),
            first=min((row["first"] for row in counts if row["rows"]), default=None),
            last=max((row["last"] for row in counts if row["rows"]), default=None),
            further_files={"rejects": write_frame(folder, "rejects", rejected)} if rejected.height else {},
        )
