"""Accommodation and reply choice against planted truth: python -m benchmarks.calibration.forums"""

import zlib
from functools import cache
from typing import Any

import cyclopts
import polars as pl

import chirplab
from benchmarks.calibration.real import DATA
from benchmarks.calibration.tables import markdown, summarize
from chirplab.core.errors import check_choices
from chirplab.core.workers import open_executor
from chirplab.ingest.platforms import stackexchange
from chirplab.ingest.platforms.dropped import Dropped

ACCOMMODATION, CHOICE = {"accommodation": 0.2}, {"reply_choice": -0.5}
BOTH = ACCOMMODATION | CHOICE
TURNS = {"answering_back": 0.4, "recency": 1.0, "mood_sd": 5.0}
QUESTIONS = {"to_opening": 0.7, "opening_offset": 10.0}
HUGE = {"threads": 4, "thread_size": 3000}
REAL = {"real": True, "opening_offset": 10.0}

# Options of `chirplab.simulate_forum`. "told" passes the reliability to reply choice, and "real" takes the
# threads of Stack Exchange.
SCENARIOS: dict[str, dict[str, Any]] = {
    "Subjects and sorting": {},
    "Accommodation only": ACCOMMODATION,
    "Strong sorting": {"sorting": 0.7, "subject_sd": 10.0},
    "Choice only": {"reply_choice": -1.0},
    "Both": BOTH,
    "Slight drift": {"branch_drift": 2.5},
    "Drift": {"branch_drift": 5.0},
    "Fading drift": {"branch_drift": 5.0, "branch_persistence": 0.5},
    "Drift and choice": CHOICE | {"branch_drift": 5.0},
    "Drift and both": BOTH | {"branch_drift": 5.0},
    "Slight drift and both": BOTH | {"branch_drift": 2.5},
    "Noise": {"noise": 7.0},
    "Noise and both": BOTH | {"noise": 7.0},
    "Noise and both, told": BOTH | {"noise": 7.0, "told": True},
    "Turns and moods": TURNS,
    "Turns, moods and both": TURNS | BOTH,
    "Three posts an agent": BOTH | {"agents": 4000},
    "Questions": QUESTIONS,
    "Questions and accommodation": QUESTIONS | ACCOMMODATION,
    "Four huge threads": HUGE,
    "Four huge threads and both": HUGE | BOTH,
    "Stack Exchange": REAL,
    "Stack Exchange and drift": REAL | {"branch_drift": 5.0},
    "Stack Exchange and accommodation": REAL | ACCOMMODATION,
}


@cache
def real_threads() -> pl.DataFrame:
    batches = stackexchange.read(DATA / "stackexchange", Dropped())
    return pl.concat(pl.DataFrame(rows) for table, rows in batches if table == "posts").with_columns(
        score=None
    )


def fit_forum(_: None, task: tuple[str, int]) -> pl.DataFrame:
    scenario, seed = task
    options = SCENARIOS[scenario] | {"seed": seed}
    told = options.pop("told", False)
    if options.pop("real", False):
        forum = chirplab.simulate_forum_on(real_threads(), **options)
    else:
        forum = chirplab.simulate_forum(**options)
    reliability = 1 - options["noise"] ** 2 / forum.posts["score"].var() if told else None
    results = (
        chirplab.estimate_accommodation(forum.posts),
        chirplab.estimate_reply_choice(forum.posts, reliability=reliability),
    )
    return (
        pl.concat(result.tidy() for result in results)
        .join(forum.truth, on="term")
        .with_columns(scenario=pl.lit(scenario))
    )


def main(
    *,
    scenarios: tuple[str, ...] = tuple(SCENARIOS),
    forums: int = 400,
    first_seed: int = 100_000,
    workers: int | None = None,
) -> None:
    """Fit `forums` simulated forums for each scenario. The estimators were developed on lower seeds."""
    tasks = [
        (scenario, first_seed * (1 + zlib.crc32(scenario.encode())) + number)
        for scenario in check_choices("scenario", scenarios, SCENARIOS)
        for number in range(forums)
    ]
    with open_executor(None, workers) as executor:
        print(markdown(summarize(pl.concat(executor.stream(fit_forum, None, tasks)))))


if __name__ == "__main__":
    cyclopts.run(main)
