"""Estimates with clustered errors, and the rows that they become."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from chirplab.conversation.threads import Threads
from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.core.verdicts import LEVEL, judge
from chirplab.core.wording import counted

Row = dict[str, Any]

FEWEST_CLUSTERS = 10
SCHEMA: dict[str, Any] = {
    "method": pl.String,
    "term": pl.String,
    "estimate": pl.Float64,
    "std_error": pl.Float64,
    "ci_low": pl.Float64,
    "ci_high": pl.Float64,
    "p_value": pl.Float64,
    "n_obs": pl.Int64,
    "n_threads": pl.Int64,
    "verdict": pl.String,
    "note": pl.String,
}


class Spread(NamedTuple):
    """A standard error, with the degrees of freedom of its t distribution."""

    std_error: float
    degrees: float

    @classmethod
    def of(cls, influence: Array, degrees: float) -> "Spread":
        return cls(float(np.sqrt(influence @ influence * (degrees + 1) / degrees)), degrees)

    @property
    def margin(self) -> float:
        return float(self.std_error * special.stdtrit(self.degrees, 1 - LEVEL / 2))


@dataclass(frozen=True, eq=False)
class Estimate:
    """`influence` is each stretch's share of the error, and `degrees` goes with its sum of squares.

    `by_author` is the spread when errors are clustered by author instead. The wider of the two counts.
    """

    value: float
    influence: Array
    degrees: float
    by_author: Spread | None = None

    def plus(self, other: "Estimate", times: float = 1.0) -> "Estimate":
        """This estimate plus a multiple of another from the same threads."""
        influence = self.influence + times * other.influence
        return Estimate(self.value + times * other.value, influence, min(self.degrees, other.degrees))

    @cached_property
    def spread(self) -> Spread:
        by_stretch = Spread.of(self.influence, self.degrees)
        return max(by_stretch, self.by_author or by_stretch, key=lambda spread: spread.margin)

    @property
    def p_positive(self) -> float:
        """The one-sided p-value against a true value of 0 or less."""
        std_error, degrees = self.spread
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(special.stdtr(degrees, np.divide(-self.value, std_error)))

    @property
    def p_value(self) -> float:
        return 2 * Estimate(abs(self.value), self.influence, self.degrees, self.by_author).p_positive

    def row(self) -> Row:
        spread = self.spread
        ends = {"ci_low": self.value - spread.margin, "ci_high": self.value + spread.margin}
        return {"estimate": self.value, "std_error": spread.std_error, **ends, "p_value": self.p_value}


def degrees_of_freedom(weights: Array) -> float:
    """One less than the effective number of clusters, from each one's weight in the estimate."""
    return max(float(weights.sum() ** 2 / (weights @ weights)) - 1, 1.0)


def require_clusters(weights: Array) -> None:
    if np.count_nonzero(weights > 1e-12 * weights.sum()) < FEWEST_CLUSTERS:
        raise NotEstimable(f"Fewer than {FEWEST_CLUSTERS} threads hold replies that can be compared.")


def counts(threads: Threads, replies: Array) -> Row:
    return {"n_obs": len(replies), "n_threads": np.count_nonzero(np.bincount(threads.thread[replies]))}


def with_verdict(row: Row, shortage: str, note: str | None = None) -> Row:
    """Add the verdict. `shortage` says what would help, and why there is no estimate if there is none."""
    if row["n_obs"]:
        replies = "1 reply" if row["n_obs"] == 1 else f"{row['n_obs']:,} replies"
        shortage = f"It rests on {replies} in {counted(row['n_threads'], 'thread')}. {shortage}"
    verdict, reason = judge(row.get("ci_low"), row.get("ci_high"), shortage, row.get("p_holm"))
    return row | {"verdict": verdict, "note": " ".join(filter(None, [reason, note])) or None}


def assumptions_table(assumptions: dict[str, tuple[str, ...]]) -> pl.DataFrame:
    rows = [(method, text) for method, texts in assumptions.items() for text in texts]
    return pl.DataFrame(rows, {"method": pl.String, "assumption": pl.String}, orient="row")
