"""From what the user gave to an executor: local threads, or a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor


def as_executor(executor: Any) -> Executor:
    """What an `executor=` argument stands for: None for local threads, an Executor, or a Dask client."""
    if executor is None:
        return Executor()
    if isinstance(executor, Executor):
        return executor
    if not hasattr(executor, "register_plugin"):
        raise InputError(
            f"executor must be a chirplab.Executor(workers) or a Dask client, not {type(executor).__name__}."
        )
    from chirplab.core.cluster import ClusterExecutor

    return ClusterExecutor(executor)


@contextmanager
def open_executor(
    scheduler: str | None = None, workers: int | None = None, executor: Any = None
) -> Iterator[Executor]:
    """The given `executor`, or the Dask cluster at the address `scheduler`, or `workers` local threads."""
    if executor is not None or scheduler is None:
        yield Executor(workers) if executor is None else as_executor(executor)
        return
    from chirplab.core.cluster import ClusterExecutor, connect

    with connect(scheduler) as client:
        yield ClusterExecutor(client)
