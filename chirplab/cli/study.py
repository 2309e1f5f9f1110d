"""The commands that work on a study."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from chirplab.cli.flags import FLAGS, OnlyNamed, named
from chirplab.study.demo import DEFAULT_FOLDER, run_demo
from chirplab.study.score.summary import BATCHES_PENDING
from chirplab.study.settings.analyze import AnalyzeOptions
from chirplab.study.settings.load import LoadOptions
from chirplab.study.settings.report import ReportOptions
from chirplab.study.settings.run import RunOptions
from chirplab.study.settings.score import ScoreOptions
from chirplab.study.settings.train import TrainOptions
from chirplab.study.settings.validate import ValidateOptions
from chirplab.study.study import Study

Folder = Annotated[Path, Parameter(help="The study's folder.")]
StudyOrLabelled = Annotated[
    Path, Parameter(help="A study's folder, or a file with a text and a label in each row.")
]
NewFolder = Annotated[Path, Parameter(help="The study's folder, which is made if it is new.")]


class RunFlags(OnlyNamed, RunOptions): ...


class LoadFlags(OnlyNamed, LoadOptions): ...


class ScoreFlags(OnlyNamed, ScoreOptions): ...


class AnalyzeFlags(OnlyNamed, AnalyzeOptions): ...


class TrainFlags(OnlyNamed, TrainOptions): ...


class ReportFlags(OnlyNamed, ReportOptions): ...


def demo(study: NewFolder = DEFAULT_FOLDER, /) -> None:
    """Simulate a small platform with planted effects, then run everything on it."""
    run_demo(study)


def run(study: NewFolder, /, *, flags: Annotated[RunFlags | None, FLAGS] = None) -> None:
    """Load, score, analyze and report, repeating no finished work.

    Without options, this brings everything up to date from STUDY/study.toml.
    """
    if Study(study).run(**named(flags)) is None and not named(flags).get("dry_run"):
        sys.exit(BATCHES_PENDING)


def load(study: NewFolder, /, *, flags: Annotated[LoadFlags | None, FLAGS] = None) -> None:
    """Read logs or a platform dump into a study. A further load adds to it."""
    print(Study(study).load(**named(flags)))


def score(study: Folder, /, *, flags: Annotated[ScoreFlags | None, FLAGS] = None) -> None:
    """Score each agent's weekly writing, with the embedded scorer or the LLM named by --model.

    Only new or changed documents are scored. A score describes the style of a text, never anyone's gender.
    """
    summary = Study(study).score(**named(flags))
    print(summary)
    if not summary.finished:
        sys.exit(BATCHES_PENDING)


def analyze(study: Folder, /, *, flags: Annotated[AnalyzeFlags | None, FLAGS] = None) -> None:
    """Measure homophily and structure, and estimate selection and influence, into STUDY/results."""
    print(Study(study).analyze(**named(flags)))


def report(study: Folder, /, *, flags: Annotated[ReportFlags | None, FLAGS] = None) -> None:
    """Write STUDY/report.html, with each figure (PDF, PNG) and table (CSV, LaTeX) in STUDY/exports."""
    print(f"Report: {Study(study).report(**named(flags))}")


def status(study: Folder, /) -> None:
    """Say what is done and what comes next."""
    print(Study(study).status())


def export(
    study: Folder,
    file: Annotated[Path, Parameter(help="Where to write; ends in .gexf or .graphml.")],
    /,
    *,
    week: Annotated[int | None, Parameter(help="By default the last.")] = None,
    trait: Annotated[str | None, Parameter(help="The trait to write, if the study has several.")] = None,
    scorer: Annotated[str | None, Parameter(help="The scorer to use, if the study has several.")] = None,
) -> None:
    """Write a week's network for Gephi, with its agents' scores and attributes."""
    print(f"Wrote {Study(study).export(file, week, trait, scorer)}")


def train(path: StudyOrLabelled, /, *, flags: Annotated[TrainFlags | None, FLAGS] = None) -> None:
    """Learn a scorer, report its cross-validated accuracy, and save it as a trait file.

    On a file: learn its labels, which are two classes or numbers. On a study: the LLM named by --model
    scores a sample of the documents, and the scorer that learns from those scores the study.
    """
    from chirplab.study.train.step import train_path

    print(summary := train_path(path, named(flags)))
    if not getattr(summary, "finished", True):
        sys.exit(BATCHES_PENDING)


def validate(
    path: StudyOrLabelled,
    /,
    *,
    options: Annotated[ValidateOptions | None, FLAGS] = None,
) -> None:
    """Check the embedded scorer, or the LLM named by --model.

    On a file of labelled texts: accuracy, precision, recall, F, AUC and the agreement between two runs;
    for ratings, correlations.
    On a study: split-half reliability, and whether homophily is style or just topic; or with --compare,
    the agreement between two scorers.
    """
    from chirplab.study.validate import validate_path

    print(validate_path(path, options or ValidateOptions()))
