"""A study, from logs to report. Each step is imported when it runs, so that opening a study is quick."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from chirplab.core.errors import ChirplabError
from chirplab.core.files import PathLike
from chirplab.core.options import fields_of, takes
from chirplab.scoring.options import EMBEDDED
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED
from chirplab.study.analyze.summary import AnalysisSummary
from chirplab.study.score.summary import ScoreEstimate, ScoreSummary
from chirplab.study.settings.analyze import AnalyzeKeywords, AnalyzeOptions
from chirplab.study.settings.load import LoadOptions
from chirplab.study.settings.report import ReportOptions
from chirplab.study.settings.run import RunOptions
from chirplab.study.settings.score import ScoreKeywords
from chirplab.study.settings.validate import StudyChecks
from chirplab.study.status import Status

if TYPE_CHECKING:
    import polars as pl

    from chirplab.core.results import Result
    from chirplab.llm.cost import Usage
    from chirplab.study.load import LoadSummary
    from chirplab.study.validate import ValidationSummary


class Study:
    """A folder that holds a platform's logs, their scores, the results and the report.

    Each method takes its command's options as keywords, and repeats no finished work. Opening a study
    reads and writes nothing, so it never waits for a running command.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.folder = StudyFolder(self.path)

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

    @takes(LoadOptions)
    def load(self, options: LoadOptions) -> "LoadSummary":
        """Add logs to the study, or change its filters. If anything is wrong, the study stays as it was."""
        from chirplab.study.load import load_study

        return load_study(self.folder, options)

    @takes(ScoreKeywords)
    def score(self, options: ScoreKeywords) -> ScoreSummary | ScoreEstimate:
        """Score the documents that are new or changed. If this is stopped, finished work is kept.

        Without `model`, the embedded scorer runs and no text leaves the machine. A score describes
        the style of a text, never anyone's gender.
        """
        from chirplab.study.score.job import score_study

        return score_study(self.folder, options)

    @takes(StudyChecks)
    def validate(self, options: StudyChecks) -> "ValidationSummary | Usage":
        """Check the study's scores, and store the answers as results.

        `reliability` tells change from noise by scoring two halves of each sampled document. For the
        embedded scorer, `topics` tells style from topic. With `compare`, only `agreement` is made.
        An LLM is asked only if `model` names it.
        """
        from chirplab.study.validate import validate_study

        return validate_study(self.folder, options)

    @takes(AnalyzeKeywords)
    def analyze(self, options: AnalyzeKeywords) -> AnalysisSummary:
        """Run the analyses whose data or settings have changed. An interrupted one keeps its parts."""
        from chirplab.study.analyze.job import analyze_study

        return analyze_study(self.folder, options)

    @takes(ReportOptions)
    def report(self, options: ReportOptions) -> Path:
        """Write report.html, with every figure and table in exports/, and return its path."""
        from chirplab.study.report import report_study

        return report_study(self.folder, options)

    def export(
        self, path: PathLike, week: int | None = None, trait: str | None = None, scorer: str | None = None
    ) -> Path:
        """Write one week's network for Gephi, with scores and attributes, and return the path.

        `path` ends in .gexf or .graphml; `week` is by default the last. Name the `trait` or `scorer`
        if the study has several sets of scores.
        """
        from chirplab.study.report import export_week

        return export_week(self.folder, path, week, trait, scorer)

    def follows(self) -> "pl.DataFrame":
        """Each spell of a tie: `follower`, `followee`, `week` and `end_week` (null while it lasts)."""
        from chirplab.store import tables

        return tables.follows(self.folder)

    def documents(self, weeks: Iterable[int] | None = None) -> "pl.DataFrame":
        """Each agent's posts of each week, or of the listed `weeks`: `agent`, `week` and `text`."""
        from chirplab.store import tables

        return tables.documents(self.folder, weeks)

    def agents(self) -> "pl.DataFrame":
        """Everyone who passed the filters: `agent`, then any attributes."""
        from chirplab.store import tables

        return tables.agents(self.folder)

    def scores(self, trait: str | None = None, scorer: str | None = None) -> "pl.DataFrame":
        """One set of scores: `agent`, `week`, `score`, `rationale`, `note` and `text_hash`.

        Name the `trait` or `scorer` if the study has several sets. Where a document got no score,
        `score` is null and `note` says why.
        """
        from chirplab.store.scores import read_scores

        return read_scores(self.folder, trait, scorer)

    def status(self) -> Status:
        """What is done, what is out of date, and what comes next."""
        return Status(self.path, self.folder.manifest())

    def result(self, name: str) -> "Result":
        """A stored result, such as "selection", as its estimator returned it. An outdated one is refused."""
        from chirplab.store.results import read_result

        result = read_result(self.folder, name)
        if changed := self.folder.manifest().changed_inputs(name):
            raise ChirplabError(
                f"The result {name!r} is out of date: the study's {' and '.join(changed)} have changed. "
                "Run `chirplab status` to see what to run again."
            )
        return result
