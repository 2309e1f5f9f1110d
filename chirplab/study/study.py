"""A study, from logs to report. Each step is imported when it runs, so that opening a study is quick."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from chirplab.core.files import PathLike
from chirplab.core.options import Named, takes, takes_named
from chirplab.store.folder import StudyFolder
from chirplab.study.analyze.summary import AnalysisSummary
from chirplab.study.score.summary import ScoreEstimate, ScoreSummary
from chirplab.study.settings.analyze import AnalyzeKeywords
from chirplab.study.settings.load import LoadOptions
from chirplab.study.settings.report import ReportOptions
from chirplab.study.settings.run import RunOptions
from chirplab.study.settings.score import ScoreKeywords
from chirplab.study.settings.sensitivity import CalibrateKeywords, RobustnessKeywords
from chirplab.study.settings.train import Teaching
from chirplab.study.settings.validate import StudyChecks
from chirplab.study.status import Status
from chirplab.study.train.summary import TrainingSummary

if TYPE_CHECKING:
    import polars as pl

    from chirplab.core.results import Result
    from chirplab.llm.cost import Usage
    from chirplab.sensitivity.calibration.result import CalibrationResult
    from chirplab.sensitivity.robustness.result import RobustnessResult
    from chirplab.study.load import LoadSummary
    from chirplab.study.validate import ValidationSummary


class Study:
    """A folder that holds a platform's logs, their scores, the results and the report.

    Each method takes its command's options as keywords, changes only the settings that they name, and
    repeats no finished work. Opening a study reads and writes nothing, so it never waits for a command.

    Parameters
    ----------
    path
        The study's folder, which the first load makes.

    Examples
    --------
    >>> import chirplab
    >>> study = chirplab.Study("study")
    >>> summary = study.load(posts={"agent": ["ann"], "time": ["2023-05-01"], "text": ["Good morning"]})
    >>> study.documents().rows()
    [('ann', 1, 'Good morning')]

    References
    ----------
    The manual's page on studies, docs/studies.md.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.folder = StudyFolder(self.path)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @takes_named(RunOptions)
    def run(self, named: Named) -> Path | None:
        """Load, score, analyze and report, printing what each step did.

        Without keywords, this brings everything up to date from study.toml. It returns the report's path,
        or None after a dry run or while batches are on order.
        """
        from chirplab.study.run import run_study

        return run_study(self.folder, named)

    @takes_named(LoadOptions)
    def load(self, named: Named) -> "LoadSummary":
        """Add inputs or change their settings. If anything is wrong, the study stays as it was."""
        from chirplab.study.load import load_step

        return load_step(self.folder, named)

    @takes_named(ScoreKeywords)
    def score(self, named: Named) -> ScoreSummary | ScoreEstimate:
        """Score the documents that are new or changed. If this is stopped, finished work is kept.

        Until a `model` is named, the embedded scorer runs and no text leaves the machine. A score
        describes the style of a text, never anyone's gender.
        """
        from chirplab.study.score.step import score_step

        return score_step(self.folder, named)

    @takes_named(Teaching)
    def train(self, named: Named) -> TrainingSummary | ScoreEstimate:
        """Have the LLM `model` score a sample of documents, train the embedded scorer on it, and score all.

        The trained trait is saved as a file, and becomes the study's. Its agreement with the LLM is
        cross-validated over agents. The dry run, the cap and the journal work as in `score`.
        """
        from chirplab.study.train.teach import teach

        return teach(self.folder, named)

    @takes(StudyChecks)
    def validate(self, options: StudyChecks) -> "ValidationSummary | Usage":
        """Check the study's scores, and store the answers as results.

        `reliability` tells change from noise by scoring two halves of each sampled document. For the
        embedded scorer, `topics` tells style from topic. With `compare`, only `agreement` is made.
        An LLM is asked only if `model` names it.
        """
        from chirplab.study.validate import validate_study

        return validate_study(self.folder, options)

    @takes_named(AnalyzeKeywords)
    def analyze(self, named: Named) -> AnalysisSummary:
        """Run the analyses whose data or settings have changed. An interrupted one keeps its parts."""
        from chirplab.study.analyze.step import analyze_step

        return analyze_step(self.folder, named)

    @takes(RobustnessKeywords)
    def robustness(self, options: RobustnessKeywords) -> "RobustnessResult":
        """Fit the headline estimates again under other choices, and store that as the result "robustness".

        This is `check_robustness` with the remembered analysis settings. Nothing is scored again, and no
        other result or setting changes.
        """
        from chirplab.study.sensitivity.robustness import robustness_step

        return robustness_step(self.folder, options)

    @takes(CalibrateKeywords)
    def calibrate(self, options: CalibrateKeywords) -> "CalibrationResult":
        """Find false positives and the smallest detectable effects, and store them as "calibration".

        This is `calibrate_estimators` with the remembered analysis settings.
        """
        from chirplab.study.sensitivity.calibrate import calibrate_step

        return calibrate_step(self.folder, options)

    @takes_named(ReportOptions)
    def report(self, named: Named) -> Path:
        """Write report.html, with every figure and table in exports/, and return its path."""
        from chirplab.study.report import report_step

        return report_step(self.folder, named)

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

    def posts(self, trait: str | None = None, scorer: str | None = None) -> "pl.DataFrame":
        """Each post: `post_id`, `agent`, `time`, `parent_id`, and `text` as it is scored.

        Once posts have scores there is also `score`, with a `note` if some post could not be scored.
        A post that is kept only for its place in a thread
        has no text.
        """
        from chirplab.store.posts import read_posts
        from chirplab.study.load_state import ensure_posts

        ensure_posts(self.folder)
        return read_posts(self.folder, trait, scorer)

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
        return Status.of(self.folder, self.path)

    def result(self, name: str, trait: str | None = None, scorer: str | None = None) -> "Result":
        """A stored result, such as "selection", as its estimator returned it. An outdated one is refused.

        Each set of scores has its own results. Without `trait` or `scorer`, they are those analysed last.
        """
        from chirplab.store.results import read_result

        return read_result(self.folder, name, trait, scorer)
