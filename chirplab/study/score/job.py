"""Takes a study's unscored documents through a scorer, and stores the scores."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.progress import track
from chirplab.core.workers import open_executor
from chirplab.llm.errors import ServerTrouble
from chirplab.scoring.llm_scorer import NO_REPLY, LLMScorer
from chirplab.scoring.scorers import JOURNAL_FILE, open_scorer
from chirplab.store.folder import StudyFolder
from chirplab.store.scores import save_scores, unscored_documents
from chirplab.store.tables import document_keys, stream_documents
from chirplab.study.score.summary import ScoreEstimate, ScoreSummary
from chirplab.study.settings.score import ScoreKeywords

if TYPE_CHECKING:
    from chirplab.scoring.embedded.scorer import EmbeddedScorer

SECONDS_BETWEEN_SAVES = 15
WORK_PER_SAVE = 30  # a save rewrites the whole set, so the next waits this many times as long as it took
DOCUMENTS_PER_WORKER = 256  # in one call of the embedded scorer
KEYS = ["agent", "week", "text_hash"]

Weeks = Iterable[int] | None


def score_study(folder: StudyFolder, options: ScoreKeywords) -> ScoreSummary | ScoreEstimate:
    """Score, or with `dry_run` only count, the documents that the chosen scorer has not done."""
    with nullcontext() if options.dry_run else folder.writing():
        _check_documents(folder, options.chosen_weeks)
        with open_scorer(options, folder.journal / JOURNAL_FILE, options.dry_run) as scorer:
            if isinstance(scorer, LLMScorer):
                job: _LLMJob | _EmbeddedJob = _LLMJob(folder, options, scorer)
            else:
                job = _EmbeddedJob(folder, options, scorer)
            return job.estimate() if options.dry_run else job.run()


def _check_documents(folder: StudyFolder, weeks: Weeks) -> None:
    manifest = folder.manifest()
    if "documents" not in manifest.tables:
        raise InputError(f"{folder.path} has no posts to score. Load some with `chirplab load --posts`.")
    if weeks is not None and document_keys(folder, weeks).is_empty():
        raise InputError(f"The chosen weeks hold no documents. The study has weeks 1-{manifest.weeks}.")


class _Job:
    """What both scorers share: the documents that are due, and a tally of the rows saved."""

    def __init__(
        self, folder: StudyFolder, options: ScoreKeywords, scorer: "EmbeddedScorer | LLMScorer"
    ) -> None:
        self.folder, self.options, self.scorer = folder, options, scorer
        # An LLM's missing scores are looked at again; its journal says whether another attempt is due.
        self.due = self.unscored(options.chosen_weeks, retry_missing=isinstance(scorer, LLMScorer))
        self.scored = self.split = 0
        self.missing: Counter[str] = Counter()

    def unscored(self, weeks: Weeks, retry_missing: bool) -> pl.DataFrame:
        scorer = self.scorer
        keys = unscored_documents(
            self.folder, scorer.trait.name, scorer.name, scorer.provenance, weeks, retry_missing
        )
        return keys.select("agent", "week")

    def batches(self) -> Iterator[pl.DataFrame]:
        if self.due.height:
            for batch in stream_documents(self.folder, self.due):
                # A copy: a view of the keys would keep the whole batch's posts in memory.
                keys = batch.select(KEYS)
                yield pl.DataFrame(keys.to_dict(as_series=False), keys.schema).with_columns(batch["text"])

    def save(self, frames: list[pl.DataFrame]) -> None:
        if not any(frame.height for frame in frames):
            return
        rows = pl.concat(frames)
        save_scores(self.folder, self.scorer.trait.name, self.scorer.name, rows, self.scorer.provenance)
        self.scored += rows["score"].count()
        self.split += rows["note"].filter(rows["score"].is_not_null()).count()
        reasons = rows["note"].filter(rows["score"].is_null())
        self.missing.update(reasons.str.replace(r" \(.*", ""))  # a server's own words stay in the note

    def summary(self) -> ScoreSummary:
        manifest = self.folder.manifest()
        held = manifest.find_scores(self.scorer.trait.name, self.scorer.name)
        if held is None or held.provenance != self.scorer.provenance:
            earlier, unscored = 0, manifest.tables["documents"].rows
        else:
            earlier, unscored = held.scored - self.scored, held.unscored
        missing = dict(self.missing.most_common())
        return ScoreSummary(
            self.scorer.trait, self.scorer.name, self.scored, earlier, unscored, missing, self.split
        )


class _EmbeddedJob(_Job):
    scorer: "EmbeddedScorer"

    def estimate(self) -> ScoreEstimate:
        return ScoreEstimate(self.scorer.trait, self.scorer.name, self.due.height)

    def run(self) -> ScoreSummary:
        if self.due.height:
            options = self.options
            with open_executor(options.scheduler, options.workers, options.executor) as executor:
                self._score(executor)
        return self.summary()

    def _score(self, executor: Executor) -> None:
        finished: list[pl.DataFrame] = []
        next_save = time.monotonic() + SECONDS_BETWEEN_SAVES
        try:
            with track("Scoring with the embedded scorer", self.due.height) as advance:
                for batch in self._slices(DOCUMENTS_PER_WORKER * executor.workers):
                    finished.append(batch.select(KEYS).hstack(self.scorer.score(batch["text"], executor)))
                    advance(batch.height)
                    if (began := time.monotonic()) >= next_save:
                        self.save(finished)
                        finished, took = [], time.monotonic() - began
                        next_save = began + max(SECONDS_BETWEEN_SAVES, WORK_PER_SAVE * took)
        finally:
            self.save(finished)

    def _slices(self, size: int) -> Iterator[pl.DataFrame]:
        for batch in self.batches():
            yield from batch.iter_slices(size)


class _LLMJob(_Job):
    """Answers go to the journal as they arrive, and from there into the study however the job ends."""

    scorer: LLMScorer

    def estimate(self) -> ScoreEstimate:
        scorer, client = self.scorer, self.scorer.client
        usage = client.estimate(scorer.unanswered(self._texts()))
        documents = self.unscored(self.options.chosen_weeks, retry_missing=False).height
        return ScoreEstimate(
            scorer.trait,
            scorer.name,
            max(documents, min(self.due.height, usage.requests)),
            usage,
            client.endpoint.address,
        )

    def run(self) -> ScoreSummary:
        client = self.scorer.client
        try:
            on_order = self._ask()
        finally:
            unanswered = self._store()
        if unanswered.height:
            # Errors count against a document only if the server could score others.
            if not (self.scored or self.summary().already_scored):
                raise ServerTrouble(
                    f"{client.endpoint.address} gave {unanswered['note'][0]}. Check it, then run this again."
                )
            self.save([unanswered])
        return replace(self.summary(), usage=client.usage, left_out=client.wire.rejected, on_order=on_order)

    def _ask(self) -> int:
        """Return the number of requests left on order."""
        options = self.options
        if options.batch or options.forget_batches:
            from chirplab.llm.batch.job import BatchJob

            batches = BatchJob(self.scorer.client)
            if options.forget_batches:
                batches.forget()
            if options.batch:
                batches.advance(
                    lambda: self.scorer.unanswered(self._texts()), options.wait, options.batch_tokens
                )
                return batches.on_order
        self.scorer.ask(self._texts(), self.due.height)
        return 0

    def _store(self) -> pl.DataFrame:
        """Save what the journal settles, and return the rows that got only errors."""
        held = self.folder.manifest().find_scores(self.scorer.trait.name, self.scorer.name)
        if held and held.provenance != self.scorer.provenance:
            # Saving replaces the whole set, so every week that the journal can answer goes into it.
            self.due = self.unscored(None, retry_missing=True)
        frames = [batch.select(KEYS).hstack(self.scorer.recall(batch["text"])) for batch in self.batches()]
        if not frames:
            return pl.DataFrame()
        rows, unanswered = pl.concat(frames), pl.col("note").str.starts_with(NO_REPLY)
        self.save([rows.filter(pl.col("score").is_not_null() | ~unanswered)])
        return rows.filter(unanswered)

    def _texts(self) -> Iterator[str]:
        for batch in self.batches():
            yield from batch["text"]
