"""From the copied rows to the study's agents, documents, ties and ready-made scores."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import polars as pl

from chirplab.core.errors import InputError
from chirplab.ingest.calendar import end_time, midnight, week_of
from chirplab.ingest.database import Database
from chirplab.ingest.documents import POSTS_PER_BATCH, write_documents
from chirplab.ingest.filters import Filters
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, Copy, Funnel, Manifest, StoredTable
from chirplab.store.parquet import fingerprint, read_frame, write_frame
from chirplab.store.scores import conform, match_documents, put_scores

REPLACED = "replaced by a later row"


@dataclass
class Builder:
    """Fills in `manifest`, whose sources and calendar are settled."""

    folder: StudyFolder
    database: Database
    manifest: Manifest
    filters: Filters

    def build(self) -> None:
        manifest, calendar = self.manifest, self.manifest.calendar
        manifest.tables, manifest.funnels, manifest.weeks = {}, {}, 0
        if calendar:
            start = date.fromisoformat(calendar.start)
            self.database.set(
                start=start, period=calendar.period, start_time=midnight(start, calendar.time_zone)
            )
            self.database.set(end_time=end_time(self.filters.end, calendar.time_zone))
        self.database.run("repeated_posts")
        supplied = self._supplied_scores()
        agents = self._build_agents(supplied)
        if self._sources("posts"):
            self._build_documents()
        if self._sources("follows"):
            self._build_follows()
        self._build_scores(supplied, agents)
        match_documents(self.folder, manifest)

    def _sources(self, table: str) -> list[Copy]:
        return sorted(
            (source for source in self.manifest.sources if source.table == table),
            key=lambda source: source.load,
        )

    def _build_agents(self, supplied: pl.DataFrame) -> pl.Series:
        profiles, filters = self._profiles(), self.filters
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
        self.database.put("supplied", supplied.select("agent"))
        languages = self.database.language_tags(filters.agent_languages)
        self.database.run(
            "filter_agents", languages=languages, genders=filters.genders, min_posts=filters.min_posts
        )
        everyone = self.database.connection.table("everyone").pl()
        fates = dict(sorted(everyone["left_out"].drop_nulls().value_counts().iter_rows()))
        kept = everyone.filter(pl.col("left_out").is_null()).select("agent")
        if fates or self._sources("agents"):
            unread = sum((Counter(source.dropped) for source in self._sources("agents")), Counter[str]())
            self._record(
                "agents", Funnel(everyone.height + unread.total(), kept.height, dict(unread) | fates)
            )
        self._save("agents", kept.join(profiles, on="agent", how="left").sort("agent"))
        self.manifest.agents = kept.height
        return kept["agent"]

    def _profiles(self) -> pl.DataFrame:
        """Each attribute of an agent comes from the latest table that has both."""
        profiles = pl.DataFrame(schema={"agent": pl.String})
        for source in self._sources("agents"):
            rows = read_frame(self.folder, source.file)
            both = pl.concat([profiles, rows], how="diagonal_relaxed")
            untouched = profiles.select(
                "agent", *(name for name in profiles.columns if name not in rows.columns)
            )
            latest = both.unique("agent", keep="last").drop(untouched.columns[1:])
            profiles = latest.join(untouched, on="agent", how="left")
        return profiles.select("agent", *sorted(profiles.columns[1:]))

    def _build_documents(self) -> None:
        self._count("posts", self.database.run("sift_posts").fetchall())
        posts = self.database.run("ordered_posts").to_arrow_reader(POSTS_PER_BATCH)
        documents = self.manifest.tables["documents"] = write_documents(self.folder, posts)
        self._reach(read_frame(self.folder, documents.file, ["week"])["week"])

    def _build_follows(self) -> None:
        fates = dict(self.database.run("sift_follows").fetchall())
        spells = self.database.frame("spells")
        lasting = spells.filter(pl.col("end_week").ne_missing(pl.col("week")))
        undone = 2 * (spells.height - lasting.height)
        self._count(
            "follows",
            (fates | {None: fates.get(None, 0) - undone, "undone within their week": undone}).items(),
        )
        if lasting.height:
            self._save("follows", lasting)
            self._reach(pl.concat([lasting["week"], lasting["end_week"].drop_nulls()]))

    def _supplied_scores(self) -> pl.DataFrame:
        """All ready-made rows, with their `trait` and the reason, if any, why each is `dropped`."""
        parts = [conform(pl.DataFrame({"agent": []})).with_columns(trait=pl.lit(""), load=0, replaced=False)]
        for source in self._sources("scores"):
            replaced = pl.any_horizontal(
                pl.lit(False), *(pl.col("week").is_between(first, last) for first, last in source.replaced)
            )
            rows = conform(read_frame(self.folder, source.file))
            parts.append(
                rows.with_columns(
                    trait=pl.lit(source.reading["file"]["trait"]), load=source.load, replaced=replaced
                )
            )
        scores, key = pl.concat(parts), ["trait", "agent", "week"]
        if len(parts) == 2:
            return scores
        clash = scores.group_by(*key, "load").agg(pl.col("score").n_unique()).filter(pl.col("score") > 1)
        if clash.height:
            agent, week = clash.sort(key).select("agent", "week").row(0)
            raise InputError(
                f"Two score files disagree on agent {agent!r}, week {week}. "
                "Keep one row for each agent and week."
            )
        return scores.with_columns(replaced=pl.col("replaced") | ~pl.struct(key).is_last_distinct())

    def _build_scores(self, supplied: pl.DataFrame, agents: pl.Series) -> None:
        manifest, end = self.manifest, self.filters.end
        manifest.score_sets = [held for held in manifest.score_sets if held.scorer != SUPPLIED]
        if not self._sources("scores"):
            return
        late = (
            pl.col("week") > week_of(date.fromisoformat(end), manifest.calendar)
            if end and manifest.calendar
            else False
        )
        sifted = supplied.with_columns(
            dropped=pl.when("replaced").then(pl.lit(REPLACED))
            .when(late).then(pl.lit("after the end"))
            .when(~pl.col("agent").is_in(agents.implode())).then(pl.lit("of agents who were left out"))
        )  # fmt: skip
        self._count("scores", sifted["dropped"].value_counts().sort("dropped").iter_rows())
        kept = sifted.filter(pl.col("dropped").is_null())
        kept = kept.with_columns(note=pl.when(pl.col("score").is_null()).then(pl.lit("blank in the file")))
        for (trait,), rows in kept.group_by("trait"):
            put_scores(self.folder, manifest, trait, SUPPLIED, conform(rows), {})
        self._reach(kept["week"])

    def _count(self, table: str, fates: Iterable[tuple[str | None, int]]) -> None:
        counts, sources = dict(fates), self._sources(table)
        dropped = sum((Counter(source.dropped) for source in sources), Counter[str]())
        dropped += Counter({reason: count for reason, count in counts.items() if reason})
        self._record(
            table, Funnel(sum(source.rows_in for source in sources), counts.get(None, 0), dict(dropped))
        )

    def _record(self, table: str, funnel: Funnel) -> None:
        assert funnel.rows_in == funnel.kept + sum(funnel.dropped.values()), f"{table}: {funnel} loses rows"
        from_dump = all(source.from_dump for source in self._sources(table))
        if not funnel.kept and not (table == "follows" and from_dump and "documents" in self.manifest.tables):
            reasons = "; ".join(f"{count:,} {reason}" for reason, count in funnel.dropped.items())
            raise InputError(
                f"No {table} are left of {funnel.rows_in:,} ({reasons}). Check the filters and dates."
            )
        self.manifest.funnels[table] = funnel

    def _save(self, name: str, frame: pl.DataFrame) -> None:
        self.manifest.tables[name] = StoredTable(
            write_frame(self.folder, name, frame), frame.height, fingerprint(frame)
        )

    def _reach(self, week: pl.Series) -> None:
        self.manifest.weeks = max(self.manifest.weeks, int(week.to_numpy().max()))
