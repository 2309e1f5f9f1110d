"""What the checks of a scorer need from it."""

from collections.abc import Iterable
from typing import Any, Protocol

import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.progress import track
from chirplab.core.workers import as_executor
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.scoring.traits import Trait

TEXTS_PER_WORKER = 256  # between two reports of progress


class Scorer(Protocol):
    trait: Trait

    @property
    def name(self) -> str: ...

    def score(self, texts: Iterable[str | None], executor: Executor | None = None) -> pl.DataFrame: ...

    def second_run(self) -> "Scorer": ...


def scorer_settings(scorer: Scorer) -> dict[str, Any]:
    return {"trait": scorer.trait.name, "scorer": scorer.name}


def score_with_progress(scorer: Scorer, texts: list[str], executor: Executor | None) -> pl.DataFrame:
    """`score` and `note` for each text. An LLM scorer shows its own progress."""
    if isinstance(scorer, EmbeddedScorer) and texts:
        executor, parts = as_executor(executor), []
        size = TEXTS_PER_WORKER * executor.workers
        with track("Checking the embedded scorer", len(texts)) as advance:
            for first in range(0, len(texts), size):
                parts.append(scorer.score(texts[first : first + size], executor))
                advance(parts[-1].height)
        rows = pl.concat(parts)
    else:
        rows = scorer.score(texts, executor)
    return rows.select(pl.col("score").cast(pl.Float64), "note")
