"""Queries put to the model until one is answered properly, or only counted for a dry run."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic

from chirplab.generation.options import NetworkOptions
from chirplab.generation.questions import Query, Value
from chirplab.llm.client import LLMClient
from chirplab.llm.cost import Usage
from chirplab.llm.questions import Answer, Question
from chirplab.llm.tokens import estimate_tokens, prompt_tokens

TEMPERATURE = 0.8  # as in Chang et al.; left out for models that reject it
# A model that is close to deterministic would repeat its mistake for ever, so names change every other time.
ATTEMPTS_PER_WORDING = 2
TOKENS_PER_JSON_BYTE = 0.4  # random names and punctuation take more tokens than prose


def open_client(options: NetworkOptions, journal: Path, read_only: bool) -> LLMClient:
    """A client that makes one attempt at each question, since `Asker` words the next."""
    return LLMClient(replace(options, attempts=1), journal, {"temperature": TEMPERATURE}, read_only)


@dataclass
class Attempts(Generic[Value]):
    """The answer, or None, and what all attempts at it took."""

    value: Value | None = None
    turns: int = 0
    rejections: list[str] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def failure(self) -> str:
        return f"no usable answer in {self.turns} attempts ({', '.join(dict.fromkeys(self.rejections))})"


class Asker:
    """Asks the model. `on_settled` is told of each query that needs no further attempt."""

    def __init__(
        self, client: LLMClient, attempts: int, on_settled: Callable[[], None] = lambda: None
    ) -> None:
        self.client, self.attempts, self.on_settled = client, attempts, on_settled
        # Prompts are worded only as there is room for them, so memory does not grow with their number.
        self.room = asyncio.Semaphore(2 * client.options.concurrency)

    async def ask(self, word: Callable[[int], Query[Value]], replicate: str) -> Attempts[Value]:
        """`word(n)` gives the nth wording; `replicate` tells this query from equal ones."""
        outcome: Attempts[Value] = Attempts()
        while outcome.value is None and outcome.turns < self.attempts:
            query = word(outcome.turns // ATTEMPTS_PER_WORDING)
            answer_tokens = round(len(json.dumps(query.typical)) * TOKENS_PER_JSON_BYTE)
            messages = [{"role": "user", "content": query.text}]
            question = Question(
                messages, query.schema, query.check, f"{replicate}/{outcome.turns}", answer_tokens
            )
            answer = await self._answer(question, query)
            outcome.value, outcome.turns = answer.value, outcome.turns + 1
            outcome.rejections += answer.rejections
            outcome.input_tokens += answer.input_tokens
            outcome.output_tokens += answer.output_tokens
        self.on_settled()
        return outcome

    async def _answer(self, question: Question[Value], query: Query[Value]) -> Answer[Value]:
        return await self.client.ask(question)


class DryRunAsker(Asker):
    """Goes through the same queries without sending any, and counts those that the journal lacks."""

    recalled = 0
    unanswered = Usage()

    async def _answer(self, question: Question[Value], query: Query[Value]) -> Answer[Value]:
        if answer := self.client.recall(question):
            self.recalled += 1
            return answer
        input_tokens = prompt_tokens(question.messages) + estimate_tokens(json.dumps(question.schema))
        self.unanswered += Usage(1, input_tokens, question.answer_tokens)
        return Answer(query.check(query.typical), None, (), 1, 0, 0, "{}")
