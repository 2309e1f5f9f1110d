import socket
import time
from email.utils import formatdate

import pytest

from chirplab.core.errors import InputError
from chirplab.llm import sender
from chirplab.llm.errors import AccessRefused, ServerTrouble, Unanswered
from chirplab.llm.faults import Fault, FaultKind
from tests.llm.conftest import honest, true_score
from tests.support.llm_server import Completion, Raw, error

BROKE_OFF = {"message": {"content": ""}, "finish_reason": "error", "error": {"code": 502, "message": "Down."}}
TEXTS = [f"text {number}" for number in range(40)]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(401, "Incorrect API key provided.", "invalid_api_key"), "--api-key-env"),
        (error(400, "API key not valid."), "--api-key-env"),
        (Raw(400, [{"error": {"code": 400, "message": "Please pass a valid API key"}}]), "--api-key-env"),
        (error(404, "No such thing.", "model_not_found"), "--model"),
        (error(429, "You exceeded your current quota.", "insufficient_quota"), "credit"),
        (error(429, "Pay up.", "credit_balance_exhausted"), "credit"),
        (error(429, "Pay up.", "project_spend_limit_exceeded"), "credit"),
        (Raw(200, {"error": {"message": "Pay up.", "code": 402}}), "credit"),
    ],
)
def test_what_waiting_cannot_mend_stops_the_job_after_one_request(server, ask, reply, message):
    server.rule = lambda request: reply
    with pytest.raises(AccessRefused, match=message):
        ask(*TEXTS)
    assert len(server.requests) == 1


def test_credit_that_runs_out_midway_loses_nothing(server, ask):
    server.latency = 0.005
    server.rule = lambda request: (
        honest(request) if request.number < 20 else error(429, code="insufficient_quota")
    )
    with pytest.raises(AccessRefused):
        ask(*TEXTS, concurrency=4)
    sent = len(server.requests)
    assert sent <= 24
    server.rule = honest
    ask(*TEXTS)
    assert len(server.requests) == sent + 20


@pytest.mark.parametrize(
    "fault",
    [
        error(500),
        error(503),
        error(429),
        Raw(0),
        Raw(200, b"<html>"),
        Raw(200, {"choices": [BROKE_OFF]}),
        Completion({"score": 1, "rationale": ""}, "error"),
        Completion("", "insufficient_system_resource"),
        error(400, "Generated JSON does not match the expected schema.", "json_validate_failed"),
        error(400, headers={"x-should-retry": "true"}),
    ],
)
def test_passing_faults_use_up_no_attempt(server, ask, fault):
    server.rule = lambda request: fault if request.seen < 3 else honest(request)
    (answer,) = ask("a", attempts=1)
    assert (answer.value[0], answer.attempts) == (true_score("a"), 1)


def test_a_request_that_hangs_is_sent_again(server, ask):
    server.rule = lambda request: time.sleep(0 if request.seen else 3) or honest(request)
    assert ask("a", timeout=0.3)[0].value[0] == true_score("a")
    assert len(server.requests) > 1


def test_every_request_waits_as_long_as_the_server_asks(server, ask):
    limited = error(429, headers={"retry-after-ms": "200", "retry-after": "50"})
    server.rule = lambda request: limited if request.number == 1 else honest(request)
    ask("a", "b", "c", concurrency=1)
    assert 0.2 <= server.requests[2].time - server.requests[1].time < 20


def test_retry_after_may_be_a_date_or_nonsense():
    assert Fault(429, "", {"retry-after": formatdate(time.time() + 90, usegmt=True)}).wait == pytest.approx(
        90, abs=5
    )
    assert Fault(429, "", {"retry-after-ms": "soon", "retry-after": "2"}).wait == 2
    assert Fault(429, "", {"retry-after": "soon"}).wait is None


def test_fewer_requests_are_sent_to_a_server_that_takes_only_a_few(server, ask):
    def three_at_once(request):
        if server.in_flight > 3:
            return error(429)
        time.sleep(0.01)
        return honest(request)

    server.rule = three_at_once
    assert all(answer.value for answer in ask(*(f"text {number}" for number in range(80)), concurrency=32))
    assert len(server.requests) < 2 * 80


