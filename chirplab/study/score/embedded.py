"""Scoring a study with the embedded scorer: each post is embedded once, and every trait reads the result."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.progress import track
from chirplab.core.workers import open_executor
from chirplab.scoring.embedded.download import MODEL
from chirplab.scoring.embedded.embeddings import embedding_kind, stream_embeddings
from chirplab.scoring.embedded.fast import fit_table, sample_sizes, score_by_table
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.store.embeddings import add_embeddings, lacking_embeddings, stream_stored_embeddings
from chirplab.store.folder import StudyFolder
from chirplab.store.keyed import distinct, post_keys, stream_posts
from chirplab.store.post_scores import save_post_scores, unscored_posts
from chirplab.store.scores import unscored_documents
from chirplab.study.load_state import ensure_posts
from chirplab.study.score.summary import ScoreEstimate
from chirplab.study.settings.score import ScoreKeywords

POSTS_PER_PART = 32_768
SECONDS_BETWEEN_SAVES = 15


def embed_study(folder: StudyFolder, encoder: str, keys: np.ndarray, executor: Executor) -> None:
    """Store the embeddings that the study lacks for the sorted `keys`. However this ends, those made stay."""
    kind = embedding_kind(encoder)
    if not len(lacking := lacking_embeddings(folder, kind, keys)):
        return
    made: list[pl.DataFrame] = []
    saved = time.monotonic()
    try:
        for embedded in stream_embeddings(encoder, stream_posts(folder, lacking), len(lacking), executor):
            made.append(embedded)
            if sum(map(len, made)) >= POSTS_PER_PART or time.monotonic() > saved + SECONDS_BETWEEN_SAVES:
                part, made, saved = made, [], time.monotonic()
                add_embeddings(folder, kind, part)
    finally:
        add_embeddings(folder, kind, made)


def embedded_posts(folder: StudyFolder, encoder: str, keys: np.ndarray, executor: Executor) -> pl.DataFrame:
    """The embeddings of a sample of posts, in the order of their sorted `keys`."""
    embed_study(folder, encoder, keys, executor)
    return pl.concat(stream_stored_embeddings(folder, embedding_kind(encoder), keys)).sort("key")


class EmbeddedJob:
    def __init__(self, folder: StudyFolder, options: ScoreKeywords, scorer: EmbeddedScorer) -> None:
        self.folder, self.options, self.scorer, self.name = folder, options, scorer, scorer.name
        if options.fast and scorer.encoder != MODEL:
            raise InputError(f"--fast works with the default model, not {scorer.encoder}. Give --unset fast.")
        if not options.dry_run:
            ensure_posts(folder)
        self.provenance = scorer.provenance
        manifest = folder.manifest()
        # The keys are hashes, so the first in order are a random sample that changes little as posts come.
        keys = distinct(post_keys(folder, manifest)["key"]) if options.fast else np.empty(0)
        self.samples = [keys[:size].copy() for size in sample_sizes(len(keys))]
        if self.samples:  # the table is fitted to the posts, so other posts make another scorer
            self.provenance |= {"fast": manifest.tables["posts"].fingerprint}
        self._set = scorer.trait.name, scorer.name

    def due_documents(self) -> pl.DataFrame:
        return unscored_documents(self.folder, *self._set, self.provenance, self.options.chosen_weeks)

    def estimate(self) -> ScoreEstimate:
        return ScoreEstimate(self.scorer.trait, self.name, self.due_documents().height)

    def run(self) -> dict[str, Any]:
        options = self.options
        due = unscored_posts(self.folder, *self._set, self.provenance, options.chosen_weeks)
        if len(due):
            self.scorer.scale  # noqa: B018 (a fault in the trait shows before the long wait)
            with open_executor(options.scheduler, options.workers, options.executor) as executor:
                (self._score_fast if self.samples else self._score_in_full)(due, executor)
        return {}

    def _score_in_full(self, due: np.ndarray, executor: Executor) -> None:
        try:
            embed_study(self.folder, self.scorer.encoder, due, executor)
        except KeyboardInterrupt:
            self._score_embedded(due)
            raise
        self._score_embedded(due)

    def _score_embedded(self, due: np.ndarray) -> None:
        scale = self.scorer.scale
        stored = stream_stored_embeddings(self.folder, embedding_kind(scale.encoder), due)
        rows = (scale.rows(scale.position(posts), posts).with_columns(posts["key"]) for posts in stored)
        self._save(rows, len(due))

    def _score_fast(self, due: np.ndarray, executor: Executor) -> None:
        samples = (embedded_posts(self.folder, MODEL, keys, executor) for keys in self.samples)
        table, check = fit_table(self.scorer.scale, samples)
        rows = executor.stream(score_by_table, table, stream_posts(self.folder, due))
        self._save(rows, len(due), {"fast": check})

    def _save(
        self, batches: Iterator[pl.DataFrame], total: int, details: dict[str, Any] | None = None
    ) -> None:
        def with_progress() -> Iterator[pl.DataFrame]:
            with track("Scoring posts", total) as advance:
                for rows in batches:
                    yield rows
                    advance(rows.height)

        save_post_scores(self.folder, *self._set, with_progress(), self.provenance, details)
