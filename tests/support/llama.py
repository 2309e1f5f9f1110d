"""A real llama.cpp server with a real, tiny model. It shows that the protocol works, and nothing more."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest
from filelock import FileLock

from chirplab.core.files import atomic_write

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT_TOKENS = 1024
SECONDS_TO_START = 120


def cached_model():
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "chirplab-tests"
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / "smollm2-135m-instruct-q8.gguf"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            from tests.support.smollm_to_gguf import convert

            with atomic_write(path) as scratch:
                convert(MODEL, scratch)
    return path


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    """The base URL of a running llama-server, which answers to any model name."""
    model = cached_model()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", model, "--host", "127.0.0.1", "--port", port, "--offline"]
    command += ["--ctx-size", CONTEXT_TOKENS, "--threads", 1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    with log.open("w") as output, subprocess.Popen(map(str, command), stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while not _healthy(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _healthy(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError):
        connection.request("GET", "/health")
        with connection.getresponse() as response:
            return response.status == 200
    return False
