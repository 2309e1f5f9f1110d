"""Answers through the Batch API: ordered in waves, collected now or on a later call, never ordered twice.

An order is journalled before its batch is created, and the batch carries the order's tag. Whatever
happens in between, a later look finds the batch by that tag, or learns that it does not exist.
"""

import math
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from tempfile import TemporaryFile
from typing import IO, Any

from openai.types import Batch

from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.progress import track
from chirplab.llm.batch.api import BatchAPI
from chirplab.llm.batch.rows import journal_rows, request_line
from chirplab.llm.client import LLMClient
from chirplab.llm.errors import AccessRefused, ServerTrouble
from chirplab.llm.faults import Fault, FaultKind
from chirplab.llm.questions import Question, Reply
from chirplab.llm.tokens import prompt_tokens

MAX_REQUESTS = 50_000
MAX_BYTES = 190_000_000
FIRST_POLL, LONGEST_POLL = 0.2, 60.0  # seconds
SECONDS_TO_APPEAR = 10.0  # a batch whose creation seemed to fail may be listed late
FAILED_CREATIONS = 3
TRIAL_SHARE = 0.1  # of the cap, ordered before any reply has shown what an answer costs
ENDED = ("completed", "failed", "expired", "cancelled")
QUEUE_FULL = "token_limit_exceeded"


@dataclass
class Order:
    """One batch. `cost` is set aside from the cap; `batch` is None until the provider confirms it."""

    settings: dict[str, Any]
    tag: str = field(default_factory=lambda: uuid.uuid4().hex)
    requests: int = 0
    tokens: int = 0
    cost: float = 0
    file: str = ""
    placed: float = 0
    batch: str | None = None


