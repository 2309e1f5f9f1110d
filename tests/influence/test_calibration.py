import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.calibration.runs import Run, calibrate
from benchmarks.calibration.scenarios import BOTH
from benchmarks.calibration.tables import markdown, summarize
from chirplab.core.executor import Executor
from chirplab.core.workers import as_executor

TINY = BOTH | {"agents": 150, "weeks": 10}


def test_the_summary_counts_as_its_targets_are_worded():
    rows = pl.DataFrame(
        {
            "estimate": [0.1, -0.01, 0.03, None],
            "ci_low": [0.05, -0.1, float("-inf"), None],
            "ci_high": [0.15, 0.1, float("inf"), None],
            "p_value": [0.01, 0.8, 0.9, None],
        }
    ).with_columns(term=pl.lit("peer"), scenario=pl.lit("Null"), method=pl.lit("ols"), truth=0.0)
    expected = "| Null | 0.0 | +0.040 ± 0.032 | 0.20 | 50.0% | 25.0% |  | bias, coverage, false positives |"
    assert markdown(summarize(rows)).splitlines()[-1] == expected


def test_an_interrupted_run_goes_on_from_its_journal(tmp_path):
    journal, runs = tmp_path / "journal", [Run("influence", "ols", "Both", TINY, seed) for seed in range(3)]
    rows = calibrate(runs, journal, Executor(1))
    first, second, _ = journal.read_text().splitlines(keepends=True)
    journal.write_text(first + second[:50])
    assert calibrate(runs, journal, Executor(1)).equals(rows)
    assert len(journal.read_text().splitlines()) == 3
    shorter = [run._replace(options=TINY | {"weeks": 9}) for run in runs]
    assert not calibrate(shorter, journal, Executor(1)).equals(rows)


@pytest.mark.slow
def test_a_cluster_gives_the_same_rows(tmp_path, cluster):
    runs = [Run(analysis, "adjusted", "Both", TINY, 0) for analysis in ("selection", "influence")]
    here = calibrate(runs, tmp_path / "here", Executor(1))
    assert_frame_equal(calibrate(runs, tmp_path / "there", as_executor(cluster)), here, rel_tol=1e-9)
