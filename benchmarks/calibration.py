"""Every estimator against planted truth, on simulated platforms: python -m benchmarks.calibration"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cyclopts
import polars as pl

import chirplab
from chirplab.core.executor import Executor
from chirplab.core.workers import open_executor

SELECTION, INFLUENCE = {"selection": -0.3}, {"influence": 0.2}
SHOCKS = {"communities": 20, "community_shock": 3.0}
SCENARIOS: dict[str, dict[str, Any]] = {
    "Nothing planted": {},
    "Selection only": SELECTION,
    "Influence only": INFLUENCE,
    "Both": SELECTION | INFLUENCE,
    "Popular extremes": {"popularity_by_extremity": 0.5},
    "35% posting": SELECTION | INFLUENCE | {"posting": 0.35},
    "Noisy scores": SELECTION | INFLUENCE | {"noise": 5.0},
    "Community shocks": SHOCKS,
    "Closure and influence": INFLUENCE | {"closure": 0.5},
    "Community shocks and both": SELECTION | INFLUENCE | SHOCKS,
}

EFFECTS = {"absdiff": 0.3, "peer": 0.2, "self": 0.7}  # what bias is measured against, planted or not
LEVEL, MOST_FALSE_POSITIVES, LEAST_COVERAGE, MOST_BIAS = 0.05, 0.08, 0.90, 0.10
FIRST_SEED = 100_000  # the estimators were developed on seeds below 1,000

Task = tuple[str, str, int]  # analysis, scenario, seed


def fit_platform(platform: dict[str, Any], task: Task) -> list[dict[str, Any]]:
    """One analysis of one platform, in each window and the whole period, beside the truth."""
    analysis, scenario, seed = task
    simulation = chirplab.simulate(**platform, **SCENARIOS[scenario], seed=seed)
    tables, planted = (simulation.follows, simulation.scores), simulation.truth
    if analysis == "selection":
        result = chirplab.estimate_selection(*tables, executor=Executor(1))
    else:
        result = chirplab.estimate_influence(*tables, standardize=False, executor=Executor(1))
    truth = {"absdiff": planted.selection, "peer": planted.peer, "self": planted.self}
    rows = result.tidy().filter(pl.col("term").is_in(list(truth)))
    return rows.select(
        *("method", "term", "estimate", "ci_low", "ci_high", "p_value"),
        scenario=pl.lit(scenario),
        truth=pl.col("term").replace_strict(truth),
        whole=(pl.col("first_week") == 1) & (pl.col("last_week") == platform["weeks"]),
    ).to_dicts()


def calibrate(
    tasks: Sequence[Task], platform: dict[str, Any], journal: Path, executor: Executor
) -> pl.DataFrame:
    """The rows of every task. Each is written to `journal` as it finishes, and never repeated."""
    journal.parent.mkdir(parents=True, exist_ok=True)
    with journal.open("a+b") as lines:
        lines.seek(0)
        whole_lines = lines.read().rpartition(b"\n")  # an interruption can leave half of the last
        lines.truncate(len(whole_lines[0] + whole_lines[1]))
        entries = map(json.loads, whole_lines[0].splitlines())
        done = {tuple(entry["task"]): entry["rows"] for entry in entries if entry["platform"] == platform}
        waiting = [task for task in tasks if task not in done]
        for task, rows in zip(waiting, executor.stream(fit_platform, platform, waiting), strict=True):
            lines.write(json.dumps({"task": task, "platform": platform, "rows": rows}).encode() + b"\n")
            lines.flush()
            done[task] = rows
    return pl.DataFrame([row for task in tasks for row in done[task]], infer_schema_length=None)


def summarize(rows: pl.DataFrame) -> pl.DataFrame:
    """Bias, coverage and rejections. A fit with no estimate neither covers nor rejects."""
    whole, truth = pl.col("whole"), pl.col("truth")
    error = (pl.col("estimate") - truth).filter(whole)
    covers = truth.is_between("ci_low", "ci_high").fill_null(False)
    rejects = (pl.col("p_value") < LEVEL).fill_null(False)
    summary = rows.group_by("term", "scenario", "method", maintain_order=True).agg(
        truth.first(),
        platforms=whole.sum(),
        bias=error.mean(),
        bias_error=error.std() / error.count().sqrt(),
        width=(pl.col("ci_high") - pl.col("ci_low")).filter(whole).median(),
        coverage=covers.filter(whole).mean(),
        rejections=rejects.filter(whole).mean(),
        window_coverage=covers.filter(~whole).mean(),
        window_rejections=rejects.filter(~whole).mean(),
    )
    effect = pl.col("term").replace_strict(EFFECTS)
    misses = {
        "bias": (pl.col("bias").abs() >= MOST_BIAS * effect).fill_null(True),
        "coverage": pl.col("coverage") < LEAST_COVERAGE,
        "false positives": (truth == 0) & (pl.col("rejections") > MOST_FALSE_POSITIVES),
    }
    named = [pl.when(missed).then(pl.lit(target)) for target, missed in misses.items()]
    return summary.with_columns(misses=pl.concat_str(named, separator=", ", ignore_nulls=True))


def _shares(row: dict[str, Any], name: str) -> str:
    in_windows = row[f"window_{name}"]
    return f"{row[name]:.1%}" + ("" if in_windows is None else f" ({in_windows:.0%})")


def markdown(summary: pl.DataFrame) -> str:
    """A table for each term and method."""
    head = ["Scenario", "Truth", "Bias", "Width", "Coverage", "False positives", "Power", "Misses"]
    lines = []
    for (term, method), rows in summary.group_by("term", "method", maintain_order=True):
        lines += ["", f"### `{term}`, `{method}`", "", f"| {' | '.join(head)} |", "|---" * len(head) + "|"]
        for row in rows.with_columns(
            pl.col("bias", "bias_error", "width").fill_null(float("nan"))
        ).to_dicts():
            coverage, rejections = (_shares(row, name) for name in ("coverage", "rejections"))
            cells = [row["scenario"], f"{row['truth']:.1f}", f"{row['bias']:+.3f} ± {row['bias_error']:.3f}"]
            cells += [f"{row['width']:.3f}", coverage]
            cells += ["", rejections] if row["truth"] else [rejections, ""]
            lines.append(f"| {' | '.join([*cells, row['misses']])} |")
    return "\n".join(lines)


def main(
    platforms: int = 200,
    agents: int = 3000,
    weeks: int = 24,
    first_seed: int = FIRST_SEED,
    analyses: tuple[str, ...] = ("selection", "influence"),
    journal: Path = Path(".benchmarks/calibration.jsonl"),
    scheduler: str | None = None,
    workers: int | None = None,
) -> None:
    """Run each estimator on `platforms` simulated platforms for each scenario, and print the tables.

    A run goes on from its journal, so delete that after changing an estimator. `scheduler` is a Dask address.
    """
    tasks = [
        (analysis, scenario, first_seed + platform * len(SCENARIOS) + number)
        for analysis in analyses
        for number, scenario in enumerate(SCENARIOS)
        for platform in range(platforms)
    ]
    with open_executor(scheduler, workers) as executor:
        rows = calibrate(tasks, {"agents": agents, "weeks": weeks, "late_joiners": 0.2}, journal, executor)
    print(markdown(summarize(rows)))


if __name__ == "__main__":
    cyclopts.run(main)
