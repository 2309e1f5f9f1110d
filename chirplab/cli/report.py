"""`chirplab report`."""

from pathlib import Path
from typing import Annotated

from chirplab.cli.flags import FLAGS
from chirplab.study.settings.report import ReportOptions
from chirplab.study.study import Study

DEFAULTS = ReportOptions()


def report(study: Path, /, *, options: Annotated[ReportOptions, FLAGS] = DEFAULTS) -> None:
    """Write STUDY/report.html, with each figure (PDF, PNG) and table (CSV, LaTeX) in STUDY/exports.

    Parameters
    ----------
    study
        The study's folder.
    """
    print(f"Report: {Study(study).report(**vars(options))}")
