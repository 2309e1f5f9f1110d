"""How many requests may be out at once, within the server's rate limit and the spending cap."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from chirplab.llm.cost import Budget
from chirplab.llm.questions import Question

ROUNDS_AFTER_CROWDING = 20  # for each request added, as an overflow wastes the work on all that are out


class Stopping(Exception):
    """The job has failed elsewhere, so nothing more is sent."""


class Throttle:
    """Halves the requests in flight at a rate limit, and adds one for each round that passes.

    The first request goes alone, so that a bad key or parameter costs one request and the cap knows a price.
    """

    def __init__(self, concurrency: int, budget: Budget) -> None:
        self._most = concurrency
        self._budget = budget
        self._limit = 1.0
        self._rounds_to_grow = 1
        self._opened = False
        self._in_flight = 0
        self._paused_until = self._halved_at = 0.0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self.stopped = False

    @asynccontextmanager
    async def slot(self, question: Question) -> AsyncIterator[None]:
        """Wait for a turn to send the question."""
        while True:
            cost = self._budget.likely_cost(question)  # each reply may have raised it
            if self.stopped:
                raise Stopping
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            elif self._in_flight < int(self._limit) and self._budget.allows(cost):
                break
            elif not self._in_flight:
                raise self._budget.cap_reached()
            else:
                self._waiting.append(asyncio.get_running_loop().create_future())
                await self._waiting[-1]
        self._in_flight += 1
        self._budget.reserved += cost
        try:
            yield
        finally:
            self._in_flight -= 1
            self._budget.reserved -= cost
            self._wake()

    @property
    def idle(self) -> bool:
        return not self._in_flight

    def open(self) -> None:
        """Let the other requests follow the first."""
        if not self._opened:
            self._opened, self._limit = True, self._most
            self._wake()

    def speed_up(self) -> None:
        self.open()
        self._limit = min(self._most, self._limit + 1 / (self._limit * self._rounds_to_grow))

    def slow_down(self, sent_at: float, pause: float, is_crowding: bool) -> None:
        now = time.monotonic()
        self._paused_until = max(self._paused_until, now + pause)
        # Requests that were out together tell of one limit, not of many.
        if sent_at >= self._halved_at:
            if is_crowding:
                self._limit, self._rounds_to_grow = min(self._limit, self._in_flight), ROUNDS_AFTER_CROWDING
            self._limit, self._halved_at = max(1, self._limit / 2), now

    def _wake(self) -> None:
        free = int(self._limit) - self._in_flight
        while free > 0 and self._waiting:
            if not (waiter := self._waiting.popleft()).done():
                waiter.set_result(None)
                free -= 1
