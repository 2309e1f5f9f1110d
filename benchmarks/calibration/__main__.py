import zlib
from pathlib import Path

import cyclopts

from benchmarks.calibration.runs import ANALYSES, Run, calibrate
from benchmarks.calibration.scenarios import SCENARIOS, SIZE
from benchmarks.calibration.tables import markdown, summarize
from chirplab.core.errors import check_choices
from chirplab.core.workers import open_executor

FIRST_SEED = 100_000  # the estimators were developed on lower seeds


def main(
    *,
    analyses: tuple[str, ...] = ("selection", "influence"),
    methods: tuple[str, ...] = ("adjusted",),
    scenarios: tuple[str, ...] = tuple(SCENARIOS),
    platforms: int = 400,
    agents: int = SIZE["agents"],
    weeks: int = SIZE["weeks"],
    first_seed: int = FIRST_SEED,
    journal: Path = Path(".benchmarks/calibration.jsonl"),
    scheduler: str | None = None,
    workers: int | None = None,
) -> None:
    """Fit each method to `platforms` simulated platforms for each scenario, and print the tables.

    Finished fits are kept in the journal, so delete it after changing an estimator. `scheduler` is a Dask
    address.
    """
    size = SIZE | {"agents": agents, "weeks": weeks}
    runs = [
        Run(analysis, method, scenario, size | SCENARIOS[scenario], seed)
        for analysis in check_choices("analysis", analyses, ANALYSES["adjusted"])
        for method in check_choices("method", methods, ANALYSES)
        if analysis in ANALYSES[method]
        for scenario in check_choices("scenario", scenarios, SCENARIOS)
        for seed in _seeds(scenario, first_seed, platforms)
    ]
    with open_executor(scheduler, workers) as executor:
        print(markdown(summarize(calibrate(runs, journal, executor))))


def _seeds(scenario: str, first: int, count: int) -> range:
    """Each scenario has seeds of its own, so that their Monte Carlo errors are independent."""
    start = first * (1 + zlib.crc32(scenario.encode()))
    return range(start, start + count)


if __name__ == "__main__":
    cyclopts.run(main)
