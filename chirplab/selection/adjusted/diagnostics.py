"""What the adjusted estimator decided and dropped on its way."""

from dataclasses import asdict, dataclass, field

import polars as pl

from chirplab.selection.adjusted.scores import WindowScores
from chirplab.selection.adjusted.true_scores import TrueScores

SCHEMA = pl.Schema({"guard": pl.String, "applied": pl.Boolean, "value": pl.Float64, "note": pl.String})


@dataclass(frozen=True)
class Guard:
    guard: str
    applied: bool
    value: float | None
    note: str


@dataclass
class Diagnostics:
    guards: list[Guard] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)

    def guard_table(self) -> pl.DataFrame:
        return pl.DataFrame([asdict(guard) for guard in self.guards], schema=SCHEMA)


def describe_staleness(scores: WindowScores, fresh: float) -> Guard:
    """`fresh` is the share of ties whose two ends were scored in the week before."""
    stale = 1 - fresh if scores.ever_change else 0.0
    if stale:
        note = f"{stale:.0%} of the ties have a score older than last week's, so they count for less."
    elif scores.ever_change:
        note = "Both ends of every tie used were scored in the week before."
    else:
        note = "No agent's score changes, so none is stale."
    return Guard("stale scores", stale > 0, stale, note)


def describe_noise(true: TrueScores) -> Guard:
    reliability = true.variance / true.scores.variance
    if reliability > 0.995:
        return Guard("noise", False, 1.0, "No noise was found in the scores.")
    note = f"The estimates allow for a reliability of {reliability:.2f}."
    if true.noise_is_capped:
        note += " The stated or measured noise is larger, but would leave the true scores almost no change."
    elif not true.known.source:
        note += " It was estimated from how scores change."
    return Guard("noise", True, reliability, note)
