"""The OpenAI SDK, without its own retries, and without settings that are meant for another server."""

import os
from typing import Any

import httpx2
import openai

from chirplab.llm.endpoint import Endpoint
from chirplab.llm.faults import Fault


def client(endpoint: Endpoint) -> openai.OpenAI:
    # With a transport of its own, httpx2 uses no proxy from the environment.
    transport = httpx2.HTTPTransport() if endpoint.is_local else None
    return openai.OpenAI(**_arguments(endpoint), http_client=openai.DefaultHttpxClient(transport=transport))


def async_client(endpoint: Endpoint, timeout: httpx2.Timeout) -> openai.AsyncOpenAI:
    transport = (
        httpx2.AsyncHTTPTransport(limits=openai.DEFAULT_CONNECTION_LIMITS) if endpoint.is_local else None
    )
    http_client = openai.DefaultAsyncHttpxClient(transport=transport)
    return openai.AsyncOpenAI(**_arguments(endpoint), http_client=http_client, timeout=timeout)


def _arguments(endpoint: Endpoint) -> dict[str, Any]:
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
        "max_retries": 0,  # the SDK's can buy a batch twice
    }


def as_fault(error: openai.APIError, endpoint: Endpoint) -> Fault:
    """Translate the SDK's error, whose own text and request may hold secrets."""
    if isinstance(error, openai.APIStatusError):
        return endpoint.fault(error.status_code, error.body, error.response.headers)
    return endpoint.fault(0, f"{error.message} {error.__cause__ or ''}")
