"""The Chat Completions format: request keys and bodies, and replies."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from chirplab.core.errors import InputError
from chirplab.llm.faults import Fault
from chirplab.llm.journal import Journal
from chirplab.llm.options import LLMOptions
from chirplab.llm.questions import CUT_OFF, REFUSED, Question, Reply, at, json_object, storable
from chirplab.llm.tokens import estimate_tokens

_FORMAT = re.compile(r"response_format|json_schema|json_object|schema|structured output|grammar|json mode")
# Local servers read <|im_end|> in a post as the end of the message, and what follows as a new speaker.
_CONTROL_TOKEN = re.compile(r"<(?=[|\uff5c][^\s<>]+[|\uff5c]>|/?s>|(?:start|end)_of_turn>)|\[(?=/?INST\])")
_BROKE_OFF = ("error", "abort", "aborted", "insufficient_system_resource")  # finish reasons


class Wire:
    """Builds requests for one model. A default that the server rejects is left out from then on."""

    def __init__(self, options: LLMOptions, defaults: Mapping[str, Any], journal: Journal) -> None:
        self._model = options.model
        self._chosen = options.request_parameters()
        self._defaults = {"store": False, **defaults}
        self._journal = journal
        self.parameters = {**defaults, **self._chosen}
        self.identity = digest([self._model, self.parameters])
        self._rejected: list[str] = journal.note(f"rejected {self.identity}", [])

    @property
    def rejected(self) -> tuple[str, ...]:
        """The defaults that the server does not accept."""
        return tuple(self._rejected)

    def key(self, question: Question) -> str:
        """Identify a request by what was asked for, whatever the server made us leave out."""
        return digest([self.identity, question.messages, question.schema, question.replicate])

    def settings(self) -> dict[str, Any]:
        """Return the parameters to send now, with the kind of response format in place of the schema."""
        formats = [kind for kind in ("json_schema", "json_object") if kind not in self._rejected]
        settings = {name: value for name, value in self._defaults.items() if name not in self._rejected}
        settings |= {"response_format": formats[0] if formats else None, **self._chosen}
        return {name: value for name, value in settings.items() if value is not None}

    def body(self, question: Question, settings: Mapping[str, Any]) -> dict[str, Any]:
        messages = [
            {**message, "content": _CONTROL_TOKEN.sub(r"\g<0> ", storable(message["content"]))}
            for message in question.messages
        ]
        body = {"model": self._model, "messages": messages, **settings}
        kind = settings.get("response_format")
        if kind == "json_schema":
            schema = {"name": "answer", "strict": True, "schema": question.schema}
            return body | {"response_format": {"type": kind, "json_schema": schema}}
        request = f"Reply with only a JSON object that fits this schema: {json.dumps(question.schema)}"
        if messages[0]["role"] == "system":
            messages[0]["content"] += f"\n\n{request}"
        else:
            messages.insert(0, {"role": "system", "content": request})
        return body | {"response_format": {"type": kind}} if kind == "json_object" else body

    def adapt(self, fault: Fault, sent: Mapping[str, Any]) -> bool:
        """Leave out the default that a bad request names, and say whether there was one."""
        named = [name for name in sent if re.search(rf"\b{re.escape(name)}\b", fault.text)]
        if "response_format" in sent and not named and _FORMAT.search(fault.text):
            named = ["response_format"]
        defaults = [name for name in named if name not in self._chosen]
        if named and not defaults:
            raise InputError(f"The server rejects {named[0]!r}. Change it in --parameters. It said: {fault}")
        for name in defaults:
            self._reject(sent[name] if name == "response_format" else name)
        return bool(defaults)

    def adapt_to_reply(self, question: Question, reply: Reply) -> bool:
        """Say whether the model never learnt the answer's shape. From then on, the messages describe it."""
        if question.describes_answer or reply.fault or "response_format" in self._chosen:
            return False
        if json.loads(reply.origin)["parameters"].get("response_format") != "json_schema":
            return False
        if set(question.schema["required"]) <= set(json_object(reply.content) or ()):
            return False
        self._reject("json_schema")
        return True

    def _reject(self, default: str) -> None:
        if default not in self._rejected:
            self._rejected.append(default)
            self._journal.set_note(f"rejected {self.identity}", self._rejected)


def read_reply(completion: Any, settings: Mapping[str, Any], estimated_input: int, server: str) -> Reply:
    """Read a completion of any shape. Tokens that the server did not count are estimated."""
    choice = at(completion, "choices", 0)
    content, finish = at(choice, "message", "content"), at(choice, "finish_reason")
    if isinstance(content, list):
        content = "".join(str(at(part, "text") or "") for part in content)
    content = storable(content) if isinstance(content, str) else ""
    fault = None
    if at(choice, "message", "refusal") or finish == "content_filter":
        fault = REFUSED
    elif finish == "length":
        fault = CUT_OFF
    elif not content.strip():
        fault = "empty reply"
    input_tokens = counted_tokens(completion, "prompt_tokens") or estimated_input
    shown = counted_tokens(completion, "completion_tokens") or estimate_tokens(content)
    return Reply(
        content,
        fault,
        input_tokens,
        # Gemini and xAI bill thinking as output, but count it only in the total.
        max(shown, counted_tokens(completion, "total_tokens") - input_tokens),
        json.dumps(
            {"model": at(completion, "model"), "server": server, "parameters": settings}, sort_keys=True
        ),
    )


def error_within(completion: Any) -> tuple[int, Any] | None:
    """Return the status and body of an error that a gateway reports inside HTTP 200."""
    choice = at(completion, "choices", 0)
    finish = at(choice, "finish_reason")
    error = at(choice, "error") or (finish != "stop" and at(completion, "error"))
    if finish in _BROKE_OFF:
        error = error or f"the answer broke off ({finish})"
    code = str(at(error, "code"))
    return (int(code) if re.fullmatch("[45][0-9][0-9]", code) else 500, error) if error else None


def counted_tokens(completion: Any, name: str) -> int:
    """Return one of the server's own counts, or 0."""
    count = at(completion, "usage", name)
    return count if isinstance(count, int) and 0 < count < 2**31 else 0


def digest(value: Any) -> str:
    """Return 32 hex digits that identify a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
