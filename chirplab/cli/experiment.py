"""chirplab experiment"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from chirplab.experiments.run import run_experiment

Switch = Annotated[bool, Parameter(negative=())]


def experiment(
    plan: Path, out: Path, /, *, dry_run: Switch = False, replace: Switch = False, report: bool = True
) -> None:
    """Run a grid of grow or generate settings, and write the networks and a report.

    Parameters
    ----------
    plan
        A TOML file with task = "grow" or "generate", that command's options, and under [grid] lists of
        values to cross.
    out
        The folder for the results. The same command resumes there, and a larger plan adds to them.
    dry_run
        Only estimate the requests, tokens and cost still to come.
    replace
        Overwrite results that other settings made. Paid answers are kept.
    report
        Write report.html.
    """
    print(run_experiment(plan, out, dry_run=dry_run, replace=replace, report=report))
