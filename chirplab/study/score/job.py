"""Takes a study's unscored documents through a scorer, and stores the scores."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

import polars as pl

from chirplab.core.errors import InputError
from chirplab.scoring.llm_scorer import LLMScorer
from chirplab.scoring.scorers import JOURNAL_FILE, open_scorer
from chirplab.store.folder import StudyFolder
from chirplab.store.parquet import read_frame
from chirplab.store.post_scores import count_reasons
from chirplab.store.scores import matching_set
from chirplab.store.tables import document_keys
from chirplab.study.score.embedded import EmbeddedJob
from chirplab.study.score.llm import LLMJob
from chirplab.study.score.summary import ScoreEstimate, ScoreSummary
from chirplab.study.settings.score import ScoreKeywords


def score_study(folder: StudyFolder, options: ScoreKeywords) -> ScoreSummary | ScoreEstimate:
    """Score, or with `dry_run` only count, the documents that the chosen scorer has not done."""
    with nullcontext() if options.dry_run else folder.writing():
        check_documents(folder, options.chosen_weeks)
        with open_scorer(options, folder.journal / JOURNAL_FILE, options.dry_run) as scorer:
            job = (
                LLMJob(folder, options, scorer)
                if isinstance(scorer, LLMScorer)
                else EmbeddedJob(folder, options, scorer)
            )
            if options.dry_run:
                return job.estimate()
            due = job.due_documents()
            spending = job.run()
            return replace(_summary(folder, job, due), **spending)


def check_documents(folder: StudyFolder, weeks: Iterable[int] | None) -> None:
    manifest = folder.manifest()
    if "documents" not in manifest.tables or not manifest.tables["documents"].rows:
        raise InputError(f"{folder.path} has no posts to score. Load some with `chirplab load --posts`.")
    if weeks is not None and document_keys(folder, weeks).is_empty():
        raise InputError(f"The chosen weeks hold no documents. The study has weeks 1-{manifest.weeks}.")


def _summary(folder: StudyFolder, job: EmbeddedJob | LLMJob, due: pl.DataFrame) -> ScoreSummary:
    """What has become of the documents that were `due`."""
    manifest, trait = folder.manifest(), job.scorer.trait
    held = matching_set(manifest, trait.name, job.name, job.provenance)
    if held is None:
        return ScoreSummary(trait, job.name, 0, 0, manifest.tables["documents"].rows)
    rows = read_frame(folder, held.file, ["agent", "week", "score", "note"])
    rows = rows.join(due, on=["agent", "week"], how="semi")
    scored, missing = rows.drop_nulls("score"), rows.filter(pl.col("score").is_null())
    return ScoreSummary(
        trait,
        job.name,
        scored.height,
        held.scored - scored.height,
        held.unscored,
        count_reasons(missing["note"]),
        scored["note"].count(),
        details=held.details,
    )
