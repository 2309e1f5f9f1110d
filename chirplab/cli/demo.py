"""`chirplab demo`."""

from pathlib import Path

from chirplab.study.demo import DEFAULT_FOLDER, run_demo


def demo(study: Path = DEFAULT_FOLDER, /) -> None:
    """Simulate a small platform with planted effects, then run everything on it.

    Parameters
    ----------
    study
        The folder to make.
    """
    run_demo(study)
