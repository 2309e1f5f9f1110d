"""The options of scoring."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from chirplab.core.errors import InputError, check_count
from chirplab.core.limits import MAX_WEEKS
from chirplab.scoring.options import ScorerOptions
from chirplab.study.settings.unset import Unsetting


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(ScorerOptions):
    """Which documents to score, and where.

    Parameters
    ----------
    fast
        For very large studies: the embedded scorer's model scores a sample, and a table of word pieces,
        fitted to that, scores every post. How closely the two agree is printed and stored.
    weeks
        Only these weeks, such as 3-5 or 1,4,9-12.
    dry_run
        Count the documents, and estimate tokens and cost, without sending or storing anything.
    batch
        Use the provider's Batch API, which is cheaper and can take a day. Call again to collect.
    wait
        Seconds to wait for batches before leaving them to a later call; inf waits until the end.
    batch_tokens
        The most input tokens to have queued in batches. By default, as many as the provider accepts.
    forget_batches
        Give up the batches on order, and the answers that they may hold.
    scheduler
        The address of a Dask scheduler, to run the embedded scorer on its workers.
    workers
        Threads for the embedded scorer. By default, one for each core.
    """

    fast: bool = False
    weeks: Iterable[int] | str | None = None
    dry_run: bool = False
    batch: bool = False
    wait: float = 30
    batch_tokens: int | None = None
    forget_batches: bool = False
    scheduler: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_without_model("batch", "forget_batches")
        self.refuse_with_model("fast")
        if not (isinstance(self.wait, int | float) and self.wait >= 0):
            raise InputError(f"wait must be a number of seconds, not {self.wait!r}.")
        if self.batch_tokens is not None:
            check_count("batch_tokens", self.batch_tokens, 1)
        if self.weeks is not None:
            object.__setattr__(self, "weeks", parse_weeks(self.weeks))

    @property
    def chosen_weeks(self) -> tuple[int, ...] | None:
        return None if self.weeks is None else parse_weeks(self.weeks)


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Unsetting, ScoringOptions):
    """The options of `chirplab score`.

    Parameters
    ----------
    each_post
        Have the LLM score single posts in place of documents, with a request for each. Price it first
        with --dry-run.
    """

    each_post: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_without_model("each_post")

    def set_name(self, scorer: str) -> str:
        """An LLM's scores of single posts stand beside its scores of documents."""
        return f"{scorer}+posts" if self.each_post else scorer


@dataclass(frozen=True, kw_only=True)
class ScoreKeywords(ScoreOptions):
    """What only Python can add.

    Parameters
    ----------
    executor
        An Executor or a Dask client for the embedded scorer, in place of `scheduler` and `workers`.
    """

    executor: Any = None


def parse_weeks(weeks: str | Iterable[int]) -> tuple[int, ...]:
    """Return the weeks in a list, or in text such as "1,4,9-12"."""
    if isinstance(weeks, Iterable) and not isinstance(weeks, str):
        return tuple(sorted({check_count("Each of weeks", week, 1) for week in weeks}))
    chosen: set[int] = set()
    for span in str(weeks).split(","):
        ends = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", span)
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= first <= last <= MAX_WEEKS:
            raise InputError(f"Cannot read the weeks {weeks!r}. Count from 1, as in 3-5 or 1,4,9-12.")
        chosen.update(range(first, last + 1))
    return tuple(sorted(chosen))
