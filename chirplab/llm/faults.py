"""What a server's error means for the job. Servers agree on little, so the wording counts too."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from chirplab.llm.questions import REFUSED, TOO_LONG


class FaultKind(Enum):
    KEY = auto()
    MODEL = auto()
    CREDIT = auto()
    TOO_LONG = auto()
    REFUSED = auto()
    RATE_LIMIT = auto()
    UNAVAILABLE = auto()  # nothing to do with this request
    SERVER_ERROR = auto()  # perhaps caused by this request
    BAD_REQUEST = auto()


# These are the model's reply to the request, and are journalled.
FINAL = {FaultKind.TOO_LONG: TOO_LONG, FaultKind.REFUSED: REFUSED}

_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credit|funds)|credit[_ ]balance|billing_"
    r"|(spend|spending|usage|hard)[_ ]limit|budget_exceeded"
)
_CONTEXT = re.compile(
    r"context[_ ](length|size|window)|(request|prompt|input|message|string)s? (is )?too (long|large)"
    r"|too many input tokens|maximum (number of tokens|model length|prompt length)|max_new_tokens` must be"
)
_FILTER = re.compile(r"content[_ ](filter|policy|management)|invalid_prompt|flagged")
_KEY = re.compile(r"invalid_api_key|api key not valid|(incorrect|invalid|pass a valid) api key")
_MODEL = re.compile(
    r"model_not_found|(invalid|unknown)[_ ]model|not a valid model"
    r"|\bmodel \S+ (was |is |does |has been )?(not found|not exist|deprecated|decommissioned)"
)


class Fault(Exception):
    """A failed request. `status` is 0 when no reply came; `text` holds no secrets."""

    def __init__(self, status: int, text: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(f"HTTP {status}: {text}" if status else text)
        self.status = status
        self.text = text.lower()
        self.wait = _requested_wait(headers or {})
        self.should_retry = {"true": True, "false": False}.get((headers or {}).get("x-should-retry", ""))
        # llama.cpp's slots share one context. It words a prompt that is too long by itself otherwise.
        self.is_crowding = "context size has been exceeded" in self.text
        self.kind = self._classify()

    def _classify(self) -> FaultKind:
        status, text = self.status, self.text
        if status in (0, 408, 502, 503, 504, 529) or self.is_crowding:
            return FaultKind.UNAVAILABLE
        # A rate limit's message may link to the billing page, so only the firmer phrases count.
        if status == 402 or (_CREDIT.search(text) and "rate_limit_exceeded" not in text):
            return FaultKind.CREDIT
        if status == 413 or _CONTEXT.search(text):
            return FaultKind.TOO_LONG
        if status == 429:
            return FaultKind.RATE_LIMIT
        # Groq answers 400 when one generation misses the schema.
        if status >= 500 or status == 409 or self.should_retry or "json_validate_failed" in text:
            return FaultKind.SERVER_ERROR
        if _FILTER.search(text):
            return FaultKind.REFUSED
        if status in (404, 405) or _MODEL.search(text):
            return FaultKind.MODEL
        if status in (401, 403, 407) or _KEY.search(text):
            return FaultKind.KEY
        return FaultKind.BAD_REQUEST


def _requested_wait(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
