"""Commands that should feel instant, against importing the command-line library alone."""

import subprocess
import sys
from functools import partial

from benchmarks.harness import Comparison
from benchmarks.steps.whole import chirplab_command, loaded_study


def timed(command):
    return lambda: subprocess.run(command, capture_output=True).returncode


def status():
    study = loaded_study("small")
    return lambda: timed(chirplab_command("status", study.path))()


def both_succeed(ours, theirs):
    assert ours == theirs == 0


def comparisons():
    library = {"`import cyclopts`": partial(timed, [sys.executable, "-c", "import cyclopts"])}
    for step, ours in (("--help", partial(timed, chirplab_command("--help"))), ("status", status)):
        yield Comparison(f"`chirplab {step}`", ours, library, both_succeed, "little more", repeats=10)
