"""Long steps announce their progress here; whoever called them decides how it is shown."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta
from typing import Protocol

SECONDS_BETWEEN_LINES = 10


class Advance(Protocol):
    """Record `steps` more finished units; `detail` is a short status, such as the cost so far."""

    def __call__(self, steps: int = 1, detail: str = "") -> None: ...


Display = Callable[[str, int | None], AbstractContextManager[Advance]]


class Pace:
    """A step's count, rate and time left, as text."""

    def __init__(self, total: int | None) -> None:
        self.total, self.done, self.began = total, 0, time.monotonic()

    def describe(self, detail: str) -> str:
        rate = self.done / max(time.monotonic() - self.began, 1e-9)
        parts = [
            f"{self.done:,} of {self.total:,}" if self.total else f"{self.done:,}",
            f"{rate:,.1f}/s",
            detail,
        ]
        if self.total and rate:
            parts.append(f"{timedelta(seconds=round(max(self.total - self.done, 0) / rate))} left")
        return ", ".join(part for part in parts if part)


@contextmanager
def plain_lines(label: str, total: int | None) -> Iterator[Advance]:
    """The default display, for logs and notebooks. A quick step prints nothing."""
    pace = Pace(total)
    printed = pace.began

    def advance(steps: int = 1, detail: str = "") -> None:
        nonlocal printed
        pace.done += steps
        if time.monotonic() - printed >= SECONDS_BETWEEN_LINES:
            printed = time.monotonic()
            print(f"{label}: {pace.describe(detail)}", file=sys.stderr, flush=True)

    yield advance


_display: ContextVar[Display | None] = ContextVar("display", default=plain_lines)


def track(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a step of `total` units."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda steps=1, detail="": None)


@contextmanager
def displayed_by(display: Display | None) -> Iterator[None]:
    """Show every step opened inside the block on `display`; None shows nothing."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
