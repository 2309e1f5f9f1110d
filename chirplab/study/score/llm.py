"""Scoring a study with an LLM. Answers go to the journal as they arrive, and from there into the study."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import polars as pl

from chirplab.core.wording import counted
from chirplab.llm.errors import ServerTrouble
from chirplab.scoring.llm_scorer import NO_REPLY, LLMScorer
from chirplab.store.folder import StudyFolder
from chirplab.store.keyed import stream_posts
from chirplab.store.post_scores import save_post_scores, unscored_posts
from chirplab.store.scores import matching_set, save_scores, unscored_documents
from chirplab.store.tables import stream_documents
from chirplab.study.load_state import ensure_posts
from chirplab.study.score.summary import ScoreEstimate
from chirplab.study.settings.score import ScoreKeywords

Weeks = Iterable[int] | None


def ask(scorer: LLMScorer, options: ScoreKeywords, texts: Callable[[], Iterable[str]], total: int) -> int:
    """Get the answers for `texts` into the journal, and return the number of requests left on order."""
    if options.batch or options.forget_batches:
        from chirplab.llm.batch.job import BatchJob

        batches = BatchJob(scorer.client)
        if options.forget_batches:
            batches.forget()
        if options.batch:
            batches.advance(lambda: scorer.unanswered(texts()), options.wait, options.batch_tokens)
            return batches.on_order
    scorer.ask(texts(), total)
    return 0


class LLMJob:
    """Asks about each document or, with `each_post`, each distinct post.

    Missing scores are due again; the journal says whether another attempt is.
    """

    def __init__(self, folder: StudyFolder, options: ScoreKeywords, scorer: LLMScorer) -> None:
        self.folder, self.options, self.scorer = folder, options, scorer
        self.name = options.set_name(scorer.name)
        self._set = scorer.trait.name, self.name
        if options.each_post:
            ensure_posts(folder)
        self._due = self._unscored(options.chosen_weeks)

    @property
    def provenance(self) -> dict[str, Any]:
        return self.scorer.provenance

    def due_documents(self, retry_missing: bool = True) -> pl.DataFrame:
        weeks = self.options.chosen_weeks
        return unscored_documents(self.folder, *self._set, self.provenance, weeks, retry_missing)

    def estimate(self) -> ScoreEstimate:
        scorer, client = self.scorer, self.scorer.client
        usage = client.estimate(scorer.unanswered(self._texts()))
        documents = max(self.due_documents(False).height, min(self.due_documents().height, usage.requests))
        return ScoreEstimate(scorer.trait, self.name, documents, usage, client.endpoint.address)

    def run(self) -> dict[str, Any]:
        """Return the summary's fields on spending."""
        client = self.scorer.client
        if self.options.each_post and len(self._due):
            print(f"Scoring {counted(len(self._due), 'post')} one by one. Estimate: {self.estimate().usage}.")
        unanswered: list[pl.DataFrame] = []
        try:
            on_order = ask(self.scorer, self.options, self._texts, len(self._due))
        finally:
            self._save(self._settled(unanswered))
        if unanswered:
            # Errors count against a text only if the server could score others.
            held = matching_set(self.folder.manifest(), *self._set, self.provenance)
            if not (held and held.scored):
                note = unanswered[0]["note"][0]
                raise ServerTrouble(f"{client.endpoint.address} gave {note}. Check it, then run this again.")
            self._save(unanswered)
        return {"usage": client.usage, "left_out": client.wire.rejected, "on_order": on_order}

    def _settled(self, unanswered: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield the rows that the journal settles, and add to `unanswered` those that got only errors."""
        held = self.folder.manifest().find_scores(*self._set)
        if held and held.provenance != self.provenance:
            # Saving replaces the whole set, so every week that the journal can answer goes into it.
            self._due = self._unscored(None)
        no_reply = pl.col("note").str.starts_with(NO_REPLY)
        for batch in self._batches():
            rows = batch.drop("text").hstack(self.scorer.recall(batch["text"]))
            if (failed := rows.filter(no_reply)).height:
                unanswered.append(failed)
            yield rows.filter(pl.col("score").is_not_null() | ~no_reply)

    def _unscored(self, weeks: Weeks) -> Any:
        unscored = unscored_posts if self.options.each_post else unscored_documents
        return unscored(self.folder, *self._set, self.provenance, weeks, retry_missing=True)

    def _batches(self) -> Iterator[pl.DataFrame]:
        if self.options.each_post:
            yield from stream_posts(self.folder, self._due)
        elif len(self._due):
            yield from (batch.drop("posts") for batch in stream_documents(self.folder, self._due))

    def _texts(self) -> Iterator[str]:
        for batch in self._batches():
            yield from batch["text"]

    def _save(self, batches: Iterable[pl.DataFrame]) -> None:
        save = save_post_scores if self.options.each_post else save_scores
        save(self.folder, *self._set, batches, self.provenance)
