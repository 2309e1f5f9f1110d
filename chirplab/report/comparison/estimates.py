"""Each set's headline estimates, copied from its stored results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from chirplab.core.results import Result
from chirplab.report import findings
from chirplab.report.context import Context, Row
from chirplab.report.controls import control_traits
from chirplab.store.manifest import ScoreSet


class Question(NamedTuple):
    """`term` and `size` find an estimator's headline row and the amount of data, which is in `counted`."""

    title: str
    counted: str
    term: str = ""
    size: str = "n_obs"


QUESTIONS = {
    "homophily": Question("Homophily", "tie"),
    "selection": Question("Selection", "new tie", "absdiff", "n_events"),
    "influence": Question("Influence", "change", "peer"),
    "accommodation": Question("Accommodation", "answer", "parent"),
    "reply-choice": Question("Reply choice", "answer", "absdiff"),
}
UNITS = {  # by whether the effect is standardised
    ("homophily", True): "correlation across ties",
    ("selection", True): "log rate ratio for a gap of one SD",
    ("selection", False): "log rate ratio for a gap of one point",
    ("influence", True): "SDs of change for one SD among those tied to",
    ("influence", False): "points of change for one point among those tied to",
    ("accommodation", True): "points for one point of the post answered",
    ("reply-choice", True): "log rate ratio for a gap of one SD",
}
NUMBERS = ("estimate", "std_error", "ci_low", "ci_high", "p_value")
SCHEMA: dict[str, Any] = (
    dict.fromkeys(("set", "study", "trait", "scorer", "question"), pl.String)
    | dict.fromkeys((*NUMBERS, "null_mean", "null_sd"), pl.Float64)
    | {"n_obs": pl.Int64}
    | dict.fromkeys(("verdict", "unit", "given", "note"), pl.String)
)


@dataclass(frozen=True)
class ComparedSet:
    """A set of scores, with the context of its own report. `problem` says what it lacks, and the cure."""

    label: str
    study: str
    scores: ScoreSet
    context: Context
    problem: str | None

    def headline_results(self) -> dict[str, Result]:
        """Version 0.1's selection has no verdict, and is another quantity."""
        found = {name: self.context.get(name) for name in QUESTIONS}
        return {
            name: result
            for name, result in found.items()
            if result and (name != "selection" or "verdict" in result.table.columns)
        }


def estimate_table(sets: list[ComparedSet]) -> pl.DataFrame:
    rows = [row for one in sets for row in _rows(one)]
    return pl.DataFrame(sorted(rows, key=lambda row: list(QUESTIONS).index(row["question"])), SCHEMA)


def _rows(one: ComparedSet) -> Iterator[Row]:
    named = {"set": one.label, "study": one.study, "trait": one.scores.trait, "scorer": one.scores.scorer}
    for name, result in one.headline_results().items():
        row = _homophily(result, one.context) if name == "homophily" else _estimate(result, QUESTIONS[name])
        unit = UNITS[name, result.settings.get("standardize", True)]
        given = control_traits(result) or None
        yield named | row | {"question": name, "unit": unit, "given": given}


def _estimate(result: Result, question: Question) -> Row:
    row = result.table.filter(method="adjusted", term=question.term).row(-1, named=True)
    return {name: row[name] for name in (*NUMBERS, "verdict", "note")} | {"n_obs": row[question.size]}


def _homophily(result: Result, context: Context) -> Row:
    """The last week that has a value, against the null model that it differs from least clearly."""
    verdict = {"verdict": findings.homophily(result, context)[0].rstrip(".")}
    direction = "directed" if result.settings.get("directed", True) else "undirected"
    measured = result.table.filter(direction=direction).drop_nulls("observed")
    if measured.is_empty():
        return verdict | {"note": "No week has a value."}
    row = measured.sort("week", "p_value", "null_sd").row(-1, named=True)
    return (
        verdict
        | {name: row[name] for name in ("p_value", "null_mean", "null_sd", "note")}
        | {"estimate": row["observed"], "n_obs": row["edges"]}
    )
