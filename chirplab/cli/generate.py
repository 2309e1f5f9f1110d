"""chirplab generate"""

from pathlib import Path
from typing import Annotated

from chirplab.cli.flags import FLAGS
from chirplab.experiments import run as experiment
from chirplab.generation.options import GenerateOptions


def generate(out: Path, /, *, options: Annotated[GenerateOptions | None, FLAGS] = None) -> None:
    """Have personas choose their friends, through an LLM or a fitted rule.

    Parameters
    ----------
    out
        The folder for the results. Its edges.parquet has run, follower (who chose) and followee.
        The same command resumes there.
    """
    print(experiment.generate(out, **vars(options or GenerateOptions())))
