"""chirplab grow"""

from pathlib import Path
from typing import Annotated

from chirplab.cli.flags import FLAGS
from chirplab.experiments import run as experiment
from chirplab.generation.options import GrowOptions


def grow(out: Path, /, *, options: Annotated[GrowOptions | None, FLAGS] = None) -> None:
    """Grow networks one newcomer at a time, with an LLM or a rule choosing whom each ties to.

    Parameters
    ----------
    out
        The folder for the results. Its edges.parquet has run, follower (the newcomer) and followee.
        The same command resumes there.
    """
    print(experiment.grow(out, **vars(options or GrowOptions())))
