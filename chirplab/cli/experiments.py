"""The commands that build networks."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from chirplab.cli.flags import FLAGS
from chirplab.experiments import run
from chirplab.generation.options import GenerateOptions, GrowOptions

Out = Annotated[Path, Parameter(help="The folder for the results. The same command resumes there.")]
Switch = Annotated[bool, Parameter(negative=())]


def generate(out: Out, /, *, options: Annotated[GenerateOptions | None, FLAGS] = None) -> None:
    """Have personas choose their friends, through an LLM or a fitted rule.

    OUT/edges.parquet has run, follower (who chose) and followee.
    """
    print(run.generate(out, **vars(options or GenerateOptions())))


def grow(out: Out, /, *, options: Annotated[GrowOptions | None, FLAGS] = None) -> None:
    """Grow networks one newcomer at a time, with an LLM or a rule choosing whom each ties to.

    OUT/edges.parquet has run, follower (the newcomer) and followee.
    """
    print(run.grow(out, **vars(options or GrowOptions())))


def experiment(
    plan: Path, out: Out, /, *, dry_run: Switch = False, replace: Switch = False, report: bool = True
) -> None:
    print(run.run_experiment(plan, out, dry_run=dry_run, replace=replace, report=report))


experiment.__doc__ = run.run_experiment.__doc__
