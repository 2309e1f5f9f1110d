"""The options of `run`."""

from dataclasses import dataclass

from chirplab.study.settings.analyze import AnalyzeOptions
from chirplab.study.settings.load import LoadOptions
from chirplab.study.settings.report import ReportOptions
from chirplab.study.settings.score import ScoreOptions


@dataclass(frozen=True, kw_only=True)
class RunOptions(ReportOptions, AnalyzeOptions, ScoreOptions, LoadOptions):
    """The options of every step."""
