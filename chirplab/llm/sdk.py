"""The OpenAI SDK, without its own retries, and without settings that are meant for another server."""

import os
from typing import Any

import openai

from chirplab.llm.endpoint import Endpoint
from chirplab.llm.faults import Fault


def sdk_arguments(endpoint: Endpoint) -> dict[str, Any]:
    """Return the arguments of an SDK client. Its own retries can buy a batch twice."""
    headers: dict[str, Any] = {}
    if not endpoint.is_default:
        # The SDK takes these from the environment, whatever the server.
        custom = [
            line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
        ]
        names = ["OpenAI-Organization", "OpenAI-Project", *custom]
        headers = {name: openai.omit for name in names if name.lower() not in ("", "authorization")}
    return {
        "base_url": endpoint.address,
        "api_key": "in the headers",
        "default_headers": headers | {"Authorization": endpoint.authorization()},
        "default_query": endpoint.query,
        "max_retries": 0,
    }


def as_fault(error: openai.APIError, endpoint: Endpoint) -> Fault:
    """Translate the SDK's error, whose own text and request may hold secrets."""
    if isinstance(error, openai.APIStatusError):
        return endpoint.fault(error.status_code, error.body, error.response.headers)
    return endpoint.fault(0, f"{error.message} {error.__cause__ or ''}")
