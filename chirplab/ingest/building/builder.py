"""Builds each weekly table in turn, and accounts for every row."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from chirplab.core.errors import InputError
from chirplab.ingest.building.documents import write_documents
from chirplab.ingest.building.posts import write_posts
from chirplab.ingest.building.scores import SuppliedScores
from chirplab.ingest.building.ties import build_ties
from chirplab.ingest.calendar import UNDATED, end_time, midnight
from chirplab.ingest.database import Database
from chirplab.ingest.settings import LoadSettings
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, Copy, Funnel, Manifest, StoredTable, Ties
from chirplab.store.parquet import (
    ROWS_PER_SLICE,
    fingerprint,
    fingerprint_slices,
    read_frame,
    write_frame,
    write_frames,
)
from chirplab.store.post_scores import match_posts
from chirplab.store.scores import match_documents

PLACEHOLDERS = ["[deleted]", "[removed]", "[deleted by user]", "[removed by reddit]", "[ removed by reddit ]"]


@dataclass
class Builder:
    """Fills in `manifest`, whose copies and calendar are settled.

    For each copy, `shifts` moves its numbered weeks onto the calendar, and `groups` gives its peers.
    """

    folder: StudyFolder
    database: Database
    manifest: Manifest
    settings: LoadSettings
    shifts: Sequence[int]
    groups: Sequence[str]

    def build(self) -> tuple[int, int] | None:
        """Return the first and last week in which a tie begins."""
        manifest, database = self.manifest, self.database
        manifest.tables, manifest.funnels, manifest.weeks = {}, {}, 0
        manifest.text_changes, manifest.broken_links = {}, {}
        calendar = manifest.calendar or UNDATED
        start = date.fromisoformat(calendar.start)
        database.set(start=start, period=calendar.period, start_time=midnight(start, calendar.time_zone))
        database.set(
            end_time=end_time(self.settings.filters.end if manifest.calendar else None, calendar.time_zone),
            shifts=[*self.shifts, 0],
        )
        database.run("repeated_posts")
        supplied = SuppliedScores(self.folder, database, manifest, self.shifts, self.groups)
        agents = self._build_agents(supplied.weekly)
        if self._copies("posts"):
            self._build_posts()
        tie_weeks = self._build_ties()
        manifest.score_sets = [held for held in manifest.score_sets if held.scorer != SUPPLIED]
        if self._copies("scores"):
            self._count("scores", supplied.store(agents, self.settings.filters.end))
        match_documents(self.folder, manifest)
        match_posts(self.folder, manifest)
        return tie_weeks

    def _copies(self, table: str) -> list[Copy]:
        return [copy for copy in self.manifest.sources if copy.table == table and copy.rows_in]

    @property
    def _placeholders(self) -> list[str]:
        return [] if "placeholders" in self.settings.filters.keep else PLACEHOLDERS

    def _build_agents(self, supplied: pl.DataFrame) -> pl.Series:
        profiles, filters = self._profiles(), self.settings.filters
        for column, chosen in (("language", filters.agent_languages), ("gender", filters.genders)):
            if chosen and column not in profiles.columns:
                raise InputError(
                    f"The filters need each agent's {column}. "
                    f"Give --agents: a table with the columns agent and {column}."
                )
        filtered_by = pl.concat(
            [pl.DataFrame(schema=dict.fromkeys(["language", "gender"], pl.String)), profiles], how="diagonal"
        )
        self.database.put("profiles", filtered_by.select("agent", "language", "gender"))
        self.database.put("supplied", supplied.select("agent").unique().drop_nulls())
        languages = self.database.language_tags(filters.agent_languages)
        self.database.run(
            "filter_agents",
            languages=languages,
            genders=filters.genders,
            min_posts=filters.min_posts,
            placeholders=self._placeholders,
        )
        everyone = self.database.connection.table("everyone").pl()
        fates = dict(sorted(everyone["left_out"].drop_nulls().value_counts().iter_rows()))
        kept = everyone.filter(pl.col("left_out").is_null()).select("agent")
        if fates or self._copies("agents"):
            unread = sum((Counter(copy.dropped) for copy in self._copies("agents")), Counter[str]())
            self._record(
                "agents", Funnel(everyone.height + unread.total(), kept.height, dict(unread) | fates)
            )
        agents = kept.join(profiles, on="agent", how="left").sort("agent")
        file = write_frame(self.folder, "agents", agents)
        self.manifest.tables["agents"] = StoredTable(file, agents.height, fingerprint(agents))
        self.manifest.agents = kept.height
        return kept["agent"]

    def _profiles(self) -> pl.DataFrame:
        """Each attribute of an agent comes from the latest table that has both."""
        profiles = pl.DataFrame(schema={"agent": pl.String})
        for copy in self._copies("agents"):
            rows = read_frame(self.folder, copy.file)
            both = pl.concat([profiles, rows], how="diagonal_relaxed")
            untouched = profiles.select(
                "agent", *(name for name in profiles.columns if name not in rows.columns)
            )
            latest = both.unique("agent", keep="last").drop(untouched.columns[1:])
            profiles = latest.join(untouched, on="agent", how="left")
        return profiles.select("agent", *sorted(profiles.columns[1:]))

    def _build_posts(self) -> None:
        manifest = self.manifest
        fates = write_posts(self.folder, self.database, manifest, self.settings.filters, self._placeholders)
        self._count("posts", fates)
        if fates.get(None):  # threads may come without their texts, and with scores instead
            documents = manifest.tables["documents"] = write_documents(
                self.folder, manifest.tables["posts"].file
            )
            manifest.reach(read_frame(self.folder, documents.file, ["week"])["week"].max())

    def _build_ties(self) -> tuple[int, int] | None:
        built = build_ties(self.database, self.manifest.sources, self.settings)
        self.manifest.ties = built.ties if built else Ties()
        if built is None:
            return None
        self._count("follows", built.fates, built.replies)
        if built.spells.is_empty():
            return None
        file = write_frames(self.folder, "follows", built.with_ids(), ROWS_PER_SLICE)
        assert file
        digest = fingerprint_slices(built.with_ids()) + ("" if built.ties.directed else "-undirected")
        self.manifest.tables["follows"] = StoredTable(file, built.spells.height, digest)
        self.manifest.reach(built.last_week)
        return built.spells.select(pl.col("week").min(), last=pl.col("week").max()).row(0)

    def _count(self, table: str, fates: Mapping[str | None, int], derived: int = 0) -> None:
        """`fates` counts the copied and the `derived` rows by why they are dropped; None is kept."""
        copies = self._copies(table)
        dropped = sum((Counter(copy.dropped) for copy in copies), Counter[str]())
        dropped += Counter({reason: count for reason, count in fates.items() if reason})
        funnel = Funnel(
            sum(copy.rows_in for copy in copies) + derived, fates.get(None, 0), dict(sorted(dropped.items()))
        )
        self._record(table, funnel)

    def _record(self, table: str, funnel: Funnel) -> None:
        assert funnel.rows_in == funnel.kept + sum(funnel.dropped.values()), f"{table}: {funnel} loses rows"
        # A dump may have no ties, and threads no texts.
        is_optional = table == "posts" or (
            table == "follows" and all(copy.from_dump for copy in self._copies(table))
        )
        posts = self.manifest.tables.get("posts")
        if not (funnel.kept or (is_optional and posts and posts.rows)):
            reasons = "; ".join(f"{count:,} {reason}" for reason, count in funnel.dropped.items())
            raise InputError(
                f"No {table} are left of {funnel.rows_in:,} ({reasons}). Check the filters and dates."
            )
        self.manifest.funnels[table] = funnel
