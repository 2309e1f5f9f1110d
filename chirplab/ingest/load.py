"""A load: bring the copies up to date with the inputs, settle the calendar, and rebuild the weekly tables."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from chirplab.core.errors import InputError
from chirplab.core.files import located
from chirplab.core.progress import track
from chirplab.ingest.building.builder import Builder
from chirplab.ingest.calendar import settle_calendar
from chirplab.ingest.copies import open_copies
from chirplab.ingest.database import Database, connect
from chirplab.ingest.inputs import FRAME, Input, Owners, Update
from chirplab.ingest.numbering import bind, check_inferred_start, numbered_inputs, week_shifts
from chirplab.ingest.reload import Key, Reload
from chirplab.ingest.settings import LoadSettings
from chirplab.ingest.sources import InputSource, Scan, find_sources
from chirplab.ingest.warnings import unread_columns, warnings
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Calendar, Copy, Manifest


@dataclass(frozen=True)
class Request:
    """`recipe` has the inputs, calendar, filters and ties that the study should have.

    The rest is what one command adds: the inputs that it `named`, the files of its `frames`, its `update`,
    and whether to start `afresh`.
    """

    recipe: Mapping[str, Any]
    named: Collection[Key] = ()
    frames: Mapping[str, Path] = field(default_factory=dict)
    update: Update | None = None
    afresh: bool = False


def load(folder: StudyFolder, before: Manifest, request: Request) -> tuple[Manifest, list[str]]:
    """The study's new state, for the caller to commit, and notes for the user."""
    settings, inputs = LoadSettings.of(request.recipe), [Input(**entry) for entry in request.recipe["inputs"]]
    held = [] if request.afresh else list(before.sources)
    found, notes = _find(folder, inputs, held, request)
    reload = Reload(folder, inputs, found, held, request.update, request.named)
    if request.recipe == before.loaded and not reload.is_needed(settings) and not before.lacks_posts:
        return before, notes
    with connect(folder.scratch, settings.time_zone) as database:
        reload.run(database, settings, LoadSettings.of(before.loaded) if held else settings)
        _refuse_empty(reload.scans, reload.held)
        named = Owners([one for one in inputs if one.key in request.named])
        together = {copy.name for copy in reload.held if named.of(copy)}
        manifest = _build(folder, database, before, reload, settings, together)
    manifest.loaded = {**request.recipe, **manifest.loaded}
    notes += [
        *reload.notes,
        *(note for scan in reload.scans for note in unread_columns(scan.table)),
        *warnings(folder, manifest),
    ]
    if (
        before.calendar
        and manifest.calendar
        and not settings.start
        and before.calendar.start != manifest.calendar.start
    ):
        notes.append(
            f"Week 1 has moved from {before.calendar.start} with the first event. --start would hold it in "
            "place."
        )
    return manifest, [*dict.fromkeys(notes)]


def rebuild(folder: StudyFolder, before: Manifest) -> Manifest:
    """The same study, built again from its copies alone."""
    settings, inputs = LoadSettings.of(before.loaded), [Input(**entry) for entry in before.loaded["inputs"]]
    with connect(folder.scratch, settings.time_zone) as database:
        manifest = _build(
            folder, database, before, Reload(folder, inputs, {}, before.sources, None, ()), settings, ()
        )
    return replace(manifest, loaded=before.loaded)


def _find(
    folder: StudyFolder, inputs: Sequence[Input], held: Sequence[Copy], request: Request
) -> tuple[dict[Key, list[InputSource]], list[str]]:
    """An input that is wholly absent has lost nothing: a study may travel without its logs."""
    owners, found, absent = Owners(inputs), {}, []
    copied = {owner.key for copy in held if (owner := owners.of(copy))}
    for one in inputs:
        if one.path in request.frames:
            found[one.key] = [
                InputSource(one, one.path, one.path.removeprefix(FRAME), request.frames[one.path])
            ]
        elif one.is_frame and one.key not in copied:
            raise InputError(
                f"The {one.table} in {one.path} came from memory. Remove them from study.toml, and load them "
                "again."
            )
        elif not one.is_frame:
            try:
                found[one.key] = find_sources(one, folder.path)
            except InputError:
                if one.key in request.named or one.key not in copied:
                    raise
                absent.append(located(one.path, folder.path))
    others = f" (and {len(absent) - 1:,} more)" * (len(absent) > 1)
    return found, [
        f"{path}{others} is not there, so the study goes on with its own copy." for path in absent[:1]
    ]


def _build(
    folder: StudyFolder,
    database: Database,
    before: Manifest,
    reload: Reload,
    settings: LoadSettings,
    together: Collection[str],
) -> Manifest:
    copies = reload.held
    with track("Building the weekly tables"):
        database.set(zone=settings.time_zone)
        open_copies(folder, database, copies)
        calendar = _calendar(database, copies, settings, reload.scans)
        inputs = bind(reload.inputs, copies, calendar)
        manifest = replace(
            deepcopy(before), sources=copies, filters=settings.filters.chosen(), calendar=calendar
        )
        builder = Builder(
            folder,
            database,
            manifest,
            settings,
            week_shifts(inputs, copies, calendar),
            _groups(inputs, copies, together),
        )
        tie_weeks = builder.build()
    if calendar and not settings.start:
        earlier = [one for one in numbered_inputs(reload.inputs, copies) if one.start]
        doubted = {
            one.key[:2]
            for one in numbered_inputs(inputs, copies)
            if one not in earlier or calendar != before.calendar
        }
        check_inferred_start([one for one in inputs if one.key[:2] in doubted], copies, calendar, tie_weeks)
    return replace(manifest, loaded={"inputs": [one.entry() for one in inputs]})


def _groups(inputs: Sequence[Input], copies: Sequence[Copy], together: Collection[str]) -> list[str]:
    """Files of one input, or of one command, have no order, so none of them can overrule another."""
    owners = Owners(inputs)
    return [
        f"earlier {place}" if copy.earlier else "" if copy.name in together else repr(owners.of(copy))
        for place, copy in enumerate(copies)
    ]


def _calendar(
    database: Database, copies: Sequence[Copy], settings: LoadSettings, scans: Sequence[Scan]
) -> Calendar | None:
    dated = [copy for copy in copies if copy.form == "time" and copy.first is not None]
    if not dated:
        return Calendar(settings.start, settings.time_zone, settings.period) if settings.start else None
    days = database.frame("event_days", bounds=[time for copy in dated for time in (copy.first, copy.last)])
    return settle_calendar(
        days,
        settings.start,
        settings.filters.end,
        settings.time_zone,
        settings.period,
        partial(_place, scans),
    )


def _place(scans: Sequence[Scan], time: int) -> str:
    for table in (scan.table for scan in scans):
        find = partial(table.database.row, "row_at_time", time=time)
        if "time" in table.places and table.query(find)[0]:
            table.number_lines()
            part, row = table.query(find)[0]
            return table.files[part].place(row)
    return "A row that was loaded earlier, or a tie's end,"


def _refuse_empty(scans: Sequence[Scan], copies: Sequence[Copy]) -> None:
    """An empty weekly file adds no rows. A study of nothing else is a slip."""
    if not any(copy.rows_in for copy in copies):
        raise InputError(
            f"{scans[0].table.name if scans else 'Every input'} is empty: it has no rows. Export it again, "
            "or leave it out."
        )
