"""The one way that parallel work runs: a list of tasks over shared data."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import ThreadpoolController

from chirplab.core.errors import check_count
from chirplab.core.progress import track

if TYPE_CHECKING:
    from chirplab.core.parts import Parts

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Output = TypeVar("Output")

# Enough queued work to keep every worker busy behind one slow task, and little enough for flat memory.
TASKS_AHEAD_PER_WORKER = 4


class Executor:
    """Runs tasks on this machine's threads, by default one for each available core.

    A task is `function(shared, task)`. So that it can also run on another machine, `function` is a
    module-level function, and everything it needs is in `shared` or `task`, seeds included.

    Parameters
    ----------
    workers
        The number of threads.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> result = chirplab.measure_dynamics(platform.scores, executor=chirplab.Executor(1))
    >>> result.tidy().height
    4

    References
    ----------
    The manual's page on performance, docs/performance.md.
    """

    parts: "Parts | None" = None  # where a study keeps finished work

    def __init__(self, workers: int | None = None) -> None:
        self.workers = _available_cores() if workers is None else check_count("workers", workers, 1)

    def stream(
        self, function: Callable[[Shared, Task], Output], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Output]:
        """Yield outputs in task order, reading only a few tasks ahead."""
        with one_blas_thread():
            if self.workers == 1 or (isinstance(tasks, Sequence) and len(tasks) < 2):
                yield from (function(shared, task) for task in tasks)
                return
            with ThreadPoolExecutor(self.workers) as pool:
                yield from self._in_order(lambda task: pool.submit(function, shared, task), tasks)

    def map(
        self,
        function: Callable[[Shared, Task], Output],
        shared: Shared,
        tasks: Sequence[Task],
        label: str,
        resumable: bool | Callable[[Task], str] = False,
    ) -> list[Output]:
        """Return all outputs in task order, showing progress under `label`.

        `resumable` promises that tasks and outputs are plain JSON values, which a study keeps as they
        finish, so that an interrupted analysis goes on from there. If it is a function, it gives a
        fingerprint of all that decides a task's output, and later analyses reuse the output too.
        """
        outputs = []
        with track(label, len(tasks)) as advance:
            for output in self.stream(function, shared, tasks):
                outputs.append(output)
                advance()
        return outputs

    def _in_order(self, submit: Callable[[Task], "Future[Any]"], tasks: Iterable[Task]) -> Iterator[Any]:
        pending: deque[Future[Any]] = deque()
        try:
            for task in tasks:
                pending.append(submit(task))
                if len(pending) >= TASKS_AHEAD_PER_WORKER * self.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads would fight other work for the cores, and would make sums depend on their number."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


@lru_cache(1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
