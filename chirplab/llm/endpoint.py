"""A server's address and credentials, kept apart so that only the address is ever shown or stored."""

import logging
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from chirplab.core.errors import ChirplabError, InputError
from chirplab.llm.errors import AccessRefused
from chirplab.llm.faults import Fault
from chirplab.llm.options import LLMOptions
from chirplab.llm.questions import storable

OPENAI = "https://api.openai.com/v1"
SHORTEST_SECRET = 6  # hiding a placeholder such as "x" would garble every message
LONGEST_MESSAGE = 500


class Endpoint:
    """Where requests go. `address` has no user name, password or query."""

    def __init__(self, options: LLMOptions) -> None:
        try:
            url = urlsplit(options.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or "@" in url.path + url.query + url.fragment:
            raise InputError(
                "The base URL must look like http://localhost:8080/v1, with any password percent-encoded."
            )
        self.address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
        self._options = options
        self._query = dict(parse_qsl(url.query))
        self._key = os.environ.get(options.api_key_env, "").strip()
        user, password = unquote(url.username or ""), unquote(url.password or "")
        self._login = b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        self._secrets = [self._key, self._login, password or user, *self._query.values()]
        if self._query:
            logging.getLogger("httpx2").addFilter(_without_query)

    def sdk_arguments(self) -> dict[str, Any]:
        """Return the arguments of an SDK client. Its own retries are off: they can buy a batch twice."""
        if not self._key and self.address == OPENAI:
            raise AccessRefused(
                f"Set {self._key_variable()} to your key, or name another server with --base-url."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise AccessRefused(f"{self._key_variable()} holds characters that no key has. Copy it again.")
        return {
            "base_url": self.address,
            "api_key": self._key or "none",
            "default_headers": {"Authorization": f"Basic {self._login}"} if self._login else None,
            "default_query": self._query,
            "max_retries": 0,
        }

    def fault(self, status: int, error: object, headers: Mapping[str, str] | None = None) -> Fault:
        """Describe an error body, without any secret that the server echoed."""
        if isinstance(error, dict):
            error = error.get("error", error)
        if isinstance(error, dict) and "message" in error:
            labels = [error[name] for name in ("code", "type", "param") if isinstance(error.get(name), str)]
            error = f"{error['message']} ({', '.join(dict.fromkeys(labels))})" if labels else error["message"]
        text = " ".join(self._redact(storable(str(error or "no message"))).split())
        if len(text) > LONGEST_MESSAGE:
            text = f"{text[: LONGEST_MESSAGE - 100]} … {text[-100:]}"
        return Fault(status, text, headers)

    def fatal(self, fault: Fault) -> ChirplabError | None:
        return fault.fatal(self.address, self._key_variable())

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text

    def _key_variable(self) -> str:
        # Someone may have given the key itself in place of its variable's name.
        name = self._options.api_key_env
        return name if name.isidentifier() and name.isupper() else "the one named by --api-key-env"


def _without_query(record: logging.LogRecord) -> bool:
    """The HTTP client logs each URL, and a query can hold a token."""
    record.msg, record.args = re.sub(r"\?\S+", "", record.getMessage()), None
    return True
