"""The same evidence with a longer period, another tie memory, or half of the time."""

from dataclasses import replace
from math import ceil
from typing import Any

import polars as pl

from chirplab.core.errors import NotEstimable
from chirplab.network.ties import ties_from_interactions
from chirplab.sensitivity.evidence import Evidence
from chirplab.sensitivity.robustness.options import FOREVER

KEYS = ["agent", "week"]
STATED_NOISE = ("reliability", "reliability_error")


def memory_of(evidence: Evidence) -> Any:
    first = evidence.follows.row(0, named=True)
    return FOREVER if first["end_week"] is None else first["end_week"] - first["week"]


def in_other_periods(memory: Any, length: float) -> Any:
    """A tie memory in periods of `length` weeks, rounded up."""
    return memory if memory == FOREVER else ceil(round(memory / length, 9))


def with_memory(evidence: Evidence, weeks: Any) -> Evidence:
    """`weeks` are those of the main analysis."""
    contacts, memory = evidence.follows.drop("end_week"), in_other_periods(weeks, evidence.week_length)
    return replace(evidence, follows=ties_from_interactions(contacts, memory, directed=evidence.directed))


def merged_weeks(evidence: Evidence, length: int) -> Evidence:
    """Make each run of `length` weeks one. As ever, its network is that in force at its end."""
    ties = evidence.follows.with_columns(_period(length, "week", "end_week"))
    keywords = {
        analysis: {
            name: _merged_means(value, length) if _is_weekly(value) else value
            for name, value in given.items()
        }
        for analysis, given in evidence.keywords.items()
    }
    scores = _merged_scores(evidence.scores, length)
    merged = replace(evidence, scores=scores, keywords=keywords, week_length=length)
    if evidence.contacts:
        return with_memory(replace(merged, follows=ties), memory_of(evidence))
    return replace(merged, follows=ties.filter(pl.col("end_week").ne_missing(pl.col("week"))))


def with_weeks(evidence: Evidence, length: float, follows: pl.DataFrame, scores: pl.DataFrame) -> Evidence:
    """Take tables that were made afresh for another period, with no more knowledge of the noise."""
    if any(_is_weekly(value) for given in evidence.keywords.values() for value in given.values()):
        raise NotEstimable("The controls are weekly, so the period must be a whole multiple of theirs.")
    scores = scores if "std_error" in evidence.scores.columns else scores.drop("std_error")
    return replace(evidence, follows=follows, scores=scores, week_length=length)


def without_stated_noise(evidence: Evidence) -> Evidence:
    """A stated reliability holds only for the scores for which it was stated."""
    keywords = {
        analysis: {name: value for name, value in given.items() if name not in STATED_NOISE}
        for analysis, given in evidence.keywords.items()
    }
    return replace(evidence, keywords=keywords)


def half(evidence: Evidence, second: bool) -> Evidence:
    """The halves share no score. The second keeps the earlier ties, which make up its network."""
    early = (
        pl.col("week") <= evidence.scores.select((pl.col("week").min() + pl.col("week").max()) // 2).item()
    )
    posts = evidence.posts
    if posts is not None:
        middle = pl.col("time").min() + (pl.col("time").max() - pl.col("time").min()) / 2
        posts = posts.filter((pl.col("time") > middle) == second)
    follows = evidence.follows if second else evidence.follows.filter(early)
    return replace(evidence, follows=follows, scores=evidence.scores.filter(early != second), posts=posts)


def _period(length: int, *columns: str) -> pl.Expr:
    return (pl.col(columns) + length - 1) // length


def _is_weekly(value: object) -> bool:
    return set(KEYS) <= set(value if isinstance(value, dict) else getattr(value, "columns", ()))


def _merged_means(table: Any, length: int) -> pl.DataFrame:
    rows = pl.DataFrame(table).fill_nan(None).with_columns(_period(length, "week"))
    return rows.group_by(KEYS, maintain_order=True).mean()


def _merged_scores(scores: pl.DataFrame, length: int) -> pl.DataFrame:
    """Means weighted by posts. Where posts are not counted, each week counts as one."""
    weight = pl.col("n_posts").fill_null(1) if "n_posts" in scores.columns else pl.col("score").is_not_null()
    total = weight.sum()
    columns = {"score": (pl.col("score") * weight).sum() / total, "n_posts": total}
    if "std_error" in scores.columns:
        error = (pl.col("std_error") * weight).pow(2).sum().sqrt() / total
        columns["std_error"] = pl.when(pl.col("std_error").null_count() == 0).then(error)
    return scores.with_columns(_period(length, "week")).group_by(KEYS, maintain_order=True).agg(**columns)
