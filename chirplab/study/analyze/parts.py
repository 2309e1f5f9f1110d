"""Keeps a job's finished tasks, so that an interrupted job or a further week redoes only what is missing."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from chirplab.core.executor import Executor, Output, Shared, Task
from chirplab.core.parts import Parts, fingerprint
from chirplab.core.progress import track
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import NO_SCORES, Manifest, ScoreSet


class KeepingExecutor(Executor):
    """Wraps another executor for one job. `job` is all that decides the job's outputs, as JSON values."""

    parts: Parts

    def __init__(self, inner: Executor, parts: Parts, *job: object) -> None:
        self.inner, self.parts, self.job = inner, parts, fingerprint(*job)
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
        resumable: bool | Callable[[Task], str] = False,
    ) -> list[Output]:
        if not resumable:
            return self.inner.map(function, shared, tasks, label)
        self.calls += 1
        keys = [
            resumable(task) if callable(resumable) else fingerprint(self.job, self.calls, label, task)
            for task in tasks
        ]
        remaining = {key: task for key, task in zip(keys, tasks, strict=True) if key not in self.parts}
        with track(label, len(remaining)) as advance:
            outputs = self.inner.stream(function, shared, list(remaining.values()))
            for key, output in zip(remaining, outputs, strict=True):
                self.parts[key] = output
                advance()
        return [self.parts[key] for key in keys]


def parts_of(folder: StudyFolder, name: str, scores: ScoreSet | None) -> Parts:
    """The parts of the result `name`, which rests on `scores` or on none."""
    return Parts(_home(folder, scores.name if scores else NO_SCORES) / f"{name}.jsonl")


def drop_parts_of_removed_scores(folder: StudyFolder, manifest: Manifest) -> None:
    homes = {_home(folder, key) for key in (NO_SCORES, *(scores.name for scores in manifest.score_sets))}
    for home in set(folder.parts.glob("*")) - homes:
        shutil.rmtree(home, ignore_errors=True)


def _home(folder: StudyFolder, scores_name: str) -> Path:
    return folder.parts / fingerprint(scores_name)[:12]
