"""chirplab grow"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from chirplab.generation.options import GrowOptions
from chirplab.study import experiment


def grow(
    out: Path, /, *, options: Annotated[GrowOptions | None, Parameter(name="*", negative=())] = None
) -> None:
    """Grow networks one newcomer at a time, with an LLM or a rule choosing whom each ties to.

    Writes OUT/edges.parquet: run, follower (the newcomer), followee. The same command resumes.

    Parameters
    ----------
    out
        The folder for the results.
    """
    print(experiment.grow(out, **vars(options or GrowOptions())))
