"""Ready-made scores, given by week, by date or by post, as the study's sets of scores."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

import polars as pl

from chirplab.core.errors import InputError
from chirplab.ingest.calendar import week_of
from chirplab.ingest.database import Database
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, Manifest
from chirplab.store.parquet import read_frame, write_frame
from chirplab.store.scores import put_scores
from chirplab.store.tables import stored_table

ROWS = pl.Schema(
    {
        **dict.fromkeys(["trait", "agent", "post_id", "rationale", "group"], pl.String()),
        **dict.fromkeys(["week", "time", "n_posts"], pl.Int64()),
        **dict.fromkeys(["score", "std_error"], pl.Float64()),
        "replaced": pl.Boolean(),
    }
)
KEY = ["trait", "agent", "week", "time", "post_id"]
SCORE = pl.col("score")


class SuppliedScores:
    """`weekly` has every supplied row. Those given by post have no agent or week until `store`."""

    def __init__(
        self,
        folder: StudyFolder,
        database: Database,
        manifest: Manifest,
        shifts: Sequence[int],
        groups: Sequence[str],
    ) -> None:
        self.folder, self.manifest = folder, manifest
        parts = [ROWS.to_frame()]
        for copy, shift, group in zip(manifest.sources, shifts, groups, strict=True):
            if copy.table == "scores":
                rows = pl.concat([parts[0], read_frame(folder, copy.file)], how="diagonal_relaxed").cast(ROWS)
                spans = (pl.col("week").is_between(first, last) for first, last in copy.replaced)
                parts.append(
                    rows.with_columns(
                        pl.col("week") + shift,
                        trait=pl.lit(copy.reading["file"]["trait"]),
                        group=pl.lit(group),
                        replaced=pl.any_horizontal(pl.lit(False), *spans),
                    )
                )
        rows = pl.concat(parts)
        if len(parts) > 2:
            _refuse_disagreement(rows)
            # A later gap fills nothing in, so it replaces no score.
            ordered = rows.sort(SCORE.is_not_null(), maintain_order=True)
            rows = ordered.with_columns(replaced=pl.col("replaced") | ~pl.struct(KEY).is_last_distinct())
        if rows["time"].count():
            database.put("score_times", rows.select("time"))
            weeks = database.connection.sql(
                "SELECT if(time < getvariable('start_time'), 0, week_of(time)) FROM score_times"
            ).pl()
            rows = rows.with_columns(week=pl.coalesce("week", weeks.to_series()))
        self.weekly = rows

    def store(self, agents: pl.Series, end: str | None) -> Counter[str | None]:
        """Enter each trait's set in the manifest, and count the rows by their fate."""
        rows, calendar = self._with_authors(), self.manifest.calendar
        late = pl.col("week") > week_of(date.fromisoformat(end), calendar) if end and calendar else False
        rows = rows.with_columns(
            dropped=pl.when("replaced").then(pl.lit("replaced by a later row"))
            .when(pl.col("agent").is_null()).then(pl.lit("of a post that the study does not hold"))
            .when(pl.col("week") < 1).then(pl.lit("before the start"))
            .when(late).then(pl.lit("after the end"))
            .when(~pl.col("agent").is_in(agents.implode())).then(pl.lit("of agents who were left out"))
        )  # fmt: skip
        kept = rows.filter(pl.col("dropped").is_null())
        for trait in kept["trait"].unique():
            of_trait = kept.filter(trait=trait)  # which copies nothing where there is one trait
            by_post = of_trait.drop_nulls("post_id").select("post_id", "score").sort("post_id")
            files = {"posts": write_frame(self.folder, "post-scores", by_post)} if by_post.height else {}
            weekly = _by_week(of_trait).with_columns(
                note=pl.when(SCORE.is_null()).then(pl.lit("blank in the file"))
            )
            put_scores(self.folder, self.manifest, trait, SUPPLIED, [weekly], {}, further_files=files)
        self.manifest.reach(kept["week"].max())
        return Counter(dict(rows["dropped"].value_counts().iter_rows()))

    def _with_authors(self) -> pl.DataFrame:
        if not self.weekly["post_id"].count():
            return self.weekly
        posts = stored_table(self.folder, self.manifest, "posts", ["post_id", "agent", "week"]).unique()
        shared = posts.filter(pl.col("post_id").is_duplicated()).join(self.weekly, on="post_id", how="semi")
        if shared.height:
            raise InputError(
                f"The scores name the post {shared['post_id'].min()!r}, but several posts have that id. "
                "Give each post an id of its own."
            )
        rows = self.weekly.join(posts, on="post_id", how="left", suffix="_of_post")
        return rows.with_columns(pl.coalesce(name, f"{name}_of_post") for name in ("agent", "week"))


def _refuse_disagreement(rows: pl.DataFrame) -> None:
    clash = rows.group_by(*KEY, "group").agg(SCORE.drop_nulls().n_unique()).filter(SCORE > 1)
    if clash.height:
        row = clash.sort(KEY).select(KEY[1:]).row(0, named=True)
        shown = ", ".join(f"{name} {value!r}" for name, value in row.items() if value is not None)
        raise InputError(
            f"Two score files disagree on {shown}. Keep one row for each, or load the one that should count "
            "last, alone."
        )


def _by_week(rows: pl.DataFrame) -> pl.DataFrame:
    """Where an agent has several posts or dates in a week, their mean, weighted by any numbers of posts."""
    if not (rows["time"].count() or rows["post_id"].count()):
        return rows
    posts = pl.coalesce("n_posts", pl.when(pl.col("post_id").is_not_null()).then(1))
    weight = pl.when(SCORE.is_not_null()).then(posts.fill_null(1))
    known = pl.col("std_error").count() == SCORE.count()
    return (
        rows.sort("time", "post_id")
        .group_by("agent", "week", maintain_order=True)
        .agg(
            score=((SCORE * weight).sum() / weight.sum()).fill_nan(None),
            std_error=pl.when(known)
            .then((pl.col("std_error") * weight).pow(2).sum().sqrt() / weight.sum())
            .fill_nan(None),
            n_posts=pl.when(posts.filter(SCORE.is_not_null()).count() > 0).then(weight.sum()),
            rationale=pl.when(pl.len() == 1).then(pl.col("rationale").first()),
        )
    )
