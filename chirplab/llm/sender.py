"""Gets one reply from the server, waiting out rate limits and outages."""

import asyncio
import json
import math
import random
import time
from typing import Any

import httpx2
import openai

from chirplab.core.errors import InputError
from chirplab.llm.cost import Budget
from chirplab.llm.endpoint import Endpoint
from chirplab.llm.errors import ServerTrouble, Unanswered
from chirplab.llm.faults import FINAL, Fault, FaultKind
from chirplab.llm.journal import Journal
from chirplab.llm.options import LLMOptions
from chirplab.llm.questions import CUT_OFF, TOO_LONG, Question, Reply
from chirplab.llm.sdk import as_fault, async_client
from chirplab.llm.throttle import Throttle
from chirplab.llm.tokens import SMALLEST_CONTEXT, prompt_tokens
from chirplab.llm.truncation import Truncation
from chirplab.llm.wire import Wire, counted_tokens, error_within, read_reply

FIRST_WAIT, LONGEST_WAIT = 0.25, 30.0  # seconds, doubling in between
TRIES = {FaultKind.SERVER_ERROR: 6, FaultKind.UNAVAILABLE: 9, FaultKind.BAD_REQUEST: 1}
TRIES_TO_FIRST_CONTACT = 4
RATE_LIMIT_PATIENCE = 600.0  # seconds without any answer
UNANSWERED_IN_A_ROW = 10
CONNECT_SECONDS = 10


