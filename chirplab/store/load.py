"""A load: read what is new, add it to what the study holds, rebuild the weekly tables, commit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from chirplab.core.errors import InputError, check_count
from chirplab.core.files import atomic_write
from chirplab.core.progress import track
from chirplab.store import weeks
from chirplab.store.building import Builder, language_tags, open_copies
from chirplab.store.copying import copy_settings, copy_tables
from chirplab.store.database import Database, connect, literal_path
from chirplab.store.filters import Filters, check_date
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Calendar, Manifest, Source
from chirplab.store.offers import DUMP, Offer, OpenOffer, open_offer
from chirplab.store.parquet import read_frame
from chirplab.store.paths import stamp
from chirplab.store.schema import likely_name, name_key
from chirplab.store.versions import give_way

REJECTS_FILE = "rejects.csv"


class Load:
    """One load, inside `folder.writing()`. `settings` holds only what the user gave."""

    def __init__(
        self,
        folder: StudyFolder,
        offers: Sequence[Offer],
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
        self.time_zone = (
            weeks.check_zone(settings["time_zone"]) if "time_zone" in settings else calendar.time_zone
        )
        self.period = check_count("--period", settings.get("period", calendar.period), 1)
        self.opened: list[OpenOffer] = []

    def run(self) -> tuple[Manifest, bool, list[str]]:
        """The study's new state, whether there was anything to do, and notes for the user."""
        new = [offer for offer in self.offers if not self._is_held(offer)]
        calendar = self.before.calendar and Calendar(self.start, self.time_zone, self.period)
        if not new and (self.held, self.filters.chosen(), calendar) == (
            self.before.sources,
            self.before.filters,
            self.before.calendar,
        ):
            _write_rejects(self.folder, self.before)
            return self.before, False, []
        with connect(self.folder.scratch, self.time_zone) as database:
            self._add(database, new)
            if again := self._to_read_again():
                self._add(database, again)
            manifest = replace(self.before, sources=self.held, filters=self.filters.chosen())
            with track("Building the weekly tables"):
                self._find_active(database, self.held)
                open_copies(self.folder, database, self.held)
                manifest.calendar = self._calendar(database)
                Builder(self.folder, database, manifest, self.filters).build()
        self.folder.commit(manifest)
        _write_rejects(self.folder, manifest)
        return manifest, True, [*dict.fromkeys(self._unused_columns())]

    def _is_current(self, source: Source) -> bool:
        return source.reading["study"] == copy_settings(source.table, self.filters, self.time_zone)

    def _is_held(self, offer: Offer) -> bool:
        same = [source for source in self.held if _is_version(source, offer) and source.stamp == offer.stamp]
        return bool(same) and all(
            source.reading["file"] == offer.reading and self._is_current(source) for source in same
        )

    def _to_read_again(self) -> list[Offer]:
        """Earlier logs whose copies were made under other settings."""
        offers = {}
        for source in self.held:
            if self._is_current(source):
                continue
            if stamp(Path(source.name)) != source.stamp:
                name = source.name if Path(source.name).is_absolute() else "an in-memory table"
                raise InputError(
                    f"These settings need the earlier {source.table} to be read again, but {name} has changed or gone. "
                    "Name all the logs, with --replace; unchanged documents keep their scores."
                )
            table = DUMP if "platform" in source.reading["file"] else source.table
            offers[table, source.name] = Offer(
                table, source.name, source.stamp, source.reading["file"], Path(source.name), source.load
            )
        return list(offers.values())

    def _add(self, database: Database, offers: Sequence[Offer]) -> None:
        opened = [item for offer in offers for item in open_offer(database, offer, self._skips(offer))]
        _check_mapping(opened)
        self.opened += opened
        lasting = [
            source
            for source in self.held
            if self._is_current(source) and not any(_is_version(source, offer) for offer in offers)
        ]
        self._find_active(database, lasting, from_copies=True)
        database.set(languages=language_tags(database, self.filters.languages))
        sources = copy_tables(self.folder, database, opened, self.filters, self.time_zone)
        _refuse_empty(opened, sources)
        for later in sources:
            versions = [
                source
                for source in self.held
                if (source.table, source.name) == (later.table, later.name)
                and _trait(source.reading["file"]) == _trait(later.reading["file"])
            ]
            left = [give_way(self.folder, database, earlier, later) for earlier in versions]
            self.held = [
                *(source for source in self.held if source not in versions),
                *filter(None, left),
                later,
            ]

    def _skips(self, offer: Offer) -> bool:
        """A file whose bad rows were once accepted can be read again without asking twice."""
        return self.skip_bad_rows or any(
            source.stamp == offer.stamp and "rejects" in source.further_files for source in self.held
        )

    def _find_active(self, database: Database, sources: Sequence[Source], from_copies: bool = False) -> None:
        database.connection.execute("CREATE OR REPLACE TABLE active (agent VARCHAR)")
        listed = [source for source in sources if "active" in source.further_files]
        if listed:
            lists = [
                literal_path(self.folder.store / file)
                for file in {source.further_files["active"] for source in listed}
            ]
            database.run("listed_active", lists=lists)
        if listed and from_copies:
            copies = [literal_path(self.folder.store / source.file) for source in listed]
            database.run("copied_active", copies=copies, min_posts=self.filters.min_posts)

    def _calendar(self, database: Database) -> Calendar | None:
        logs = [source for source in self.held if source.table in ("posts", "follows")]
        if not logs:
            return Calendar(self.start, self.time_zone, self.period) if self.start else None
        bounds = [time for source in logs for time in (source.first, source.last) if time is not None]
        days = database.frame("event_days", bounds=bounds)
        return weeks.settle_calendar(
            days, self.start, self.filters.end, self.time_zone, self.period, self._place
        )

    def _place(self, time: int) -> str:
        for table in (item.table for item in self.opened if "time" in item.table.places):
            table.number_lines()
            if (row := table.query(partial(table.database.row, "row_at_time", time=time))[0]) is not None:
                return f"{table.name}, {table.unit} {row}"
        return "A row that was loaded earlier"

    def _unused_columns(self) -> Iterator[str]:
        for table in (item.table for item in self.opened):
            unused = [name for place, name in enumerate(table.header) if place not in table.places.values()]
            for column in table.schema.columns:
                if column.name not in table.found and (likely := likely_name(column, unused)):
                    yield (
                        f"The column {likely!r} of the {table.schema.name} was not read as {column.name}. "
                        f"If it should be, add --columns {table.schema.name}.{column.name}={likely}"
                    )


