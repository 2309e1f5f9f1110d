"""The step that fits a study's headline estimates again under other choices."""

from dataclasses import replace

import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.options import fields_of
from chirplab.ingest.load import rebuild
from chirplab.scoring.documents import document_scores
from chirplab.sensitivity.robustness.check import refit
from chirplab.sensitivity.robustness.options import FOREVER, Grid
from chirplab.sensitivity.robustness.result import RobustnessResult
from chirplab.sensitivity.robustness.timing import in_other_periods
from chirplab.sensitivity.robustness.variants import Alternatives
from chirplab.store import tables
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import POSTS, ScoreSet
from chirplab.store.posts import read_posts
from chirplab.study.analyze.noise import weekly_scores
from chirplab.study.sensitivity.subject import Subject
from chirplab.study.settings.sensitivity import RobustnessKeywords

AUTHORED = ["agent", "time"]


def robustness_step(folder: StudyFolder, options: RobustnessKeywords) -> RobustnessResult:
    with folder.writing():
        subject, grid = Subject.of(folder, options), Grid(**fields_of(Grid, options))
        manifest, scores = subject.manifest, subject.scores
        rivals = [
            held
            for held in manifest.score_sets
            if held.trait == scores.trait and held != scores and held.scored
        ]
        period = manifest.calendar.period if manifest.calendar else 7
        uneven = [days for days in grid.periods or () if days % period] if _can_be_recut(subject) else []

        def run(executor: Executor) -> RobustnessResult:
            others = Alternatives(
                period,
                {days: _recut(subject, days, days / period) for days in uneven},
                {_name(held): (weekly_scores(folder, held), _scored_posts(folder, held)) for held in rivals},
                tables.agents(folder),
            )
            return refit(subject.evidence(), grid, others, executor)

        used = ["agents"] * bool(grid.groups) + ["posts"] * bool(uneven)
        return subject.check("robustness", grid, run, *used, *rivals)


def _name(scores: ScoreSet) -> str:
    return scores.scorer + f" ({scores.unscored:,} documents unscored)" * scores.behind


def _scored_posts(folder: StudyFolder, scores: ScoreSet) -> pl.DataFrame | None:
    return (
        read_posts(folder, scores.trait, scores.scorer, text=False) if POSTS in scores.further_files else None
    )


def _can_be_recut(subject: Subject) -> bool:
    sources = subject.manifest.sources
    return POSTS in subject.scores.further_files and all(
        copy.form == "time" for copy in sources if copy.table in ("posts", "follows") and copy.rows_in
    )


def _recut(subject: Subject, days: int, length: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The follows and scores of a load with this period. The study does not keep them."""
    folder, manifest = subject.folder, subject.manifest
    loaded = manifest.loaded | {"calendar": manifest.loaded["calendar"] | {"period": days}}
    if manifest.ties.kind == "interactions":
        loaded["ties"] = loaded["ties"] | {
            "tie_memory": in_other_periods(manifest.ties.memory or FOREVER, length)
        }
    recut = rebuild(folder, replace(manifest, loaded=loaded))
    weeks = tables.stored_table(folder, recut, "posts", [*AUTHORED, "week"]).unique(AUTHORED)
    posts = read_posts(folder, subject.scores.trait, subject.scores.scorer, text=False).drop_nulls("score")
    scores = document_scores(posts.join(weeks, on=AUTHORED, maintain_order="left"))
    return tables.stored_table(folder, recut, "follows"), scores
