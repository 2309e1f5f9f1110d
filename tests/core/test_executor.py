import os
import signal
import threading
import time
from itertools import count, islice

import pytest
from polars.testing import assert_frame_equal

import chirplab
from chirplab.core.errors import ChirplabError
from chirplab.core.executor import Executor
from chirplab.core.parts import Parts
from chirplab.core.progress import displayed_by
from chirplab.core.workers import as_executor, open_executor
from chirplab.study.analyze.parts import KeepingExecutor
from tests.support.progress import on_progress


def add_slowly(shared, task):
    time.sleep(0.01 * (task % 2))
    return shared + task


def test_answers_come_in_task_order_and_tasks_are_read_lazily():
    tasks = count()
    assert list(islice(Executor(3).stream(add_slowly, 10, tasks), 5)) == [10, 11, 12, 13, 14]
    assert next(tasks) < 30


def test_tasks_really_run_side_by_side():
    arrivals = Executor(2).map(lambda both, _: both.wait(5), threading.Barrier(2), [0, 1], "")
    assert sorted(arrivals) == [0, 1]


def test_a_resumed_job_runs_only_unfinished_tasks_even_after_a_torn_line(tmp_path):
    ran = []

    def square(failing, task):
        if task == failing:
            raise KeyboardInterrupt
        ran.append(task)
        return {"square": task**2}

    def run(failing):
        executor = KeepingExecutor(Executor(1), Parts(tmp_path / "parts.jsonl"))
        return executor.map(square, failing, range(5), "", resumable=True)

    with pytest.raises(KeyboardInterrupt):
        run(failing=3)
    [kept] = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes() + b'\n["key", {"squ')
    assert run(None) == run(None) == [{"square": task**2} for task in range(5)]
    assert ran == [0, 1, 2, 3, 4]


def test_an_unusable_executor_or_address_gets_a_clear_error():
    with pytest.raises(ChirplabError, match="Dask client"):
        as_executor(4)
    with pytest.raises(ChirplabError, match="No Dask scheduler"), open_executor("nonsense://x"):
        pass


@pytest.mark.slow
def test_a_cluster_gives_the_local_result_when_a_worker_is_killed(cluster):
    simulation = chirplab.simulate(agents=1500, weeks=12, seed=2)
    tables = simulation.follows, simulation.scores
    victim = min(cluster.run(os.getpid).values())
    with displayed_by(on_progress(4, lambda: os.kill(victim, signal.SIGKILL))):
        remote = chirplab.measure_homophily(*tables, executor=cluster)
    assert victim not in cluster.run(os.getpid).values()
    assert_frame_equal(remote.tidy(), chirplab.measure_homophily(*tables).tidy(), check_exact=True)


class CountedData:
    arrivals = 0

    def __reduce__(self):
        return arrive, ()


def arrive():
    CountedData.arrivals += 1
    return CountedData()


def arrivals_here(shared, task):
    time.sleep(0.02)
    return os.getpid(), shared.arrivals


@pytest.mark.slow
def test_each_worker_gets_the_data_once(cluster):
    seen = set(as_executor(cluster).map(arrivals_here, CountedData(), range(40), ""))
    assert sorted(arrivals for _, arrivals in seen) == [1, 1]


@pytest.mark.slow
def test_work_waits_for_a_worker_that_arrives_late(cluster):
    cluster.cluster.scale(0)
    while cluster.nthreads():
        time.sleep(0.1)
    threading.Timer(1, cluster.cluster.scale, [1]).start()
    assert as_executor(cluster).map(add_slowly, 10, range(9), "") == list(range(10, 19))
