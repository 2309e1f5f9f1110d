"""Scores from an LLM: zero-shot, one request for each document."""

import math
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any, NamedTuple

import polars as pl

from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.executor import Executor
from chirplab.llm.client import LLMClient
from chirplab.llm.errors import Unanswered
from chirplab.llm.questions import TOO_LONG, Question
from chirplab.llm.tokens import prompt_tokens
from chirplab.llm.wire import digest
from chirplab.scoring.options import EMBEDDED
from chirplab.scoring.prompt import ANSWER_SCHEMA, check_answer, default_prompt, messages
from chirplab.scoring.texts import NO_WORDS, check_texts
from chirplab.scoring.traits import Trait

DEFAULT_PARAMETERS = {"temperature": 0}
ANSWER_TOKENS = 70
SHORTEST_TO_SPLIT = 120  # characters; if less than this does not fit, the context is too small for any text
SHARE_OF_CONTEXT = 0.6  # posts full of links and numbers take more tokens than their length suggests
FAILURES_BEFORE_ANY_SCORE = 100
NO_REPLY = "no reply"
SCHEMA = pl.Schema({"score": pl.Int32, "rationale": pl.String, "note": pl.String})


class DocumentPart(NamedTuple):
    """A document, or a piece of one, with its score and rationale or the reason for none."""

    length: int
    value: tuple[int, str] | None
    failure: str | None


class LLMScorer:
    """Asks a model for a whole score from 0 to 100 and a rationale.

    A text that is too long for the model is halved, between posts where possible, until its parts fit.
    Its score is then the parts' mean weighted by length, rounded; it is missing if any part's is.

    Parameters
    ----------
    trait
        The scale.
    client
        The model and its journal.
    prompt
        Replaces the built-in prompt.
    context_tokens
        The model's context size, if texts are to be split before the server has shown the need.
    """

    def __init__(
        self, trait: Trait, client: LLMClient, prompt: str | None = None, context_tokens: int | None = None
    ) -> None:
        self.trait, self.client = trait, client
        self._own_prompt = prompt
        self._prompt = prompt or default_prompt(trait)
        self._max_tokens = (context_tokens or math.inf) * SHARE_OF_CONTEXT - ANSWER_TOKENS
        if prompt_tokens(messages(self._prompt, " " * SHORTEST_TO_SPLIT)) > self._max_tokens:
            raise InputError(
                f"A context of {context_tokens:,} tokens leaves no room beside the prompt. Raise it."
            )
        self._run = 1
        self._no_reply: dict[str, str] = {}

    @property
    def name(self) -> str:
        """The model, tagged for the user's own prompt or parameters so that such sets stand side by side."""
        changes = [self._own_prompt, self.client.options.request_parameters()]
        model = str(self.client.options.model)
        if any(changes) or model in (EMBEDDED, "supplied"):
            return f"{model}+{digest(changes)[:6]}"
        return model

    @property
    def provenance(self) -> dict[str, Any]:
        """All that decides a score, with the parameters that the server really accepts."""
        asked = {"model": self.client.options.model, "parameters": self.client.wire.settings()}
        return asked | {"prompt": self._prompt, "low": self.trait.low, "high": self.trait.high}

    def second_run(self) -> "LLMScorer":
        """Return a scorer that asks everything afresh, within the same spending cap."""
        again = copy(self)
        again._run, again._no_reply = self._run + 1, {}
        return again

    def score(self, texts: Iterable[str | None], executor: Executor | None = None) -> pl.DataFrame:
        """Score each text, asking only for what the journal lacks. The server does the work, not `executor`.

        Returns
        -------
        polars.DataFrame
            A row for each text, in order: `score`, `rationale` and `note`. After a refusal or an invalid
            answer at every attempt, the score is null and `note` has the reason.
        """
        texts = check_texts(texts)
        self.ask(texts, len(texts))
        return self.recall(texts)

    def ask(self, texts: Iterable[str | None], total: int) -> None:
        """Get every text's answers into the journal, in flat memory."""
        any_scored, failures = False, 0

        async def settle(text: str | None) -> None:
            nonlocal any_scored, failures
            parts, questions = self._parts(text)
            asked = bool(questions)
            while questions:
                try:
                    await self.client.ask(questions[0])
                except Unanswered as error:
                    self._no_reply[digest(text)] = f"{NO_REPLY} ({error.reason})"
                    return
                parts, questions = self._parts(text)
            any_scored |= any(part.value for part in parts)
            failures += asked and not any_scored
            if failures >= FAILURES_BEFORE_ANY_SCORE and not any_scored:
                raise ChirplabError(
                    f"{self.name} gave no usable answer for {failures} documents ({parts[0].failure}), "
                    "so the job stopped early. Change --model, --prompt or --parameters."
                )

        self.client.run(settle, texts, f"Scoring with {self.name}", total)

    def recall(self, texts: Iterable[str | None]) -> pl.DataFrame:
        """Return what the journal holds. A text still to be asked has neither a score nor a note."""
        return pl.DataFrame([self._row(text) for text in texts], SCHEMA, orient="row")

    def unanswered(self, texts: Iterable[str | None]) -> Iterator[Question]:
        """Yield the questions that are due next."""
        for text in texts:
            yield from self._parts(text)[1]

    def _parts(self, text: str | None) -> tuple[list[DocumentPart], list[Question]]:
        """The parts of a text that the journal settles, and the questions for the others."""
        if not text or text.isspace():
            return [], []
        divisible = len(text) >= SHORTEST_TO_SPLIT
        request = messages(self._prompt, text)
        question = Question(
            request,
            ANSWER_SCHEMA,
            check_answer,
            f"run {self._run}",
            ANSWER_TOKENS,
            divisible,
            describes_answer=self._own_prompt is None,
        )
        answer = self.client.recall(question)
        too_long = answer.failure == TOO_LONG if answer else prompt_tokens(request) > self._max_tokens
        if too_long and divisible:
            (first, first_due), (second, second_due) = map(self._parts, halves(text))
            return first + second, first_due + second_due
        if answer is None:
            return [], [question]
        return [DocumentPart(len(text), answer.value, answer.failure)], []

    def _row(self, text: str | None) -> tuple[int | None, str | None, str | None]:
        parts, questions = self._parts(text)
        if questions:
            return None, None, self._no_reply.get(digest(text))
        if not parts:
            return None, None, NO_WORDS
        if failure := next((part.failure for part in parts if part.failure), None):
            return None, None, failure
        scored = [(part.length, *part.value) for part in parts if part.value]
        score = sum(length * score for length, score, _ in scored) / sum(part.length for part in parts)
        rationale = " | ".join(rationale for _, _, rationale in scored)
        return round(score), rationale, f"scored in {len(parts)} parts" if len(parts) > 1 else None


def halves(text: str) -> tuple[str, str]:
    """Cut near the middle: after a line if one ends in the middle half, or else after a word."""
    middle, reach = len(text) // 2, len(text) // 4
    for separator in ("\n", " "):
        found = text.rfind(separator, middle - reach, middle), text.find(separator, middle, middle + reach)
        if places := [place + 1 for place in found if place >= 0]:
            middle = min(places, key=lambda place: abs(place - len(text) / 2))
            break
    return text[:middle], text[middle:]
