"""Ask for checked JSON answers, many at a time, and never pay for one twice."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike
from chirplab.core.progress import Advance, track
from chirplab.llm.cost import Budget, Usage, money
from chirplab.llm.endpoint import Endpoint
from chirplab.llm.errors import Unanswered
from chirplab.llm.journal import Journal
from chirplab.llm.options import LLMOptions
from chirplab.llm.questions import Answer, Question, Value, settled_answer
from chirplab.llm.throttle import Stopping
from chirplab.llm.tokens import prompt_tokens
from chirplab.llm.wire import Wire

if TYPE_CHECKING:
    from chirplab.llm.sender import Sender

Item = TypeVar("Item")
Output = TypeVar("Output")

SECONDS_TO_FINISH = 20  # for replies that are already paid for, once the job is stopping
WORKERS_PER_SLOT = 2  # so that requests which wait to be retried leave no slot idle
TICK = 0.02


class LLMClient:
    """One model on one server, with a journal of its replies. Use it in a `with` block.

    Parameters
    ----------
    options
        The model, server, limits and prices.
    journal
        The SQLite file that keeps every reply. None keeps them only until the client closes.
    defaults
        Request parameters, such as a temperature, that are left out if the server rejects them.
        The user's `options.parameters` take precedence and are never left out.
    read_only
        For `recall` and `estimate`: takes no lock and creates no file.
    """

    def __init__(
        self,
        options: LLMOptions,
        journal: PathLike | None,
        defaults: Mapping[str, Any] | None = None,
        read_only: bool = False,
    ) -> None:
        if options.model is None:
            raise InputError("Name a model with --model. There is no default.")
        self.options = options
        self.endpoint = Endpoint(options)
        self.journal = Journal(None if journal is None else Path(journal), read_only)
        self.wire = Wire(options, defaults or {}, self.journal)
        self.budget = Budget(options)
        self._sender: Sender | None = None
        self._asking: dict[str, asyncio.Event] = {}
        self._unanswered: dict[str, Unanswered] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.journal.close()

    @property
    def usage(self) -> Usage:
        """What this client has spent; answers from the journal are free."""
        return self.budget.usage

    @property
    def provenance(self) -> dict[str, Any]:
        """The model, the server and the parameters now being sent, as plain JSON without secrets."""
        server = self.endpoint.address
        return {"model": self.options.model, "server": server, "parameters": self.wire.settings()}

    def recall(self, question: Question[Value]) -> Answer[Value] | None:
        """Return the answer that the journal already settles, or None."""
        return self._recall(self.wire.key(question), question)

    def estimate(self, questions: Iterable[Question]) -> Usage:
        """Estimate one attempt at each distinct question that is not yet answered or on order."""
        seen: set[str] = set()
        input_tokens = output_tokens = 0
        for question in questions:
            key = self.wire.key(question)
            if not (key in seen or self._recall(key, question) or self.journal.is_ordered(key)):
                seen.add(key)
                input_tokens += prompt_tokens(question.messages)
                output_tokens += question.answer_tokens
        return Usage(len(seen), input_tokens, output_tokens).priced(self.options)

    async def ask(self, question: Question[Value]) -> Answer[Value]:
        """Return the journal's answer, asking the server if needed. Await it inside `map` or `run`."""
        key = self.wire.key(question)
        while key in self._asking:
            await self._asking[key].wait()
        if key in self._unanswered:
            raise self._unanswered[key]
        self._asking[key] = asyncio.Event()
        try:
            while not (answer := self._recall(key, question)):
                if self.journal.is_ordered(key):
                    raise InputError(
                        "These answers are on order in a batch, and asking now would buy them twice. "
                        "Add --batch to collect them."
                    )
                await self._connected().send(key, question)
        except Unanswered as error:
            self._unanswered[key] = error
            raise
        finally:
            self._asking.pop(key).set()
        return answer

    def map(
        self, work: Callable[[Item], Awaitable[Output]], items: Sequence[Item], label: str
    ) -> list[Output]:
        """Return `await work(item)` for each item, in order. `work` may be `client.ask` itself."""
        outputs: dict[int, Output] = {}

        async def keep(place: int) -> None:
            outputs[place] = await work(items[place])

        self.run(keep, range(len(items)), label, len(items))
        return [outputs[place] for place in range(len(items))]

    def run(
        self, work: Callable[[Item], Awaitable[object]], items: Iterable[Item], label: str, total: int | None
    ) -> None:
        """Await `work(item)` for many items at once, reading them only as needed.

        `work` may ask any number of questions, in a chain or together. The first error, or Ctrl-C, stops
        new requests; those in flight are journalled first. The event loop has a thread of its own, so
        this also works inside a notebook's running loop.
        """
        interrupted = threading.Event()
        with track(label, total) as advance, ThreadPoolExecutor(1) as thread:
            job = self._job(work, items, advance, interrupted)
            finished: Future[None] = thread.submit(contextvars.copy_context().run, asyncio.run, job)
            try:
                while not wait([finished], TICK).done:  # once polars is loaded, Ctrl-C ends no untimed wait
                    pass
                finished.result()
            finally:
                interrupted.set()

    async def _job(
        self,
        work: Callable[[Item], Awaitable[object]],
        items: Iterable[Item],
        advance: Advance,
        interrupted: threading.Event,
    ) -> None:
        remaining = iter(items)
        errors: list[Exception] = []

        async def worker() -> None:
            try:
                for item in remaining:
                    if errors or interrupted.is_set():
                        return
                    await work(item)
                    advance(1, self._spent())
                    await asyncio.sleep(0)  # answers from the journal would never let the others run
            except Stopping:
                pass
            except Exception as error:
                errors.append(error)
                self._stop_sending()

        pending = {asyncio.create_task(worker()) for _ in range(WORKERS_PER_SLOT * self.options.concurrency)}
        while pending and not (errors or interrupted.is_set()):
            _, pending = await asyncio.wait(pending, timeout=10 * TICK)
            advance(0, self._spent())
        await self._wind_down()
        if errors:
            raise errors[0]

    async def _wind_down(self) -> None:
        self._stop_sending()
        for _ in range(round(SECONDS_TO_FINISH / TICK)):
            if not self._sender or self._sender.throttle.idle:
                break
            await asyncio.sleep(TICK)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        if self._sender:
            await self._sender.close()
            self._sender = None

    def _stop_sending(self) -> None:
        if self._sender:
            self._sender.throttle.stopped = True

    def _connected(self) -> "Sender":
        if self._sender is None:
            from chirplab.llm.sender import Sender  # the SDK takes a second to import

            self._sender = Sender(self.options, self.endpoint, self.wire, self.journal, self.budget)
        return self._sender

    def _recall(self, key: str, question: Question[Value]) -> Answer[Value] | None:
        return settled_answer(question, self.journal.replies(key), self.options.attempts)

    def _spent(self) -> str:
        usage = self.usage
        if usage.cost is None:
            return f"{usage.input_tokens + usage.output_tokens:,} tokens"
        return f"cost {money(usage.cost)}"
