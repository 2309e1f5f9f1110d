"""Fits of many platforms, each kept in a journal as it finishes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import chirplab
from benchmarks.calibration.scenarios import make_platform
from chirplab.core.executor import Executor

ANALYSES = {
    "adjusted": ("selection", "influence"),
    "association": ("selection",),
    "stergm": ("selection",),
    "ols": ("influence",),
    "iv": ("influence",),
}
COLUMNS = ["term", "estimate", "ci_low", "ci_high", "p_value"]


class Run(NamedTuple):
    """One method on the whole period of one platform."""

    analysis: str
    method: str
    scenario: str
    options: dict[str, Any]
    seed: int

    @property
    def key(self) -> str:
        return json.dumps([self.analysis, self.method, self.options, self.seed], sort_keys=True)


def fit_platform(_: None, run: Run) -> list[dict[str, Any]]:
    follows, scores, truth = make_platform(run.options, run.seed)
    if run.analysis == "selection":
        result = chirplab.estimate_selection(follows, scores, None, run.method, executor=Executor(1))
    else:
        result = chirplab.estimate_influence(follows, scores, None, run.method, False, executor=Executor(1))
    rows = result.tidy().filter(pl.col("term").is_in(list(truth)))
    return rows.select(*COLUMNS, truth=pl.col("term").replace_strict(truth)).to_dicts()


def calibrate(runs: Sequence[Run], journal: Path, executor: Executor) -> pl.DataFrame:
    """The rows of every run. One that `journal` holds is not repeated."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    with journal.open("a+b") as lines:
        lines.seek(0)
        whole_lines = lines.read().rpartition(b"\n")  # an interruption can leave half of the last
        lines.truncate(len(whole_lines[0] + whole_lines[1]))
        done = dict(map(json.loads, whole_lines[0].splitlines()))
        waiting = [run for run in runs if run.key not in done]
        for run, rows in zip(waiting, executor.stream(fit_platform, None, waiting), strict=True):
            lines.write(json.dumps([run.key, rows]).encode() + b"\n")
            lines.flush()
            done[run.key] = rows
    rows = [row | {"scenario": run.scenario, "method": run.method} for run in runs for row in done[run.key]]
    return pl.DataFrame(rows, infer_schema_length=None).cast(dict.fromkeys(COLUMNS[1:], pl.Float64))
