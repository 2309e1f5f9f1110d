"""`chirplab analyze`."""

from pathlib import Path
from typing import Annotated

from chirplab.cli.flags import FLAGS
from chirplab.study.settings.analyze import AnalyzeOptions
from chirplab.study.study import Study

DEFAULTS = AnalyzeOptions()


def analyze(study: Path, /, *, options: Annotated[AnalyzeOptions, FLAGS] = DEFAULTS) -> None:
    """Measure homophily and structure, and estimate selection and influence, into STUDY/results.

    Parameters
    ----------
    study
        The study's folder.
    """
    print(Study(study).analyze(**vars(options)))
