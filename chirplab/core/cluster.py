"""The executor on a Dask cluster."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from chirplab import __version__
from chirplab.core.errors import ChirplabError, import_optional
from chirplab.core.executor import Executor, Output, Shared, Task

if TYPE_CHECKING:
    import distributed
else:
    distributed = import_optional("distributed", 'Install it with: pip install "dask[distributed]"')

CONNECT_SECONDS = 10


class _SharedData(distributed.WorkerPlugin):
    """The scheduler hands a plugin once to each worker, late ones too, so no death can lose the data."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared


class ClusterExecutor(Executor):
    """Runs tasks on the workers of a Dask client. They need chirplab, and no shared disk."""

    def __init__(self, client: "distributed.Client") -> None:
        self.client = client
        self.workers = self._threads()

    def stream(
        self, function: Callable[[Shared, Task], Output], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Output]:
        name = f"chirplab-{uuid.uuid4().hex}"

        def submit(task: Task) -> Any:
            self.workers = self._threads()  # a queued cluster grows while the job runs
            call = partial(_run_on_worker, __version__, name, function, task)
            return self.client.submit(call, key=f"{function.__name__}-{uuid.uuid4().hex}")

        self.client.register_plugin(_SharedData(shared), name=name)
        try:
            yield from self._in_order(submit, tasks)
        except distributed.KilledWorker as error:
            raise ChirplabError(
                "One task killed several workers, most likely for lack of memory. Give each worker more."
            ) from error
        finally:
            self.client.unregister_worker_plugin(name)

    def _threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)


def connect(address: str) -> "distributed.Client":
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ChirplabError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and pass the address "
            "that it prints."
        ) from error


def _run_on_worker(version: str, name: str, function: Callable[[Any, Task], Output], task: Task) -> Output:
    if version != __version__:
        raise ChirplabError(
            f"A worker has chirplab {__version__}, not {version}. Install one version everywhere."
        )
    plugin: Any = distributed.get_worker().plugins[name]
    return function(plugin.shared, task)
