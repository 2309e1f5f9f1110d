"""The command that sets studies side by side."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def compare(
    study: Annotated[Path, Parameter(help="A study's folder.")],
    /,
    *others: Annotated[Path, Parameter(help="Further studies.")],
    out: Annotated[
        Path | None, Parameter(help="The page's folder; by default `comparison`, or the next free name.")
    ] = None,
) -> None:
    """Set every trait and scorer of the studies side by side on one page, with its figure and tables.

    The estimates are the stored ones, and no study is changed.
    """
    from chirplab.study.compare import compare_studies

    print(compare_studies(study, *others, out=out))
