"""What differs between the sets, other than their scores, and what that does to a comparison."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

import polars as pl

from chirplab.core.wording import counted, listed
from chirplab.ingest.filters import describe
from chirplab.report.comparison.estimates import QUESTIONS, ComparedSet
from chirplab.report.context import NULL_NAMES

SCHEMA = dict.fromkeys(("aspect", "consequence", "value", "set"), pl.String)


class Aspect(NamedTuple):
    """`value` is None for a set to which the aspect does not apply."""

    name: str
    value: Callable[[ComparedSet], str | None]
    consequence: str


def _period(one: ComparedSet) -> str:
    calendar = one.context.manifest.calendar
    return counted(calendar.period, "day") if calendar else "numbered, without dates"


def _span(one: ComparedSet) -> str:
    calendar, weeks = one.context.manifest.calendar, one.context.manifest.weeks
    if calendar is None:
        return counted(weeks, "period")
    return f"{calendar.start} to {calendar.week_start(weeks + 1) - timedelta(days=1)}"


def _ties(one: ComparedSet) -> str | None:
    ties = one.context.manifest.ties
    words = ["replies" if ties.from_replies else ties.kind]
    words += ["weighted"] * ties.weighted + ["undirected"] * (not ties.directed)
    words += (
        [f"lasting {counted(ties.memory, 'period')}"] if ties.memory else ["not fading"] * ties.from_replies
    )
    return ", ".join(words) if "follows" in one.context.manifest.tables else None


def _setting(key: str, worded: Callable[[Any], str], *questions: str) -> Callable[[ComparedSet], str | None]:
    def value(one: ComparedSet) -> str | None:
        results = [result for name, result in one.headline_results().items() if name in questions]
        return listed(list(dict.fromkeys(worded(result.settings.get(key)) for result in results))) or None

    return value


def _names(names: list[str] | None) -> str:
    return listed(names) if names else "none"


def _homophily_week(one: ComparedSet) -> str | None:
    if not (result := one.headline_results().get("homophily")):
        return None
    last = result.table.drop_nulls("observed")["week"].max()
    return (
        "the last"
        if last in (None, result.table["week"].max()) and not result.settings["weeks"]
        else f"number {last!s}"
    )


def _version(one: ComparedSet) -> str | None:
    results = one.context.manifest.results
    return listed(sorted({results[name].version for name in QUESTIONS if name in results})) or None


BOTH = ("selection", "influence")
ASPECTS = (
    Aspect(
        "Units",
        _setting("standardize", lambda on: "standard deviations" if on else "score points", *BOTH),
        "Selection and influence are not comparable across units, so each unit has its own panel.",
    ),
    Aspect(
        "Length of a period",
        _period,
        "Selection and influence are effects from one period to the next, so their sizes are not comparable.",
    ),
    Aspect(
        "Kind of tie",
        _ties,
        "Homophily, selection and influence describe different relations, so they are not comparable.",
    ),
    Aspect(
        "Dates",
        _span,
        "The estimates describe different times, and a longer study can detect smaller effects.",
    ),
    Aspect(
        "Filters",
        lambda one: describe(one.context.manifest.filters) or "none",
        "The estimates rest on different kinds of agents or posts.",
    ),
    Aspect(
        "Control traits",
        _setting("controls", _names, *BOTH),
        "Selection and influence hold different things fixed, so they answer different questions.",
    ),
    Aspect(
        "Covariates",
        _setting("covariates", _names, "influence"),
        "Influence holds different things fixed, so it is not comparable.",
    ),
    Aspect(
        "Further terms",
        _setting("terms", _names, "selection"),
        "Selection holds different things fixed, so it is not comparable.",
    ),
    Aspect(
        "Reliability",
        _setting("reliability", lambda share: f"{share:g}" if share else "from the scores", *BOTH),
        "The correction for noise, which scales selection and influence, comes from different sources.",
    ),
    Aspect("Period of homophily", _homophily_week, "Homophily is measured at different points in time."),
    Aspect(
        "Null models",
        _setting("null_models", lambda models: _names([NULL_NAMES[model] for model in models]), "homophily"),
        "Homophily is tested against different kinds of chance, so its verdicts are not comparable.",
    ),
    Aspect(
        "Version of chirplab",
        _version,
        "The estimators differ between versions. Run `chirplab run` on the older study before you compare.",
    ),
)


def difference_table(sets: list[ComparedSet]) -> pl.DataFrame:
    """One row for each aspect that differs and each set to which it applies."""
    rows = [
        (aspect.name, aspect.consequence, value, one.label)
        for aspect in ASPECTS
        for one in sets
        if one.headline_results() and (value := aspect.value(one))
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row").filter(pl.col("value").n_unique().over("aspect") > 1)
