"""The options of every command that asks an LLM."""

import json
import math
import os
import re
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from chirplab.core.errors import InputError, check_count

MAX_CONCURRENCY = 1_000
RESERVED_PARAMETERS = ("model", "messages", "stream", "n")


@dataclass(frozen=True, kw_only=True)
class LLMOptions:
    """Which model to ask, how, and at what price.

    Parameters
    ----------
    model
        The model's name on the server. No text leaves this machine unless you name one.
    base_url
        An OpenAI-compatible server, such as http://localhost:8080/v1. By default OPENAI_BASE_URL, or OpenAI.
    api_key_env
        The environment variable that holds the server's key. Without it, OPENAI_API_KEY goes to OpenAI or
        to the server in OPENAI_BASE_URL, and any other server gets no key.
    concurrency
        The most requests in flight. Fewer are sent while the server limits the rate.
    parameters
        Further request parameters as JSON, such as '{"reasoning_effort": "none"}'. null removes one.
    attempts
        How often to ask before a refusal or an invalid answer is recorded as missing.
    timeout
        Seconds to wait for one reply.
    input_price
        What a million input tokens cost, in any currency.
    output_price
        What a million output tokens cost.
    max_cost
        Stop before this call spends more than this. Needs both prices.
    """

    model: str | None = None
    base_url: str | None = field(default=None, repr=False)  # it can hold a password
    api_key_env: str | None = None
    concurrency: int = 16
    parameters: dict[str, Any] | str | None = None
    attempts: int = 3
    timeout: float = 300
    input_price: float | None = None
    output_price: float | None = None
    max_cost: float | None = None

    def __post_init__(self) -> None:
        if self.model is not None and not (isinstance(self.model, str) and self.model.strip()):
            raise InputError(f"model must be a name, not {self.model!r}.")
        # The name is shown and stored, so it must not be the key itself.
        variable = str(self.api_key_env or "")
        if variable and not (re.fullmatch("[A-Z_][A-Z0-9_]*", variable) or variable in os.environ):
            raise InputError("--api-key-env takes the name of an environment variable, such as MY_API_KEY.")
        if check_count("concurrency", self.concurrency, 1) > MAX_CONCURRENCY:
            raise InputError(f"concurrency must be at most {MAX_CONCURRENCY:,}, not {self.concurrency:,}.")
        check_count("attempts", self.attempts, 1)
        for name in ("timeout", "input_price", "output_price", "max_cost"):
            value: Any = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                raise InputError(f"{name} must be a number of at least 0, not {value!r}.")
        if not self.timeout:
            raise InputError("timeout must be more than 0 seconds.")
        if (self.input_price is None) != (self.output_price is None):
            raise InputError("Give both --input-price and --output-price, each for a million tokens.")
        if self.max_cost is not None and self.input_price is None:
            raise InputError("--max-cost needs --input-price and --output-price, each for a million tokens.")
        self.request_parameters()

    def request_parameters(self) -> dict[str, Any]:
        """Return `parameters` as plain JSON values."""
        given = self.parameters or {}
        try:
            parameters = json.loads(given if isinstance(given, str) else json.dumps(given))
            json.dumps(parameters, allow_nan=False)
        except (ValueError, TypeError, RecursionError):
            parameters = None
        if not isinstance(parameters, dict):
            raise InputError("""parameters must be a JSON object, such as '{"temperature": 1}'.""")
        if reserved := [name for name in RESERVED_PARAMETERS if name in parameters]:
            raise InputError(f"parameters cannot set {reserved[0]!r}, which chirplab controls. Remove it.")
        return parameters

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        """Return what the tokens cost, or None without prices."""
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6
