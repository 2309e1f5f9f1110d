"""What every part of a study's report draws on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import polars as pl
from matplotlib.axes import Axes

from chirplab.core.results import Result
from chirplab.core.wording import counted
from chirplab.report.vocabulary import DAYS_IN_A_WEEK, Vocabulary, as_name
from chirplab.scoring.options import EMBEDDED
from chirplab.store.manifest import SUPPLIED, Calendar, Manifest, ScoreSet

Row = dict[str, Any]
LEVEL = 0.05
CANNOT_TELL = "These data cannot tell."
UNNAMED_TRAIT = "score"
MOST_DATES = 5  # on one axis
MOST_WEEKS = 26  # in a table on the page
FOUND = ("positive", "negative")  # the verdicts that are an effect
NULL_BANDS = "Each null has a 95% band: the mean of its draws, plus and minus 1.96 standard deviations."
METHOD_NAMES = {
    "adjusted": "Adjusted",
    "association": "Association",
    "stergm": "STERGM (published)",
    "persistence": "Persistence",
    "ols": "OLS (published)",
    "iv": "IV (published)",
}
NULL_NAMES = {
    "configuration": "configuration",
    "joint_degree": "joint-degree",
    "block": "block",
    "permutation": "permutation",
}


@dataclass(frozen=True)
class Context:
    manifest: Manifest
    results: Mapping[str, Result]
    hide_names: bool

    @cached_property
    def scores(self) -> ScoreSet | None:
        """The one set of scores that the analyses used."""
        for stored in self.manifest.results.values():
            if "analysis" in stored.request and "scorer" in stored.settings:
                return self.manifest.find_scores(stored.settings["trait"], stored.settings["scorer"])
        return None

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary.of(self.manifest, self.results)

    def get(self, name: str) -> Any:
        """A result, unless it is absent or describes another set of scores."""
        result = self.results.get(name)
        if result is None or "scorer" not in result.settings:
            return result
        made_from = result.settings.get("trait"), result.settings["scorer"]
        return result if self.scores and made_from == (self.scores.trait, self.scores.scorer) else None

    @property
    def trait(self) -> str:
        return as_name(self.scores.trait.replace("_", " ")) if self.scores else UNNAMED_TRAIT

    @property
    def scorer(self) -> str:
        assert self.scores
        if self.scores.scorer == SUPPLIED:
            return "a scorer outside chirplab"
        model = as_name(self.scores.provenance.get("model", self.scores.scorer))
        return f"the embedded scorer ({model})" if self.scores.scorer == EMBEDDED else f"the LLM {model}"

    @property
    def span(self) -> str:
        """How long the study is."""
        days = self.manifest.calendar.period if self.manifest.calendar else DAYS_IN_A_WEEK
        return counted(self.manifest.weeks, "week") + f" of {days} days" * (days not in (1, DAYS_IN_A_WEEK))

    def week(self, week: int) -> str:
        calendar = self.manifest.calendar
        return f"week {week}" + (f" (from {calendar.week_start(week)})" if calendar else "")

    @property
    def scale(self) -> str:
        """The trait with its poles, where the study knows them."""
        poles = self.scores.provenance if self.scores else {}
        return self.trait + (
            f" (0 {as_name(poles['low'])}, 100 {as_name(poles['high'])})" if "low" in poles else ""
        )

    def dated(self, draw: Callable[..., object]) -> Callable[..., None]:
        """Label the weeks that `draw` plots, on the lowest of its stacked axes, with their first days."""
        return partial(_draw_with_dates, draw, self.manifest.weeks, self.manifest.calendar)


def _draw_with_dates(draw: Callable[..., object], last: int, calendar: Calendar | None, *axes: Axes) -> None:
    draw(*axes)
    step = -(-last // MOST_DATES)
    weeks = range(1, last + 1, step + step % 2 * (step > 1))
    timed = [ax for ax in axes if ax.get_xlabel() == "Week"]
    for ax in timed:
        ax.set(xlim=ax.get_xlim(), xticks=weeks, xlabel="")
    if timed and calendar:
        timed[-1].set_xticks(weeks, [f"{week}\n{calendar.week_start(week)}" for week in weeks])
    if timed:
        timed[-1].set_xlabel("Week, and its starting date" if calendar else "Week")


def panels(plot: Callable[[Axes, Any], object], subjects: Iterable[Any]) -> Callable[..., None]:
    """A panel for each subject. A legend that the panel before has too is not repeated."""
    return partial(_draw_panels, plot, list(subjects))


def _draw_panels(plot: Callable[[Axes, Any], object], subjects: list[Any], *axes: Axes) -> None:
    before: list[str] = []
    for ax, subject in zip(axes, subjects, strict=True):
        plot(ax, subject)
        if legend := ax.get_legend():
            if (entries := [text.get_text() for text in legend.get_texts()]) == before:
                legend.remove()
            before = entries


def whole_period(result: Result, method: str, term: str) -> Row:
    """The whole period comes last among each method's rows."""
    return result.table.filter(method=method, term=term).row(-1, named=True)


def some_weeks(table: pl.DataFrame, most: int = MOST_WEEKS) -> tuple[pl.DataFrame, str]:
    """The rows of evenly spaced weeks up to the last, and the sentence that a caption then needs."""
    weeks = table["week"].unique().sort(descending=True)
    shown = weeks.gather_every(max(-(-len(weeks) // most), 1))
    said = f" It shows {len(shown)} of {len(weeks):,} weeks; the CSV has them all." * (
        len(shown) < len(weeks)
    )
    return table.filter(pl.col("week").is_in(shown.implode())), said


def evidence(row: Row, estimate: Callable[[], str], more: Iterable[str] = ()) -> str:
    """A finding's estimate, then its small print. Where the data cannot tell, only the reason is given."""
    note = sentence(row["note"]) if row["note"] else ""
    if row["verdict"] == "cannot tell":  # which the answer has said
        note = note.replace("The data cannot tell: they", "The data").replace(
            " It rests", " The estimate rests"
        )
        return f"{note}\n{' '.join(more)}"
    return f"{estimate()}\n{' '.join([note, *more])}"


def window_name(row: Row) -> str:
    first, last = row["first_week"], row["last_week"]
    return f"{first}–{last}" if last > first else str(first)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
