import base64
import logging
import traceback

import pytest

from chirplab.core.errors import InputError
from chirplab.llm.endpoint import Endpoint
from chirplab.llm.errors import AccessRefused
from chirplab.llm.options import LLMOptions
from tests.llm.conftest import honest, study_of
from tests.support.llm_server import LoopbackServer, error

ACCOUNT = {
    "OPENAI_API_KEY": "sk-private",
    "OPENAI_ADMIN_KEY": "sk-private-admin",
    "OPENAI_ORG_ID": "org-private",
    "OPENAI_PROJECT_ID": "proj-private",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: private\nauthorization : Bearer private",
}


@pytest.fixture
def account(monkeypatch):
    for name, value in ACCOUNT.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("default", "named", "gets_the_key"),
    [
        ("", None, True),
        ("", "https://API.openai.com:443/v1/", True),
        ("", "https://eu.api.openai.com/v1", True),
        ("", "http://api.openai.com/v1", False),
        ("", "https://api.openai.com.example/v1", False),
        ("", "https://api.openai.com@other.example/v1", False),
        ("", "http://localhost:8080/v1", False),
        ("https://gateway.example/v1", None, True),
        ("https://gateway.example/v1", "https://gateway.example:443/v1", True),
        ("https://gateway.example/v1", "https://gateway.example:8443/v1", False),
        ("https://gateway.example/v1", "https://api.openai.com/v1", True),
        ("no address", "https://other.example/v1", False),
    ],
)
def test_the_openai_key_is_for_openai_and_the_default_server(
    account, monkeypatch, default, named, gets_the_key
):
    monkeypatch.setenv("OPENAI_BASE_URL", default)
    endpoint = Endpoint(LLMOptions(model="m", base_url=named))
    assert endpoint.key_variable == ("OPENAI_API_KEY" if gets_the_key else None)
    assert ("sk-private" in endpoint.authorization()) == gets_the_key


def test_openai_needs_a_key():
    with pytest.raises(AccessRefused, match="Set OPENAI_API_KEY"):
        Endpoint(LLMOptions(model="m")).authorization()


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(("variable", "sent"), [(None, "Bearer none"), ("OTHER_KEY", "Bearer for-the-other")])
def test_another_server_learns_nothing_of_the_openai_account(
    server, account, monkeypatch, tmp_path, batch, variable, sent
):
    monkeypatch.setenv("OTHER_KEY", "for-the-other\n")
    study_of(tmp_path, {"a": "Hello."}).score(
        model="m", base_url=server.url, api_key_env=variable, batch=batch
    )
    assert {headers["authorization"] for headers in server.headers} == {sent}
    assert "private" not in str(server.headers)


def test_the_default_server_gets_the_account(server, ask, account, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    ask("a")
    (headers,) = server.headers
    assert (headers["authorization"], headers["openai-project"]) == ("Bearer sk-private", "proj-private")


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        (None, "was sent none, as OPENAI_API_KEY goes only to OpenAI.*--api-key-env"),
        ("OPENAI_API_KEY", "refused the key. Check the environment variable OPENAI_API_KEY"),
        ("NEVER_SET_KEY", "NEVER_SET_KEY is empty"),
    ],
)
def test_a_refusal_says_which_key_was_sent(server, ask, account, variable, message):
    server.rule = lambda request: error(401)
    with pytest.raises(AccessRefused, match=message):
        ask("a", api_key_env=variable)


@pytest.mark.parametrize("key", ["sk-very-secret", "gsk_Very0secret"])
def test_a_key_in_place_of_its_variable_is_refused_without_repeating_it(key):
    with pytest.raises(InputError, match="name of an environment variable") as refused:
        LLMOptions(model="m", api_key_env=key)
    assert key not in str(refused.value)


@pytest.mark.parametrize("login", ["", "me:pass%40word@"])
def test_secrets_reach_the_server_and_nothing_else(server, ask, monkeypatch, tmp_path, caplog, login):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    url = server.url.replace("//", f"//{login}") + "?token=query-secret"
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    ask("a", base_url=url)
    sent = server.requests[0]
    basic = base64.b64encode(b"me:pass@word").decode()
    assert sent.headers["authorization"] == (f"Basic {basic}" if login else "Bearer sk-very-secret")
    assert sent.path == "/v1/chat/completions?token=query-secret"

    server.rule = lambda request: error(401, f"Wrong: {request.headers['authorization']} {request.path}")
    with pytest.raises(AccessRefused) as refused:
        ask("b", base_url=url)
    shown = "".join(traceback.format_exception(refused.value)) + repr(LLMOptions(base_url=url)) + caplog.text
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode("latin-1")
    for secret in ("sk-very-secret", "query-secret", "pass@word", "pass%40word", basic):
        assert secret not in shown + stored


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://me:secret@x", "http://me:se/cret@x/v1", "http://me:12?cret@x"]
)
def test_an_unusable_url_is_refused_without_repeating_it(url):
    with pytest.raises(InputError) as refused:
        Endpoint(LLMOptions(model="m", base_url=url))
    assert "cret" not in str(refused.value)


@pytest.mark.parametrize("batch", [False, True])
def test_posts_for_this_machine_never_go_to_a_proxy(server, monkeypatch, tmp_path, batch):
    with LoopbackServer(honest) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        study_of(tmp_path, {"a": "Hello."}).score(model="m", base_url=server.url, batch=batch)
        assert (len(server.requests), proxy.headers) == (1, [])


def test_this_machine_is_known_by_all_its_names():
    local = ["localhost", "LLM.localhost.", "127.0.0.2", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"]
    hosts = [*local, "localhost.example", "notlocalhost", "127.0.0.1.example", "192.0.2.1"]
    assert [host for host in hosts if Endpoint(LLMOptions(base_url=f"http://{host}/v1")).is_local] == local
