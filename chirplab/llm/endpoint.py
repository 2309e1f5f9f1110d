"""A server's address and credentials, kept apart so that only the address is ever shown or stored."""

import logging
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from chirplab.core.errors import ChirplabError, InputError
from chirplab.llm.errors import AccessRefused
from chirplab.llm.faults import Fault, FaultKind
from chirplab.llm.options import LLMOptions
from chirplab.llm.questions import at, storable

OPENAI = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
SHORTEST_SECRET = 6  # hiding a placeholder such as "x" would garble every message
LONGEST_MESSAGE = 500
_CURES = {
    FaultKind.MODEL: "does not know this model or address. Check --model, and --base-url (most end in /v1)",
    FaultKind.CREDIT: "says that the credit or spending limit is used up. Top it up, then run this again",
}


class Endpoint:
    """Where requests go, and with which key. Making one sends nothing.

    `address` has no user name, password or query. `key_variable` names the environment variable whose
    key is sent, if any. The user's OPENAI_* settings are meant for the server only if `is_default`.
    """

    def __init__(self, options: LLMOptions) -> None:
        default = os.environ.get("OPENAI_BASE_URL") or OPENAI
        url = _split(options.base_url or default)
        if url is None:
            raise InputError(
                "The base URL must look like http://localhost:8080/v1, with any password percent-encoded."
            )
        self.address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
        self.is_local = _is_this_machine(url.hostname or "")
        self._is_openai = url.scheme == "https" and f".{url.hostname}".endswith(".api.openai.com")
        self.is_default = self._is_openai or _origin(url) == _origin(_split(default))
        self.key_variable = options.api_key_env or (OPENAI_KEY if self.is_default else None)
        self.query = dict(parse_qsl(url.query))
        self._key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        user, password = unquote(url.username or ""), unquote(url.password or "")
        self._login = b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        self._secrets = [self._key, self._login, password or user, *self.query.values()]
        if self.query:
            logging.getLogger("httpx2").addFilter(_without_query)

    def authorization(self) -> str:
        """Return the header's value. Servers that need no key accept any."""
        if not self._key and self._is_openai:
            raise AccessRefused(
                f"Set {self.key_variable} to your key, or name another server with --base-url."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise AccessRefused(f"{self.key_variable} holds characters that no key has. Copy it again.")
        return f"Basic {self._login}" if self._login else f"Bearer {self._key or 'none'}"

    def fault(self, status: int, error: object, headers: Mapping[str, str] | None = None) -> Fault:
        """Describe an error body, without any secret that the server echoed."""
        text = " ".join(self._redact(storable(_described(error))).split())
        if len(text) > LONGEST_MESSAGE:
            text = f"{text[: LONGEST_MESSAGE - 100]} … {text[-100:]}"
        return Fault(status, text, headers)

    def fatal(self, fault: Fault) -> ChirplabError | None:
        """Return the error that stops the job, if waiting cannot help."""
        cure = self._key_cure() if fault.kind is FaultKind.KEY else _CURES.get(fault.kind)
        return AccessRefused(f"{self.address} {cure}. It said: {fault}") if cure else None

    def _key_cure(self) -> str:
        if self._login:
            return "refused the user name and password. Check them in --base-url"
        if self._key:
            return f"refused the key. Check the environment variable {self.key_variable}"
        if self.key_variable:
            return f"wants a key, and the environment variable {self.key_variable} is empty. Set it"
        return (
            f"wants a key and was sent none, as {OPENAI_KEY} goes only to OpenAI or to OPENAI_BASE_URL. "
            "Name the variable that holds this server's key with --api-key-env"
        )

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text


def _described(error: object) -> str:
    """Gemini wraps its error in a list, and OpenRouter keeps the provider's own under `metadata`."""
    error = at(error, 0, "error") or at(error, "error") or error
    if not (isinstance(error, dict) and "message" in error):
        return str(error or "no message")
    labels = dict.fromkeys(
        error[name] for name in ("code", "type", "param") if isinstance(error.get(name), str)
    )
    parts = error["message"], labels and f"({', '.join(labels)})", at(error, "metadata", "raw")
    return " ".join(str(part) for part in parts if part)


def _split(address: str) -> SplitResult | None:
    try:
        url = urlsplit(address)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return None
    return url if usable and "@" not in url.path + url.query + url.fragment else None


def _is_this_machine(host: str) -> bool:
    try:
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _origin(url: SplitResult | None) -> object:
    return url and (url.scheme, url.hostname, url.port or {"http": 80, "https": 443}[url.scheme])


def _without_query(record: logging.LogRecord) -> bool:
    """The HTTP client logs each URL, and a query can hold a token."""
    record.msg, record.args = re.sub(r"\?\S+", "", record.getMessage()), None
    return True
