"""chirplab generate"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from chirplab.generation.options import GenerateOptions
from chirplab.study import experiment


def generate(
    out: Path, /, *, options: Annotated[GenerateOptions | None, Parameter(name="*", negative=())] = None
) -> None:
    """Have personas choose their friends, through an LLM or a fitted rule.

    Writes OUT/edges.parquet: run, follower (who chose), followee. The same command resumes.

    Parameters
    ----------
    out
        The folder for the results.
    """
    print(experiment.generate(out, **vars(options or GenerateOptions())))
