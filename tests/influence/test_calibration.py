import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.calibration import SCENARIOS, calibrate, markdown, summarize
from chirplab.core.executor import Executor
from chirplab.core.workers import as_executor

TINY = {"agents": 150, "weeks": 10}


def test_the_summary_counts_as_its_targets_are_worded():
    rows = pl.DataFrame(
        {
            "estimate": [0.1, -0.01, 0.03, None, 9.0],
            "ci_low": [0.05, -0.1, float("-inf"), None, 8.0],
            "ci_high": [0.15, 0.1, float("inf"), None, 10.0],
            "p_value": [0.01, 0.8, 0.9, None, 0.0],
            "whole": [True, True, True, True, False],
        }
    ).with_columns(term=pl.lit("peer"), scenario=pl.lit("Null"), method=pl.lit("ols"), truth=0.0)
    expected = "| Null | 0.0 | +0.040 ± 0.032 | 0.200 | 50.0% (0%) | 25.0% (100%) |  | "
    expected += "bias, coverage, false positives |"
    assert markdown(summarize(rows)).splitlines()[-1] == expected


def test_an_interrupted_run_goes_on_from_its_journal(tmp_path):
    journal, tasks = tmp_path / "journal", [("influence", "Both", seed) for seed in range(3)]
    rows = calibrate(tasks, TINY, journal, Executor(1))
    first, second, _ = journal.read_text().splitlines(keepends=True)
    journal.write_text(first + second[:50])
    assert calibrate(tasks, TINY, journal, Executor(1)).equals(rows)
    assert len(journal.read_text().splitlines()) == 3
    assert not calibrate(tasks, TINY | {"weeks": 9}, journal, Executor(1)).equals(rows)


def test_a_slice_of_every_scenario_keeps_the_adjusted_estimators_honest(tmp_path):
    tasks = [
        (analysis, scenario, 10 * seed + number)
        for analysis in ("selection", "influence")
        for number, scenario in enumerate(SCENARIOS)
        for seed in range(3)
    ]
    rows = calibrate(tasks, {"agents": 600, "weeks": 16, "ties": 7000}, tmp_path / "journal", Executor(1))
    # Scenarios are pooled, and the limits lie three standard errors from a calibrated estimator's results.
    pooled = rows.with_columns(scenario=pl.col("truth").cast(pl.String))
    for row in summarize(pooled.filter(method="adjusted")).to_dicts():
        assert (row["coverage"] + 2 * row["window_coverage"]) / 3 > 0.85, row
        assert abs(row["bias"]) < 3 * row["bias_error"] + 0.01, row
        assert row["rejections"] > 0.6 if row["truth"] else row["rejections"] < 0.25, row
    assert summarize(pooled.filter(method="ols", term="self"))["coverage"].item() < 0.25


@pytest.mark.slow
def test_a_cluster_gives_the_same_rows(tmp_path, cluster):
    tasks = [(analysis, "Both", 0) for analysis in ("selection", "influence")]
    here = calibrate(tasks, TINY, tmp_path / "here", Executor(1))
    assert_frame_equal(calibrate(tasks, TINY, tmp_path / "there", as_executor(cluster)), here, rel_tol=1e-9)
