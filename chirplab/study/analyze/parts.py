"""Keeps an analysis's finished tasks, so that an interrupted one goes on from where it stopped."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from chirplab import __version__
from chirplab.core.executor import Executor, Output, Shared, Task
from chirplab.core.progress import track


class ResumingExecutor(Executor):
    """Wraps another executor for one analysis; `folder` belongs to that analysis's inputs and settings."""

    def __init__(self, inner: Executor, folder: Path) -> None:
        self.inner, self.folder = inner, folder
        self.workers = inner.workers
        self.calls = 0

    def stream(
        self, function: Callable[[Shared, Task], Output], shared: Shared, tasks: Iterable[Task]
    ) -> Iterator[Output]:
        return self.inner.stream(function, shared, tasks)

    def map(
        self,
        function: Callable[[Shared, Task], Output],
        shared: Shared,
        tasks: Sequence[Task],
        label: str,
        resumable: bool = False,
    ) -> list[Output]:
        if not resumable:
            return self.inner.map(function, shared, tasks, label)
        self.calls += 1
        key = hashlib.sha256(json.dumps([self.calls, label, list(tasks)]).encode()).hexdigest()[:16]
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / f"{key}.jsonl").open("a+b") as kept:
            kept.seek(0)
            # A kill can tear the last line, which then has no line break.
            whole = kept.read().rpartition(b"\n")[0]
            kept.truncate(len(whole) + bool(whole))
            answers = [json.loads(line) for line in whole.splitlines()]
            remaining = tasks[len(answers) :]
            with track(label, len(remaining)) as advance:
                for answer in self.inner.stream(function, shared, remaining):
                    kept.write(json.dumps(answer).encode() + b"\n")
                    kept.flush()
                    answers.append(answer)
                    advance()
        return answers


def resuming(inner: Executor, parts: Path, *job: object) -> ResumingExecutor:
    """`job` is all that decides the tasks' outputs, as plain JSON values."""
    described = json.dumps([*job, __version__], sort_keys=True)
    return ResumingExecutor(inner, parts / hashlib.sha256(described.encode()).hexdigest()[:16])
