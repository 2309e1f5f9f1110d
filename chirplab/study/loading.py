"""Loading logs into a study, and reading its tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from chirplab.core.errors import InputError
from chirplab.core.options import takes
from chirplab.store.filters import with_preset
from chirplab.store.manifest import Funnel, Manifest
from chirplab.study.base import StudyBase
from chirplab.study.load_options import LoadOptions
from chirplab.study.status import Status, describe_data, describe_outdated

if TYPE_CHECKING:
    import polars as pl

    from chirplab.store.offers import Offer

__all__ = ["LoadOptions", "LoadSummary", "Loading"]

SETTINGS = (
    "start",
    "end",
    "time_zone",
    "period",
    "kinds",
    "languages",
    "agent_languages",
    "genders",
    "min_posts",
)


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


class Loading(StudyBase):
    @takes(LoadOptions)
    def load(self, options: LoadOptions) -> LoadSummary:
        """Add logs to the study, or change its filters. If anything is wrong, the study stays as it was."""
        from chirplab.store.load import Load

        settings = with_preset(options.preset, {name: getattr(options, name) for name in SETTINGS})
        with self.folder.writing(create=True):
            offers = self._offers(options)
            if not offers and (options.replace or not self.folder.exists):
                raise InputError(
                    "There is nothing to load. Give --posts and --follows, or --platform and --dump."
                )
            manifest, changed, notes = Load(
                self.folder, offers, settings, options.replace, options.skip_bad_rows
            ).run()
        return LoadSummary(manifest, changed, notes)

    def follows(self) -> "pl.DataFrame":
        """Each spell of a tie: `follower`, `followee`, `week` and `end_week` (null while it lasts)."""
        from chirplab.store import tables

        return tables.follows(self.folder)

    def documents(self, weeks: Iterable[int] | None = None) -> "pl.DataFrame":
        """Each agent's posts of each week, or of the listed `weeks`: `agent`, `week` and `text`."""
        from chirplab.store import tables

        return tables.documents(self.folder, weeks)

    def agents(self) -> "pl.DataFrame":
        """Everyone who passed the filters: `agent`, then any attributes."""
        from chirplab.store import tables

        return tables.agents(self.folder)

    def scores(self, trait: str | None = None, scorer: str | None = None) -> "pl.DataFrame":
        """One set of scores: `agent`, `week`, `score`, `rationale`, `note` and `text_hash`.

        Name the `trait` or `scorer` if the study has several sets. Where a document got no score,
        `score` is null and `note` says why.
        """
        from chirplab.store.scores import read_scores

        return read_scores(self.folder, trait, scorer)

    def status(self) -> Status:
        """What is done, what is out of date, and what comes next."""
        return Status(self.path, self.folder.manifest())

    def _offers(self, options: LoadOptions) -> "list[Offer]":
        from chirplab.store.offers import column_maps, dump_offer, table_offers
        from chirplab.store.reader import check_encoding

        offers = [dump_offer(options.platform, options.dump)] if options.platform or options.dump else []
        for table, columns in column_maps(options.columns or {}).items():
            if (given := getattr(options, table)) is not None:
                reading = {
                    "columns": columns,
                    "encoding": check_encoding(options.encoding),
                    "time_format": options.time_format,
                }
                trait = {"trait": options.scores_trait} if table == "scores" else {}
                offers += table_offers(self.folder.scratch, table, given, reading | trait)
        return offers