@pytest.mark.parametrize(
    "fault",
    [
        error(503),
        Raw(200, {"choices": [BROKE_OFF]}),
        error(429, headers={"retry-after": "86400"}),
        error(429, headers={"x-should-retry": "false"}),
    ],
)
def test_an_outage_stops_the_job_and_marks_nothing_as_missing(server, ask, fault):
    server.rule = lambda request: fault
    with pytest.raises(ServerTrouble, match="same command"):
        ask("a", "b")
    server.rule = honest
    assert all(answer.value for answer in ask("a", "b"))


def test_a_rate_limit_that_never_lifts_stops_the_job(server, ask, monkeypatch):
    monkeypatch.setattr(sender, "RATE_LIMIT_PATIENCE", 0.05)
    server.rule = lambda request: error(429)
    with pytest.raises(ServerTrouble):
        ask("a")


def test_a_request_that_always_breaks_the_server_is_tried_within_a_bound(server, ask):
    server.rule = lambda request: error(500)
    with pytest.raises(Unanswered):
        ask("a", "a")
    assert len(server.requests) == 6


def test_a_server_that_is_not_running_is_named(ask):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}/v1"
        with pytest.raises(ServerTrouble, match=url):
            ask("a", base_url=url)


def test_defaults_that_a_server_rejects_are_left_out_and_remembered(server, ask, connect):
    def fussy(request):
        if "temperature" in request.body:
            return error(400, "Only the default (1) value is supported.", "unsupported_value", "temperature")
        if "store" in request.body:
            return Raw(422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "store"]}]})
        if request.body.get("response_format", {}).get("type") == "json_schema":
            return error(400, "'response_format' of type 'json_schema' is not supported with this model.")
        return error(400, "JSON mode is off.") if "response_format" in request.body else honest(request)

    server.rule = fussy
    assert all(answer.value for answer in ask(*TEXTS))
    assert len(server.requests) == 40 + 4
    assert '"required": ["score", "rationale"]' in server.requests[-1].prompt
    ask(*TEXTS, "one more")
    assert len(server.requests) == 45
    with connect() as client:
        assert client.provenance["parameters"] == {}


def test_the_reason_that_a_gateway_passes_on_is_read(server, ask):
    raw = '{"error": {"message": "json_schema is not supported by this model"}}'
    wrapped = Raw(
        400, {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}
    )
    server.rule = lambda request: (
        wrapped if "json_schema" in request.body["response_format"] else honest(request)
    )
    assert ask("a")[0].value


def test_requests_that_overflow_a_shared_context_are_sent_again_with_fewer_beside_them(server, ask):
    def one_at_a_time(request):
        time.sleep(0.005)
        return error(500, "Context size has been exceeded.") if server.in_flight > 1 else honest(request)

    server.rule = one_at_a_time
    assert all(answer.value for answer in ask(*TEXTS, attempts=1))
    assert len(server.requests) < 2 * len(TEXTS)


def test_the_users_own_parameter_is_never_left_out(server, ask):
    server.rule = lambda request: error(
        400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."
    )
    with pytest.raises(InputError, match="max_completion_tokens"):
        ask(*TEXTS, parameters={"max_tokens": 50, "temperature": None})
    (request,) = server.requests
    assert request.body["max_tokens"] == 50 and "temperature" not in request.body


def test_a_prompt_that_cannot_be_divided_stops_the_job_until_the_context_grows(server, ask):
    server.rule = lambda request: error(400, "Too much.", "context_length_exceeded")
    with pytest.raises(InputError, match="larger context"):
        ask("a")
    server.rule = honest
    assert ask("a")[0].value


@pytest.mark.parametrize(
    ("status", "text", "kind"),
    [
        (429, "Request too large for m on tokens per min (TPM) (rate_limit_exceeded)", FaultKind.TOO_LONG),
        (
            429,
            "Rate limit reached. Raise your usage limit at /billing (rate_limit_exceeded)",
            FaultKind.RATE_LIMIT,
        ),
        (429, "Too many tokens, please wait before trying again.", FaultKind.RATE_LIMIT),
        (400, "request exceeds the available context size (exceed_context_size_error)", FaultKind.TOO_LONG),
        (400, "Invalid 'messages[1].content': string too long.", FaultKind.TOO_LONG),
        (400, "Your credit balance is too low.", FaultKind.CREDIT),
        (403, "Your input was flagged by moderation.", FaultKind.REFUSED),
        (400, "For this model, temperature is deprecated.", FaultKind.BAD_REQUEST),
    ],
)
def test_errors_are_told_apart_by_their_wording(status, text, kind):
    assert Fault(status, text).kind is kind
