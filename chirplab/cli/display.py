"""Progress as a bar on a terminal, and as plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from chirplab.core.progress import Advance

SECONDS_BETWEEN_LINES = 10


def show_progress(label: str, total: int | None) -> AbstractContextManager[Advance]:
    return _bar(label, total) if sys.stderr.isatty() else _lines(label, total)


def _pace(done: int, total: int | None, seconds: float, detail: str) -> str:
    rate = done / max(seconds, 1e-9)
    parts = [f"{done:,} of {total:,}" if total else f"{done:,}", f"{rate:,.1f}/s", detail]
    if total and rate:
        parts.append(f"{timedelta(seconds=round(max(total - done, 0) / rate))} left")
    return ", ".join(part for part in parts if part)


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(20), TextColumn("{task.fields[pace]}")
    began, done = time.monotonic(), 0
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(label, total=total, pace="")

        def advance(steps: int = 1, detail: str = "") -> None:
            nonlocal done
            done += steps
            progress.update(task, completed=done, pace=_pace(done, total, time.monotonic() - began, detail))

        yield advance


@contextmanager
def _lines(label: str, total: int | None) -> Iterator[Advance]:
    began = printed = time.monotonic()
    done = 0

    def advance(steps: int = 1, detail: str = "") -> None:
        nonlocal done, printed
        done += steps
        now = time.monotonic()
        if now - printed >= SECONDS_BETWEEN_LINES:
            printed = now
            print(f"{label}: {_pace(done, total, now - began, detail)}", file=sys.stderr, flush=True)

    yield advance
