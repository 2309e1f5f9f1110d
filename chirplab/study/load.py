"""The first step: logs into a study."""

from dataclasses import dataclass, fields

from chirplab.core.errors import InputError
from chirplab.ingest.columns import column_maps
from chirplab.ingest.filters import Filters, with_preset
from chirplab.ingest.load import Load
from chirplab.ingest.readers.reader import check_encoding
from chirplab.ingest.sources import TABLES, InputSource, dump_source, table_sources
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Funnel, Manifest
from chirplab.study.settings.load import LoadOptions
from chirplab.study.status import describe_data, describe_outdated

SETTINGS = ("start", "time_zone", "period", *(field.name for field in fields(Filters)))


@dataclass(frozen=True, repr=False)
class LoadSummary:
    """What the study holds after a load. `changed` is false if there was nothing to do."""

    manifest: Manifest
    changed: bool
    notes: list[str]

    @property
    def funnels(self) -> dict[str, Funnel]:
        """For each table, the rows that came in over all loads, those kept, and those dropped by reason."""
        return self.manifest.funnels

    def __repr__(self) -> str:
        lines = [] if self.changed else ["Nothing new to load."]
        for table in ("posts", "follows", "agents", "scores"):
            if funnel := self.funnels.get(table):
                lines.append(f"{table.capitalize()}: {funnel.rows_in:,} in, {funnel.kept:,} kept")
                width = len(f"{max(funnel.dropped.values(), default=0):,}")
                lines += [
                    f"  {count:>{width},} dropped: {reason}" for reason, count in funnel.dropped.items()
                ]
        if "posts" in self.funnels and "before the start" in self.funnels["posts"].dropped and self.changed:
            lines.append("An earlier --start would include the posts before it, and renumber the weeks.")
        return "\n".join(
            [*lines, *describe_data(self.manifest), *self.notes, *describe_outdated(self.manifest)]
        )


def load_study(folder: StudyFolder, options: LoadOptions) -> LoadSummary:
    settings = with_preset(options.preset, {name: getattr(options, name) for name in SETTINGS})
    with folder.writing(create=True):
        sources = _input_sources(folder, options)
        if not sources and (options.replace or not folder.exists):
            raise InputError(
                "There is nothing to load. Give --posts and --follows, or --platform and --dump."
            )
        manifest, changed, notes = Load(
            folder, sources, settings, options.replace, options.skip_bad_rows
        ).run()
    return LoadSummary(manifest, changed, notes)


def _input_sources(folder: StudyFolder, options: LoadOptions) -> list[InputSource]:
    sources = [dump_source(options.platform, options.dump)] if options.platform or options.dump else []
    for table, columns in column_maps(options.columns or {}, TABLES).items():
        if (given := getattr(options, table)) is not None:
            reading = {
                "columns": columns,
                "encoding": check_encoding(options.encoding),
                "time_format": options.time_format,
            }
            trait = {"trait": options.scores_trait} if table == "scores" else {}
            sources += table_sources(folder.scratch, table, given, reading | trait)
    return sources