class BatchJob:
    """The batches of one model and set of parameters, which may take several calls to finish."""

    def __init__(self, client: LLMClient) -> None:
        self._client, self._journal = client, client.journal
        self._note = f"batches {client.wire.identity}"
        state = self._journal.note(self._note, {})
        self._orders = [Order(**order) for order in state.get("orders", [])]
        self._queue_tokens: float = state.get("queue_tokens", math.inf)  # learnt from the provider's refusals
        self._spent_earlier: float = state.get("spent", 0)
        self._due = True  # there may be something to order
        self._failed_creations = 0
        self._stop: ChirplabError | None = None

    @property
    def on_order(self) -> int:
        return sum(order.requests for order in self._orders)

    def advance(
        self, unanswered: Callable[[], Iterable[Question]], wait: float, queue_tokens: int | None = None
    ) -> None:
        """Collect ended batches and order what is `unanswered`, until nothing is or `wait` seconds pass."""
        deadline, pause = time.monotonic() + wait, FIRST_POLL
        self._queue_tokens = min(self._queue_tokens, queue_tokens or math.inf)
        with closing(BatchAPI(self._client.endpoint)) as self._api, track("Batches collected") as advance:
            while True:
                try:
                    ended = sum(self._collect(order) for order in list(self._orders))
                    while self._due and not self._stop:
                        self._due = False
                        self._order(unanswered())
                except Fault as fault:
                    error = self._explain(fault)
                    worth_waiting = isinstance(error, ServerTrouble) and self._orders
                    if not worth_waiting or time.monotonic() >= deadline:
                        raise error from None
                    ended, self._due = 0, True
                advance(ended, f"{self.on_order:,} requests on order")
                if not self._orders:
                    self._journal.set_note(self._note, {})
                if self._stop:
                    raise self._stop
                if not self._orders or time.monotonic() >= deadline:
                    return
                pause = FIRST_POLL if ended else min(1.5 * pause, LONGEST_POLL)
                time.sleep(max(0, min(pause, deadline - time.monotonic())))

    def forget(self) -> None:
        """Give up the batches on order, so that their requests can be asked again."""
        with self._journal.together():
            for order in list(self._orders):
                self._release(order)
            self._journal.set_note(self._note, {})

    def _order(self, questions: Iterable[Question]) -> None:
        wire = self._client.wire
        remaining = (question for question in questions if not self._journal.is_ordered(wire.key(question)))
        question = next(remaining, None)
        # A wave waits for half the queue, or it would be a trickle of tiny batches.
        while question and sum(order.tokens for order in self._orders) <= self._queue_tokens / 2:
            order = Order(wire.settings())
            with TemporaryFile() as requests:
                keys, question = self._fill(order, requests, question, remaining)
                if not keys:
                    if question and not self._orders:
                        self._stop = self._client.budget.cap_reached()
                    return
                requests.seek(0)
                order.file = self._api.upload(requests)
            if not self._create(order, keys):
                return

    def _fill(
        self, order: Order, requests: IO[bytes], question: Question | None, remaining: Iterator[Question]
    ) -> tuple[set[str], Question | None]:
        """Write requests until a limit is reached. Return their keys, and the first question left out."""
        wire, budget = self._client.wire, self._client.budget
        room = self._queue_tokens - sum(other.tokens for other in self._orders)
        promised = sum(other.cost for other in self._orders)
        trial = math.inf if budget.usage.requests else TRIAL_SHARE * (self._client.options.max_cost or 0)
        keys: set[str] = set()
        while question:
            key = wire.key(question)
            if key not in keys and not self._journal.is_ordered(key):
                line = request_line(key, wire.body(question, order.settings))
                tokens, cost = prompt_tokens(question.messages), budget.likely_cost(question)
                full = len(keys) == MAX_REQUESTS or requests.tell() + len(line) > MAX_BYTES
                full |= order.tokens + tokens > room or promised + order.cost + cost > trial
                if full and (keys or self._orders):
                    break
                if not budget.allows(self._spent_earlier + promised + order.cost + cost):
                    break
                requests.write(line)
                keys.add(key)
                order.requests, order.tokens, order.cost = len(keys), order.tokens + tokens, order.cost + cost
            question = next(remaining, None)
        return keys, question

    def _create(self, order: Order, keys: set[str]) -> bool:
        order.placed = time.time()
        with self._journal.together():
            for key in keys:
                self._journal.order(key, order.tag)
            self._orders.append(order)
            self._save()
        try:
            order.batch = self._api.create(order.file, order.tag)
        except Fault as fault:
            if not 400 <= fault.status < 500 or fault.status == 408:
                return False  # it may exist all the same, so the order stands until `_collect` has looked
            self._discard(order)
            if QUEUE_FULL not in fault.text:
                raise
            self._shrink_queue(order)
            return False
        self._save()
        return True

    def _collect(self, order: Order) -> bool:
        """Journal the order's replies if its batch has ended, and say whether it has."""
        overdue = time.time() - order.placed > SECONDS_TO_APPEAR
        batch = self._retrieve(order.batch) if order.batch else self._api.find(order.file, order.tag)
        if batch is None:
            if overdue:
                self._discard(order)
                self._failed_creations += 1
                if self._failed_creations >= FAILED_CREATIONS:
                    self._stop = ServerTrouble("The server fails to create batches. Try again later.")
            return overdue
        if not order.batch:
            order.batch = batch.id
            self._save()
        if batch.status not in ENDED:
            return False
        with TemporaryFile() as rows:
            downloaded = [self._download(file, rows) for file in (batch.output_file_id, batch.error_file_id)]
            rows.seek(0)
            with self._journal.together():
                keys = self._release(order)
                stop = journal_rows(self._client, rows, keys, order.settings, order.tokens // order.requests)
                if all(downloaded) and batch.status == "completed":
                    for key in keys:
                        self._journal.add(key, Reply(fault="absent from the batch's output"))
                self._save()
        self._api.delete(order.file)
        self._stop = self._stop or stop
        if batch.status == "cancelled":
            self._stop = ServerTrouble(
                f"Batch {batch.id} was cancelled. Its answers are kept; run this again to order the rest."
            )
        elif batch.status == "failed":
            problems = (batch.errors.data if batch.errors else None) or []
            self._failed(order, "; ".join(f"{problem.message} ({problem.code})" for problem in problems[:3]))
        return True

    def _retrieve(self, batch: str) -> Batch:
        try:
            return self._api.retrieve(batch)
        except Fault as fault:
            if fault.status != 404:
                raise
            raise AccessRefused(
                f"{self._client.endpoint.address} does not know batch {batch}. Use the server and key that "
                "ordered it, or add --forget-batches to give up its answers and ask again."
            ) from None

    def _download(self, file: str | None, rows: IO[bytes]) -> bool:
        """Append a file's rows; False if the provider no longer has it."""
        try:
            if file:
                self._api.download(file, rows)
                rows.write(b"\n")
        except Fault as fault:
            if fault.status != 404:
                raise
            self._stop = ServerTrouble(
                f"The server no longer has the output {file}. Run the command again to order it anew."
            )
            return False
        return True

    def _failed(self, order: Order, problems: str) -> None:
        fault = self._client.endpoint.fault(400, problems)
        if QUEUE_FULL in fault.text:
            self._shrink_queue(order)
        else:
            self._stop = self._client.endpoint.fatal(fault) or ServerTrouble(
                f"Batch {order.batch} failed: {fault.text}. Run the command again to order it anew."
            )

    def _shrink_queue(self, refused: Order) -> None:
        queued = sum(order.tokens for order in self._orders)
        if refused.requests == 1 and not queued:
            self._stop = ServerTrouble("The account's batch queue is full of other work. Try again later.")
        self._queue_tokens = min(self._queue_tokens, max(queued, refused.tokens // 2))
        self._save()

    def _discard(self, order: Order) -> None:
        with self._journal.together():
            self._release(order)
            self._save()
        self._api.delete(order.file)

    def _release(self, order: Order) -> set[str]:
        self._orders.remove(order)
        self._due = True
        return self._journal.release(order.tag)

    def _save(self) -> None:
        spent = self._spent_earlier + (self._client.usage.cost or 0)
        orders = [asdict(order) for order in self._orders]
        self._journal.set_note(
            self._note, {"orders": orders, "queue_tokens": self._queue_tokens, "spent": spent}
        )

    def _explain(self, fault: Fault) -> ChirplabError:
        server = self._client.endpoint.address
        if fault.status in (404, 405, 501) and "model" not in fault.text:
            return InputError(f"{server} has no Batch API. Leave out --batch. It said: {fault}")
        if fault.kind is FaultKind.BAD_REQUEST:
            return InputError(f"{server} rejects the batch. Leave out --batch, or mend this: {fault}")
        return self._client.endpoint.fatal(fault) or ServerTrouble(
            f"{server} is not answering ({fault}). Batches on order are safe; run the same command later."
        )
