"""`chirplab status`."""

from pathlib import Path

from chirplab.study.loading import Loading


def status(study: Path, /) -> None:
    """Say what is done and what comes next.

    Parameters
    ----------
    study
        The study's folder.
    """
    print(Loading(study).status())
