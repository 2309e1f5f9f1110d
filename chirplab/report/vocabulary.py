"""A study's own words. Estimators and sections write "week" and "followee"; a page translates them once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
from matplotlib.figure import Figure

from chirplab.core.results import Result
from chirplab.ingest.filters import describe
from chirplab.store.manifest import Manifest

DAYS_IN_A_WEEK = 7
FOR_OTHER_TIES = {"followee": "partner", "followees": "partners", "follow-backs": "returned ties"}
# Cells of any other column may be names, groups or words of the study, and are never touched.
PROSE_COLUMNS = {"note", "Note", "Fate", "Left out", "Outcome"}
NAMING_SETTINGS = ("by", "groups", "covariates", "controls", "terms")
QUOTED = r"“[^”]*”|`[^`]*`"


@dataclass(frozen=True)
class Vocabulary:
    """`words` maps the usual words to the study's. Quoted text and the `kept` phrases stay as they are."""

    words: Mapping[str, str] = field(default_factory=dict)
    kept: Sequence[str] = ()

    @classmethod
    def of(cls, manifest: Manifest, results: Mapping[str, Result]) -> "Vocabulary":
        words = _for_periods(manifest.calendar.period if manifest.calendar else DAYS_IN_A_WEEK)
        if manifest.ties.kind != "follows" or manifest.ties.from_replies or not manifest.ties.directed:
            words |= FOR_OTHER_TIES
        usual = _usual(words)
        at_risk = {text for text in _users_text(manifest, results) if words and re.search(usual, text)}
        return cls(words, sorted(text for text in at_risk if text.lower() not in words))

    def __call__(self, text: str) -> str:
        kept = [rf"(?<!\w){re.escape(text)}(?!\w)" for text in sorted(self.kept, key=len, reverse=True)]
        pattern = "|".join([QUOTED, *kept, _usual(self.words)])
        return re.sub(pattern, self._translated, text) if self.words else text

    def table(self, table: pl.DataFrame) -> pl.DataFrame:
        prose = [column for column in table if column.name in PROSE_COLUMNS and column.dtype == pl.String]
        table = table.with_columns(
            column.replace({text: self(text) for text in column.drop_nulls().unique()}) for column in prose
        )
        headings = ["_".join(map(self, heading.split("_"))) for heading in table.columns]
        return table.rename(dict(zip(table.columns, headings, strict=True)))

    def figure(self, figure: Figure) -> None:
        """Tick labels may be names, groups or words of the study, and are never touched."""
        for ax in figure.axes:
            legend = ax.get_legend()
            for text in (ax.xaxis.label, ax.yaxis.label, *ax.texts, *(legend.get_texts() if legend else ())):
                text.set_text(self(text.get_text()))

    def _translated(self, match: re.Match[str]) -> str:
        word = self.words.get((match["word"] or "").lower())
        if word is None:
            return match[0]
        return word[0].upper() + word[1:] if match[0][0].isupper() else word


def as_name(text: str) -> str:
    """A user's name for use in a sentence: in quotes, if it could be taken for one of the usual words."""
    return f"“{text}”" if text.lower() in _for_periods(1) | _for_periods(2) | FOR_OTHER_TIES else text


def _usual(words: Mapping[str, str]) -> str:
    return rf"(?i:\b(?P<word>{'|'.join(sorted(map(re.escape, words), key=len, reverse=True))})\b)"


def _for_periods(days: int) -> dict[str, str]:
    if days == DAYS_IN_A_WEEK:
        return {}
    if days == 1:
        return {
            "week": "day",
            "weeks": "days",
            "weekly": "daily",
            "last week's": "the previous day's",
            "in week": "on day",
            "week, and its starting date": "day, and its date",
        }
    return {
        "week": "period",
        "weeks": "periods",
        "weekly": f"{days}-day",
        "last week's": "the previous period's",
        "whole period": "whole study",
        "whole\nperiod": "whole\nstudy",
        "whole-period": "whole-study",
    }


def _users_text(manifest: Manifest, results: Mapping[str, Result]) -> Iterator[str]:
    """Whatever a user wrote that a sentence may hold, and the readers' notes, whose weeks are real ones."""
    yield describe(manifest.filters)
    for copy in manifest.sources:
        yield from copy.notes
    for held in manifest.score_sets:
        yield from (held.trait, held.trait.replace("_", " "), held.scorer)
        yield from (text for text in held.provenance.values() if isinstance(text, str))
    for name, result in results.items():
        for setting in NAMING_SETTINGS:
            value = result.settings.get(setting) or ()
            for text in map(str, [value] if isinstance(value, str) else value):
                yield from (text, text.replace("_", " "), f"without {text}")
        if name.startswith("mixing-"):  # its notes name groups
            yield from result.table["note"].drop_nulls().unique()
        if name == "accommodation":
            yield from result.details["groups"]["replier"].unique()