class Sender:
    """Sends the requests of one event loop, and journals each reply before anything else sees it."""

    def __init__(
        self, options: LLMOptions, endpoint: Endpoint, wire: Wire, journal: Journal, budget: Budget
    ) -> None:
        self._endpoint, self._wire, self._journal = endpoint, wire, journal
        self._budget, self._truncation = budget, Truncation(self._count)
        timeout = httpx2.Timeout(options.timeout, connect=CONNECT_SECONDS)
        self._sdk = async_client(endpoint, timeout)
        self.throttle = Throttle(options.concurrency, budget)
        if options.max_cost is None:
            asyncio.get_running_loop().call_later(1, self.throttle.open)
        self._answered_at = time.monotonic()
        self._last_good_start = -math.inf  # when the newest request that was answered set out
        self._reached = False
        self._unanswered = 0

    async def close(self) -> None:
        await self._sdk.close()

    async def send(self, key: str, question: Question) -> None:
        """Add one reply to the journal, or raise."""
        tries = limits = 0
        failing_since = math.inf
        received = None  # kept while the check for a cut is retried, so that it is not bought twice
        while True:
            async with self.throttle.slot(question):
                sent_at, settings = time.monotonic(), self._wire.settings()
                try:
                    received = received or await self._complete(question, settings)
                    reply = await self._checked(question, *received)
                except Fault as error:
                    fault = error
                else:
                    if not self._wire.adapt_to_reply(question, reply):
                        return self._keep(key, question, reply)
                    received = None
                    continue
                if fatal := self._endpoint.fatal(fault):
                    raise fatal
                if fault.kind in FINAL:
                    return self._keep(key, question, Reply(fault=FINAL[fault.kind]))
                if fault.kind is FaultKind.BAD_REQUEST and self._wire.adapt(fault, settings):
                    continue
                if fault.kind in (FaultKind.RATE_LIMIT, FaultKind.UNAVAILABLE):
                    self.throttle.slow_down(sent_at, fault.wait or 0, fault.is_crowding)
            limits += fault.kind is FaultKind.RATE_LIMIT
            tries += fault.kind is not FaultKind.RATE_LIMIT
            failing_since = min(failing_since, time.monotonic())
            self._check_patience(key, fault, tries, others_answered=self._last_good_start > failing_since)
            backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** min(tries + limits - 1, 20))
            await asyncio.sleep(fault.wait or backoff * random.uniform(0.75, 1))

    async def _complete(self, question: Question, settings: dict[str, Any]) -> tuple[Reply, int]:
        """Return a reply and the server's own count of the prompt's tokens, or raise a `Fault`."""
        sent_at, estimated = time.monotonic(), prompt_tokens(question.messages)
        completion = await self._post(self._wire.body(question, settings))
        reply = read_reply(completion, settings, estimated, self._endpoint.address)
        counted, failure = counted_tokens(completion, "prompt_tokens"), error_within(completion)
        if counted or not failure:  # an answer that broke off may still be billed
            self._budget.record(reply, estimated)
        if failure:
            raise self._endpoint.fault(*failure)
        self._last_good_start = max(self._last_good_start, sent_at)
        self._truncation.observe(counted)
        return reply, counted

    async def _post(self, body: dict[str, Any]) -> dict[str, Any]:
        try:
            response = await self._sdk.post("/chat/completions", cast_to=httpx2.Response, body=body)
        except openai.APIError as error:
            self._reached |= isinstance(error, openai.APIStatusError)
            raise as_fault(error, self._endpoint) from None
        self._reached = True
        try:
            completion = json.loads(response.content)
        except (ValueError, RecursionError):
            completion = None
        if not isinstance(completion, dict):
            raise self._endpoint.fault(500, "the reply is not a chat completion; check --base-url")
        return completion

    async def _checked(self, question: Question, reply: Reply, counted: int) -> Reply:
        """Mark a reply as too long if the prompt was cut, or left no room for the answer."""
        no_room_to_answer = (
            question.divisible
            and reply.fault == CUT_OFF
            and counted > 2 * SMALLEST_CONTEXT
            and (self._truncation.counts_vary or prompt_tokens(question.messages) > counted / 2)
            and reply.output_tokens < 2 * question.answer_tokens
            and not {"max_tokens", "max_completion_tokens"} & set(self._wire.settings())
        )
        if no_room_to_answer or await self._truncation.was_cut(question, counted):
            return reply._replace(fault=TOO_LONG)
        return reply

    async def _count(self, question: Question) -> int:
        if not self._budget.allows(self._budget.likely_cost(question)):
            raise self._budget.cap_reached()
        try:
            return (await self._complete(question, self._wire.settings()))[1]
        except Fault as fault:
            if fault.kind in (*FINAL, FaultKind.BAD_REQUEST):
                return 0
            raise

    def _keep(self, key: str, question: Question, reply: Reply) -> None:
        if reply.fault == TOO_LONG and not question.divisible:
            raise InputError(
                f"A prompt of about {prompt_tokens(question.messages):,} tokens does not fit the model's "
                "context. Give the server a larger context, or shorten the prompt; then run the same command."
            )
        self._journal.add(key, reply)
        self._answered_at, self._unanswered = time.monotonic(), 0
        self.throttle.speed_up()

    def _check_patience(self, key: str, fault: Fault, tries: int, others_answered: bool) -> None:
        if fault.kind is FaultKind.RATE_LIMIT:
            exhausted = time.monotonic() - self._answered_at > RATE_LIMIT_PATIENCE
        else:
            exhausted = tries >= (TRIES[fault.kind] if self._reached else TRIES_TO_FIRST_CONTACT)
        if not (exhausted or fault.should_retry is False or (fault.wait or 0) > RATE_LIMIT_PATIENCE):
            return
        # A later job meets all the requests that always fail at once, and must not take them for an outage.
        if not self._journal.note(f"unanswered {key}"):
            self._journal.set_note(f"unanswered {key}", True)
            self._unanswered += 1
        message = (
            f"{self._endpoint.address} gives no answer ({fault}). Every answer so far is kept. "
            "Check the server and --base-url, then run the same command."
        )
        outage = fault.kind is FaultKind.RATE_LIMIT or (
            fault.kind is FaultKind.UNAVAILABLE and not others_answered
        )
        if outage or self._unanswered >= UNANSWERED_IN_A_ROW:
            raise ServerTrouble(message)
        raise Unanswered(message, str(fault))
