"""What the checks of a scorer need from it."""

from collections.abc import Iterable
from typing import Any, Protocol

import polars as pl

from chirplab.core.executor import Executor
from chirplab.scoring.traits import Trait


class Scorer(Protocol):
    trait: Trait

    @property
    def name(self) -> str: ...

    def score(self, texts: Iterable[str | None], executor: Executor | None = None) -> pl.DataFrame: ...

    def second_run(self) -> "Scorer": ...


def scorer_settings(scorer: Scorer) -> dict[str, Any]:
    return {"trait": scorer.trait.name, "scorer": scorer.name}
