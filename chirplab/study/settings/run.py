"""The options of `run`."""

from dataclasses import dataclass
from typing import Any

from chirplab.core.options import fields_of
from chirplab.study.settings.analyze import AnalyzeOptions
from chirplab.study.settings.load import LoadOptions
from chirplab.study.settings.report import ReportOptions
from chirplab.study.settings.score import ScoreOptions


@dataclass(frozen=True, kw_only=True)
class RunOptions(ReportOptions, AnalyzeOptions, ScoreOptions, LoadOptions):
    """The options of every step."""

    def __post_init__(self) -> None:
        AnalyzeOptions.__post_init__(self)
        ScoreOptions(**self.for_scoring())

    def for_scoring(self) -> dict[str, Any]:
        return fields_of(ScoreOptions, self) | {"trait": self.trait or ScoreOptions.trait}
