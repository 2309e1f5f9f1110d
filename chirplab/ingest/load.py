"""A load: read what is new, add it to what the study holds, rebuild the weekly tables, commit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from chirplab.core.errors import InputError, check_count
from chirplab.core.progress import track
from chirplab.ingest.building import Builder
from chirplab.ingest.calendar import check_zone, settle_calendar
from chirplab.ingest.copies import open_copies
from chirplab.ingest.copying import copy_settings, copy_tables
from chirplab.ingest.database import Database, connect
from chirplab.ingest.filters import Filters, check_date, describe
from chirplab.ingest.readers.bad_rows import write_rejects
from chirplab.ingest.readers.input_table import InputTable
from chirplab.ingest.readers.paths import stamp
from chirplab.ingest.readers.schema import name_key
from chirplab.ingest.sources import DUMP, InputSource, Scan, open_sources
from chirplab.ingest.versions import describe_versions, supersede
from chirplab.ingest.warnings import unread_columns, warnings
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Calendar, Copy, Manifest


class Load:
    """One load, inside `folder.writing()`. `settings` holds only what the user gave."""

    def __init__(
        self,
        folder: StudyFolder,
        offers: Sequence[InputSource],
        settings: Mapping[str, Any],
        afresh: bool,
        skip_bad_rows: bool,
    ) -> None:
        self.folder, self.skip_bad_rows = folder, skip_bad_rows
        self.before = folder.manifest() if folder.exists else Manifest()
        self.held = [] if afresh else list(self.before.sources)
        number = 1 + max((source.load for source in self.held), default=0)
        self.offers = [*{(offer.table, offer.name): replace(offer, load=number) for offer in offers}.values()]
        # A command that names every log says all there is to say; one that adds to them keeps the filters.
        named = {offer.name for offer in self.offers}
        complete = all(source.name in named for source in self.held)
        self.filters = Filters(**({} if complete else self.before.filters)).with_changes(settings)
        calendar = (None if afresh else self.before.calendar) or Calendar("")
        self.start = check_date("--start", settings["start"]) if "start" in settings else calendar.start
        self.time_zone = check_zone(settings["time_zone"]) if "time_zone" in settings else calendar.time_zone
        self.period = check_count("--period", settings.get("period", calendar.period), 1)
        self.opened: list[InputTable] = []

    def run(self) -> tuple[Manifest, bool, list[str]]:
        """The study's new state, whether there was anything to do, and notes for the user."""
        new = self._new_offers()
        calendar = Calendar(self.start, self.time_zone, self.period) if self.start else None
        settled = self.filters.chosen() == self.before.filters and calendar == self.before.calendar
        if settled and not new:
            write_rejects(self.folder, self.before)
            return self.before, False, []
        with connect(self.folder.scratch, self.time_zone) as database:
            self._add(database, new)
            if again := self._to_read_again():
                self._add(database, again)
            manifest = replace(self.before, sources=self.held, filters=self.filters.chosen())
            with track("Building the weekly tables"):
                open_copies(self.folder, database, self.held)
                manifest.calendar = self._calendar(database)
                Builder(self.folder, database, manifest, self.filters).build()
        notes = [*dict.fromkeys(self._notes()), *warnings(self.folder, manifest)]
        self.folder.commit(manifest)
        write_rejects(self.folder, manifest)
        return manifest, True, notes

    def _is_current(self, source: Copy) -> bool:
        return source.reading["study"] == copy_settings(source.table, self.filters, self.time_zone)

    def _new_offers(self) -> list[InputSource]:
        """Offers that the study does not hold as they would be read now."""
        offered = {offer.name for offer in self.offers}
        # Naming an earlier table of scores or agents again puts it back on top of those loaded since.
        overruled = {
            table: max(
                (source.load for source in self.held if source.table == table and source.name not in offered),
                default=0,
            )
            for table in ("agents", "scores")
        }
        held: dict[tuple[str, ...], bool] = {}
        for source in self.held:
            key = (
                DUMP if source.from_dump else source.table,
                source.name,
                source.stamp,
                repr(source.reading["file"]),
            )
            on_top = source.from_dump or source.load >= overruled.get(source.table, 0)
            held[key] = held.get(key, True) and on_top and self._is_current(source)
        return [
            offer
            for offer in self.offers
            if not held.get((offer.table, offer.name, offer.stamp, repr(offer.reading)))
        ]

    def _to_read_again(self) -> list[InputSource]:
        """Earlier logs whose copies were made under other settings."""
        offers = {}
        for source in self.held:
            if self._is_current(source):
                continue
            if stamp(Path(source.name)) != source.stamp:
                name = source.name if Path(source.name).is_absolute() else "an in-memory table"
                raise InputError(
                    f"New filters or a new time zone mean reading the earlier {source.table} again, but "
                    f"{name} has changed or gone. Keep the study's filters "
                    f"({describe(self.before.filters) or 'none'}), or name all the logs with --replace; "
                    "unchanged documents keep their scores."
                )
            table = DUMP if source.from_dump else source.table
            offers[table, source.name] = InputSource(
                table, source.name, source.stamp, source.reading["file"], Path(source.name), source.load
            )
        return list(offers.values())

    def _add(self, database: Database, offers: Sequence[InputSource]) -> None:
        scans = open_sources(database, offers, self._skips)
        _check_mapping(scans, self.held)
        self.opened += [scan.table for scan in scans]
        names = {offer.name for offer in offers}
        lasting = [source for source in self.held if self._is_current(source) and source.name not in names]
        open_copies(self.folder, database, lasting)
        if self.filters.min_posts:
            database.run("copied_active", min_posts=self.filters.min_posts)
        sources = copy_tables(self.folder, database, scans, self.filters, self.time_zone)
        _refuse_empty(scans, sources)
        latest = {_identity(source.table, source.name, source.reading["file"]): source for source in sources}
        left = [
            supersede(self.folder, database, earlier, later)
            if (later := latest.get(_identity(earlier.table, earlier.name, earlier.reading["file"])))
            else earlier
            for earlier in self.held
        ]
        self.held = [*filter(None, left), *sources]

    def _skips(self, offer: InputSource) -> bool:
        """A file whose bad rows were once accepted can be read again without asking twice."""
        return self.skip_bad_rows or any(
            source.stamp == offer.stamp and "rejects" in source.further_files for source in self.held
        )

    def _calendar(self, database: Database) -> Calendar | None:
        logs = [source for source in self.held if source.table in ("posts", "follows")]
        if not logs:
            return Calendar(self.start, self.time_zone, self.period) if self.start else None
        bounds = [time for source in logs for time in (source.first, source.last) if time is not None]
        days = database.frame("event_days", bounds=bounds)
        return settle_calendar(days, self.start, self.filters.end, self.time_zone, self.period, self._place)

    def _place(self, time: int) -> str:
        for table in self.opened:
            find = partial(table.database.row, "row_at_time", time=time)
            if "time" in table.places and table.query(find)[0]:
                table.number_lines()
                part, row = table.query(find)[0]
                return table.files[part].place(row)
        return "A row that was loaded earlier"

    def _notes(self) -> Iterator[str]:
        yield from describe_versions(self.before.sources, self.held, self.offers)
        if self.before.sources and self.filters.chosen() != self.before.filters:
            yield f"Filters before this load: {describe(self.before.filters) or 'none'}"
        for table in self.opened:
            yield from unread_columns(table)


def _identity(table: str, name: str, reading: Mapping[str, Any]) -> tuple[str, str, str | None]:
    """What versions of one file share."""
    return table, name, reading.get("trait")


def _check_mapping(scans: Sequence[Scan], held: Sequence[Copy]) -> None:
    """A mistyped name for an optional column would otherwise pass in silence."""
    tables = [scan.table for scan in scans]
    accepted = [name for source in held for name in source.reading["file"].get("columns", {}).values()]
    present = {*map(name_key, accepted), *(name_key(name) for table in tables for name in table.shape.header)}
    for table in tables:
        if absent := [theirs for theirs in table.schema.mapping.values() if name_key(theirs) not in present]:
            columns = ", ".join(table.shape.header)
            raise InputError(f"--columns names {absent[0]!r}, but {table.name} has only: {columns}.")


def _refuse_empty(scans: Sequence[Scan], sources: Sequence[Copy]) -> None:
    filled = {source.table for source in sources if source.rows_in}
    if empty := [scan.table.name for scan in scans if scan.table.schema.name not in filled]:
        raise InputError(f"{empty[0]} is empty: it has no rows. Export it again, or leave it out.")
