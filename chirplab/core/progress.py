"""Long steps announce their progress here; whoever called them decides how it is shown."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Protocol


class Advance(Protocol):
    """Record `steps` more finished units; `detail` is a short status, such as the cost so far."""

    def __call__(self, steps: int = 1, detail: str = "") -> None: ...


Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a step of `total` units. Silent unless a display is in use."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda steps=1, detail="": None)


@contextmanager
def displayed_by(display: Display | None) -> Iterator[None]:
    """Show every step opened inside the block on `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
