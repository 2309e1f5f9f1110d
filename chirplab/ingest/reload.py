"""Brings a study's copies up to date with its inputs, and asks where a change could mean two things."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from chirplab.core.errors import InputError
from chirplab.core.files import located
from chirplab.ingest.copies import compacted, open_copies
from chirplab.ingest.copying import copy_tables
from chirplab.ingest.database import Database
from chirplab.ingest.inputs import DUMP, Input, Owners, Update, file_key, natural_order
from chirplab.ingest.readers.schema import NO_COLUMN, name_key
from chirplab.ingest.refilter import can_refilter, refiltered
from chirplab.ingest.settings import LoadSettings
from chirplab.ingest.sources import InputSource, Scan, open_sources
from chirplab.ingest.versions import lost_rows
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Copy

Key = tuple[str, str, str]


@dataclass
class Reload:
    """`found` has the present files of each input that can be read; the others go on as they were copied.

    `update` is what this command says a change means, and `named` holds the inputs that it names.
    """

    folder: StudyFolder
    inputs: list[Input]
    found: dict[Key, list[InputSource]]
    held: list[Copy]
    update: Update | None
    named: Collection[Key]
    scans: list[Scan] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._owners = Owners(self.inputs)
        self._sources = {
            source.key: source
            for sources in self.found.values()
            for source in sources
            if self._owners.of_file(*source.key) == source.input
        }
        self._first_held = list(self.held)

    def is_needed(self, settings: LoadSettings) -> bool:
        return bool(self.update or self._superseded() or self._to_read(settings)) or not all(
            self._is_wanted(copy) and _fits(copy, settings) for copy in self.held
        )

    def run(self, database: Database, settings: LoadSettings, before: LoadSettings) -> None:
        # Versions are compared under the filters and zone that the earlier one was copied with.
        losses = self._read_changed(database, before)
        self._settle(losses)
        unwanted = [copy for copy in self.held if not self._is_wanted(copy)]
        self.held = [copy for copy in self.held if self._is_wanted(copy)]
        # Agents may have reached --min-posts on the strength of posts that have now gone.
        recount = settings.filters.min_posts and any(copy.table == "posts" for copy in unwanted)
        sources = self._to_read(settings, all_posts=bool(recount))
        again = {source.key for source in sources}
        self.held = [copy for copy in self.held if copy.earlier or file_key(copy) not in again]
        if recount:
            self.held = [
                replace(
                    copy,
                    further_files={
                        name: file for name, file in copy.further_files.items() if name != "active"
                    },
                )
                for copy in self.held
            ]
        self.held = [
            copy if _fits(copy, settings) else self._refit(database, copy, settings) for copy in self.held
        ]
        self.held += self._read(database, sources, settings, self.held)
        places = {one.key: place for place, one in enumerate(self.inputs)}
        self.held.sort(
            key=lambda copy: (
                places[self._owner(copy).key],
                not copy.earlier,
                [] if copy.earlier else natural_order(copy.name),
            )
        )
        staying = {(copy.file, copy.part) for copy in self.held}
        gone = [copy for copy in self._first_held if (copy.file, copy.part) not in staying]
        self.held = compacted(self.folder, database, self.held, gone)

    def _owner(self, copy: Copy) -> Input:
        owner = self._owners.of(copy)
        assert owner
        return owner

    def _is_wanted(self, copy: Copy) -> bool:
        owner = self._owners.of(copy)
        return owner is not None and not (copy.earlier and owner.update == "replace")

    def _superseded(self) -> dict[Key, list[Copy]]:
        """For each input, the copies of its files that have since changed or gone."""
        superseded = defaultdict(list)
        for copy in self.held:
            owner, source = self._owners.of(copy), self._sources.get(file_key(copy))
            if (
                owner
                and owner.key in self.found
                and not copy.earlier
                and not (source and source.stamp == copy.stamp)
            ):
                superseded[owner.key].append(copy)
        return superseded

    def _to_read(self, settings: LoadSettings, all_posts: bool = False) -> list[InputSource]:
        """The files of which the study has no copy made as it would be made now."""
        is_current: dict[Key, bool] = {}
        for copy in self.held:
            if not copy.earlier and (source := self._sources.get(file_key(copy))):
                same = (copy.stamp, copy.reading["file"]) == (source.stamp, source.reading)
                fits = same and _fits(copy, settings) and not (all_posts and copy.table == "posts")
                is_current[source.key] = is_current.get(source.key, True) and fits
        return [source for key, source in self._sources.items() if not is_current.get(key)]

    def _read_changed(self, database: Database, settings: LoadSettings) -> dict[Key, str]:
        """Read the inputs whose files have changed, and say what each has lost. Lost rows stay for now."""
        superseded = self._superseded()
        old = {id(copy) for copies in superseded.values() for copy in copies}
        self.held = [copy for copy in self.held if id(copy) not in old]
        have = {file_key(copy) for copy in self.held if not copy.earlier}
        sources = [
            source
            for key, source in self._sources.items()
            if source.input.key in superseded and key not in have
        ]
        self.held += (read := self._read(database, sources, settings, self.held))
        self._first_held += read
        losses, present = {}, defaultdict(list)
        for copy in self.held:
            if not copy.earlier and (owner := self._owners.of(copy)):
                present[owner.key].append(copy)
        for key, copies in superseded.items():
            if loss := lost_rows(self.folder, database, copies, present[key], settings):
                losses[key] = loss
                self.held += [replace(copy, earlier=True) for copy in copies]
        return losses

    def _settle(self, losses: dict[Key, str]) -> None:
        """Give --update to the inputs that it is meant for, and stop at one that has no answer."""
        unanswered = [one.key for one in self.inputs if one.key in losses and not one.update]
        if self.update:
            # An answer to the question about one input must not overrule what was said about another.
            meant = (
                [key for key in unanswered if key in self.named or not self.named]
                or self.named
                or self._only_answered()
            )
            self.inputs = [
                replace(one, update=self.update) if one.key in meant and not one.is_frame else one
                for one in self.inputs
            ]
            self._owners = Owners(self.inputs)
        for one in (one for one in self.inputs if one.key in losses):
            path = located(one.path, self.folder.path)
            if not one.update:
                flags = shlex.join(
                    [*(["--platform", one.platform] if one.platform else []), f"--{one.table}", str(path)]
                )
                raise InputError(
                    f"{path} has lost or changed {losses[one.key]}. If it is a correction, give {flags} "
                    "--update replace, "
                    "and the study forgets the earlier version. If it is a rolling export, give --update add "
                    "instead, and the study keeps those rows. The answer is remembered for this input."
                )
            fate = "keeps them" if one.update == "add" else "has forgotten its earlier version"
            self.notes.append(
                f"{path} has lost or changed {losses[one.key]}. Under --update {one.update}, the study "
                f"{fate}."
            )

    def _only_answered(self) -> list[Key]:
        files = [one for one in self.inputs if not one.is_frame]
        candidates = [one for one in files if one.update] or files
        if len(candidates) > 1:
            raise InputError("Name the input that --update is for, as in --posts posts.csv --update add.")
        return [one.key for one in candidates]

    def _refit(self, database: Database, copy: Copy, settings: LoadSettings) -> Copy:
        if can_refilter(self.folder, copy, settings):
            open_copies(self.folder, database, [])
            return refiltered(self.folder, database, copy, settings)
        name = "an in-memory table" if self._owner(copy).is_frame else located(copy.name, self.folder.path)
        raise InputError(
            f"Wider filters or a new time zone mean reading the earlier {copy.table} again, but "
            f"{name} has changed or gone. Keep the study's settings, or name all the logs with "
            "--replace; unchanged documents keep their scores."
        )

    def _read(
        self,
        database: Database,
        sources: Sequence[InputSource],
        settings: LoadSettings,
        beside: Sequence[Copy],
    ) -> list[Copy]:
        if not sources:
            return []
        database.set(zone=settings.time_zone)
        scans = open_sources(database, sources)
        self._check_mapping(scans)
        self.scans += scans
        open_copies(
            self.folder,
            database,
            [copy for copy in beside if _fits(copy, settings) and self._is_wanted(copy)],
        )
        if settings.filters.min_posts:
            database.run("copied_active", min_posts=settings.filters.min_posts)
        return copy_tables(self.folder, database, scans, settings)

    def _check_mapping(self, scans: Sequence[Scan]) -> None:
        """A mistyped name for an optional column would otherwise pass in silence."""
        tables = [scan.table for scan in scans if scan.sources[0].input.table != DUMP]
        accepted = [
            name for copy in self._first_held for name in copy.reading["file"].get("columns", {}).values()
        ]
        present = {
            *map(name_key, [*accepted, NO_COLUMN]),
            *(name_key(name) for table in tables for name in table.shape.header),
        }
        for table in tables:
            if absent := [
                theirs for theirs in table.schema.mapping.values() if name_key(theirs) not in present
            ]:
                columns = ", ".join(table.shape.header)
                raise InputError(f"--columns names {absent[0]!r}, but {table.name} has only: {columns}.")


def _fits(copy: Copy, settings: LoadSettings) -> bool:
    return copy.reading["study"] == settings.for_copy(copy.table, copy.form)
