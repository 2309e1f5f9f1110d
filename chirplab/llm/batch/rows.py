"""The lines of a batch: requests on the way out, replies on the way back."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from chirplab.core.errors import ChirplabError, InputError
from chirplab.llm.client import LLMClient
from chirplab.llm.faults import FINAL, FaultKind
from chirplab.llm.questions import Reply, at
from chirplab.llm.wire import error_within, read_reply

NEVER_RAN = ("batch_expired", "batch_cancelled")


def request_line(key: str, body: Mapping[str, Any]) -> bytes:
    line = {"custom_id": key, "method": "POST", "url": "/v1/chat/completions", "body": body}
    return json.dumps(line).encode() + b"\n"


def journal_rows(
    client: LLMClient, lines: Iterable[bytes], keys: set[str], settings: Mapping[str, Any], mean_tokens: int
) -> ChirplabError | None:
    """Journal each row under its `custom_id`, taking that out of `keys`. Return any reason to stop.

    A row's error uses up an attempt, unless it says nothing about the request itself.
    """
    stop = None
    for line in lines:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        key = at(row, "custom_id")
        if not isinstance(key, str) or key not in keys:
            continue
        keys.remove(key)
        status, body = at(row, "response", "status_code"), at(row, "response", "body")
        failure = error_within(body) if status == 200 else None
        if not failure and (status == 200 or at(body, "choices")):
            reply = read_reply(body, settings, mean_tokens, client.endpoint.address)
            client.budget.record(reply, mean_tokens)
            client.journal.add(key, reply)
        elif at(row, "error", "code") not in NEVER_RAN:
            failure = failure or (status if isinstance(status, int) else 400, body or row.get("error"))
            fault = client.endpoint.fault(*failure)
            try:
                if fatal := client.endpoint.fatal(fault):
                    stop = fatal
                elif not (fault.kind is FaultKind.BAD_REQUEST and client.wire.adapt(fault, settings)):
                    client.journal.add(key, Reply(fault=FINAL.get(fault.kind, f"server error ({fault})")))
            except InputError as rejected:
                stop = rejected
    return stop