def _trait(reading: Mapping[str, Any]) -> str | None:
    return reading.get("trait")


def _is_version(source: Source, offer: Offer) -> bool:
    same_use = offer.table in (source.table, DUMP) and _trait(source.reading["file"]) == _trait(offer.reading)
    return source.name == offer.name and same_use


def _check_mapping(opened: Sequence[OpenOffer]) -> None:
    """A mistyped name for an optional column would otherwise pass in silence."""
    present = {name_key(name) for item in opened for name in item.table.header}
    for table in (item.table for item in opened):
        if absent := [theirs for theirs in table.schema.mapping.values() if name_key(theirs) not in present]:
            raise InputError(
                f"--columns names {absent[0]!r}, but {table.name} has only: {', '.join(table.header)}."
            )


def _refuse_empty(opened: Sequence[OpenOffer], sources: Sequence[Source]) -> None:
    filled = {source.table for source in sources if source.rows_in}
    if empty := [item.table.name for item in opened if item.table.schema.name not in filled]:
        raise InputError(f"{empty[0]} is empty: it has no rows. Export it again, or leave it out.")


def _write_rejects(folder: StudyFolder, manifest: Manifest) -> None:
    files = [
        source.further_files["rejects"] for source in manifest.sources if "rejects" in source.further_files
    ]
    if not files:
        (folder.path / REJECTS_FILE).unlink(missing_ok=True)
        return
    with atomic_write(folder.path / REJECTS_FILE) as scratch:
        scratch.write_bytes(pl.concat(read_frame(folder, file) for file in files).write_csv().encode())
