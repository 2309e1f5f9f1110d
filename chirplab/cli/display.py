"""Progress as a bar on a terminal, and as plain lines in a log."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from chirplab.core.progress import Advance, Pace, plain_lines


def show_progress(label: str, total: int | None) -> AbstractContextManager[Advance]:
    return _bar(label, total) if sys.stderr.isatty() else plain_lines(label, total)


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(20), TextColumn("{task.fields[pace]}")
    pace = Pace(total)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=total, pace="")

        def advance(steps: int = 1, detail: str = "") -> None:
            pace.done += steps
            progress.update(task, completed=pace.done, pace=pace.describe(detail))

        yield advance
