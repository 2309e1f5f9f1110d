"""A study, from logs to report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chirplab.core.options import fields_of, takes
from chirplab.scoring.options import EMBEDDED
from chirplab.store.manifest import SUPPLIED
from chirplab.study.analysis import Analysing, AnalyzeOptions
from chirplab.study.load_options import LoadOptions
from chirplab.study.loading import Loading
from chirplab.study.reporting import Reporting, ReportOptions
from chirplab.study.scoring import ScoreOptions, Scoring
from chirplab.study.scoring_summary import ScoreSummary
from chirplab.study.validation import Validating


@dataclass(frozen=True, kw_only=True)
class RunOptions(ReportOptions, AnalyzeOptions, ScoreOptions, LoadOptions):
    """The options of every step."""

    def __post_init__(self) -> None:
        AnalyzeOptions.__post_init__(self)
        ScoreOptions(**self.for_scoring())

    def for_scoring(self) -> dict[str, Any]:
        return fields_of(ScoreOptions, self) | {"trait": self.trait or ScoreOptions.trait}


class Study(Loading, Scoring, Validating, Analysing, Reporting):
    """A folder that holds a platform's logs, their scores, the results and the report.

    Each method takes its command's options as keywords, and repeats no finished work.
    """

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @takes(RunOptions)
    def run(self, options: RunOptions) -> Path | None:
        """Load, score, analyze and report, printing what each step did.

        Returns the report's path, or None after a dry run or while batches are on order.
        """
        print(self.load(**fields_of(LoadOptions, options)))
        analysis = fields_of(AnalyzeOptions, options)
        manifest = self.folder.manifest()
        supplied = any(held.scorer == SUPPLIED for held in manifest.score_sets)
        embedded = options.scorer == EMBEDDED or not (options.scorer or supplied)
        if options.model or options.dry_run or (embedded and "documents" in manifest.tables):
            scoring = self.score(**options.for_scoring())
            print(scoring)
            if not (isinstance(scoring, ScoreSummary) and scoring.finished):
                return None
            analysis |= {"trait": scoring.trait.name, "scorer": scoring.scorer}
        print(self.analyze(**analysis))
        path = self.folder.path / "report.html"
        if options.hide_names or self.status().next_step is not None:
            self.report(**fields_of(ReportOptions, options))
        print(f"Report: {path}")
        return path
