"""A million agents and 40 million ties, from the logs to the report."""

from benchmarks.harness import Comparison
from benchmarks.steps.commands import Project

SOME_WEEKS = "4,13,52"


def whole_run():
    project = Project()
    project.warm_up()
    options = project.write_logs("million")
    return lambda: project.run("run", *options, "--measure-weeks", SOME_WEEKS, "--nulls", 2)


def comparisons():
    yield Comparison(
        "`run`, a million agents, two draws of each null in three weeks", whole_run, target="16 GB"
    )
