"""What is asked, what comes back, and how replies become an answer."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from chirplab.llm.errors import InvalidAnswer

Value = TypeVar("Value")
Messages = Sequence[Mapping[str, str]]

TOO_LONG = "too long for the model"
REFUSED = "refused"
CUT_OFF = "cut off"


@dataclass(frozen=True)
class Question(Generic[Value]):
    """A request for one JSON object.

    Parameters
    ----------
    messages
        Chat messages, each with a `role` and `content`.
    schema
        A strict JSON schema: an object, every property required, `additionalProperties` false.
    check
        Turns the parsed object into the answer's value, or raises `InvalidAnswer` with the reason.
        Not every server enforces the schema, so it checks everything.
    replicate
        Equal questions share one answer unless they differ in this, such as "run 2".
    answer_tokens
        The expected length of the answer, for estimates.
    divisible
        The caller can divide a prompt that is too long for the model. Otherwise that stops the job.
    describes_answer
        The messages say what JSON to write. Otherwise that is added for a server that ignores the schema.
    """

    messages: Messages
    schema: Mapping[str, Any]
    check: Callable[[dict[str, Any]], Value]
    replicate: str = ""
    answer_tokens: int = 100
    divisible: bool = False
    describes_answer: bool = True


class Reply(NamedTuple):
    """One attempt. `origin` is JSON: the server, the model that replied and the parameters."""

    content: str = ""
    fault: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    origin: str = "{}"


@dataclass(frozen=True)
class Answer(Generic[Value]):
    """The checked value, or None and the `failure`. Tokens are summed over attempts, past jobs' included."""

    value: Value | None
    failure: str | None
    rejections: tuple[str, ...]  # the reason for each attempt that could not be used
    attempts: int
    input_tokens: int
    output_tokens: int
    origin: str


def settled_answer(
    question: Question[Value], replies: Sequence[Reply], attempts: int
) -> Answer[Value] | None:
    """Return the answer that the replies settle, or None if another attempt is due."""
    rejections: list[str] = []
    value = failure = None
    for reply in replies:
        try:
            value, failure = question.check(_parse(reply)), None
            break
        except InvalidAnswer as invalid:
            failure = str(invalid)
            rejections.append(failure)
    else:
        if len(replies) < attempts and failure != TOO_LONG:
            return None
    used = replies[: len(rejections) + (failure is None)]
    tokens = sum(reply.input_tokens for reply in used), sum(reply.output_tokens for reply in used)
    return Answer(value, failure, tuple(rejections), len(used), *tokens, used[-1].origin)


def _parse(reply: Reply) -> dict[str, Any]:
    if reply.fault:
        raise InvalidAnswer(reply.fault)
    if (parsed := json_object(reply.content)) is None:
        raise InvalidAnswer("not a JSON object")
    return parsed


def json_object(content: str) -> dict[str, Any] | None:
    """Return a reply's only JSON object, which may have sentences or a code fence around it.

    Drafts among the model's thoughts never count. Some chat templates leave out the tag that opens those.
    """
    texts = [content]
    if "<think>" not in (answer := content.rpartition("</think>")[2]):
        texts.append(answer[answer.find("{") : answer.rfind("}") + 1])
    for text in texts:
        with suppress(ValueError, RecursionError):
            parsed = json.loads(text)
            return parsed if isinstance(parsed, dict) else None
    return None


def storable(text: str) -> str:
    """Replace half an emoji, which JSON can carry and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def at(value: Any, *path: str | int) -> Any:
    """Return what lies at `path` in a JSON value, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
