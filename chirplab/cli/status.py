"""`chirplab status`."""

from pathlib import Path

from chirplab.study.study import Study


def status(study: Path, /) -> None:
    """Say what is done and what comes next.

    Parameters
    ----------
    study
        The study's folder.
    """
    print(Study(study).status())
