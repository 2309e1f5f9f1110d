"""Finds the prompts that a server cut without saying so, by experiment on that server.

Such a server cuts every overlong prompt to one length: Ollama to its context size or, in later versions,
to half of that. So a prompt was cut exactly if adding words leaves the server's token count unchanged.
Few prompts need that test. A count below half the largest seen cannot be the cut length, and a prompt
padded to three times its count either raises that bound or shows the cut length.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import replace

from chirplab.llm.questions import Question
from chirplab.llm.tokens import SMALLEST_CONTEXT, estimate_tokens, prompt_tokens

SMALLEST_USUAL_CUT = 1_000  # tokens; Ollama's smallest default context is 2,048
FILLER = " This is only a test of the size of the text."  # any tokenizer reads about a token for each word
FEW_TOKENS = 48


class Truncation:
    """`count` sends a question and returns the server's count of its tokens, or 0 if it was rejected."""

    def __init__(self, count: Callable[[Question], Awaitable[int]]) -> None:
        self._count = count
        self._smallest, self._largest = math.inf, 0
        self._cut_length: int | None = None  # 0 for a server that rejects long prompts, or does not count
        self._measuring = asyncio.Lock()

    @property
    def counts_vary(self) -> bool:
        """Whether the server has shown that it counts, where some report one number for every prompt."""
        return self._smallest < self._largest

    def observe(self, counted: int) -> None:
        """Remember the server's count of a prompt; 0 stands for none."""
        if counted:
            self._smallest, self._largest = min(self._smallest, counted), max(self._largest, counted)

    async def was_cut(self, question: Question, counted: int) -> bool:
        """Say whether the server read only part of a question, of which it counted this many tokens."""
        if self._needs_measuring(question, counted):
            async with self._measuring:
                if self._needs_measuring(question, counted):
                    self._cut_length = await self._measure(question, counted)
        if self._cut_length and abs(counted - self._cut_length) <= FEW_TOKENS:
            return await self._ignores_more(question, counted)
        return False

    def _needs_measuring(self, question: Question, counted: int) -> bool:
        if self._cut_length is not None or counted < max(SMALLEST_CONTEXT, self._largest / 2):
            return False
        estimated = prompt_tokens(question.messages)
        if counted < SMALLEST_USUAL_CUT:
            return estimated > 1.5 * counted
        if question.divisible:  # a user's text may take a token for each byte
            return self.counts_vary or 4 * estimate_tokens(question.messages[-1]["content"]) > counted / 2
        return estimated > 1.1 * counted or counted % 512 <= 4

    async def _measure(self, question: Question, counted: int) -> int | None:
        """Return the cut length, or None if it lies beyond twice this count."""
        if not self.counts_vary:
            short = replace(question, messages=[{"role": "user", "content": FILLER}])
            if await self._count(short) == counted:
                return 0
        tripled = await self._count(_padded(question, 2 * counted))
        if not tripled:  # perhaps by a gateway, in front of a server that cuts
            return counted if await self._ignores_more(question, counted) else 0
        return tripled if tripled <= 2 * counted else None

    async def _ignores_more(self, question: Question, counted: int) -> bool:
        return abs(await self._count(_padded(question, FEW_TOKENS)) - counted) < FEW_TOKENS / 2


def _padded(question: Question, tokens: int) -> Question:
    *earlier, last = question.messages
    content = last["content"] + FILLER * math.ceil(tokens / estimate_tokens(FILLER))
    return replace(question, messages=[*earlier, {**last, "content": content}])
