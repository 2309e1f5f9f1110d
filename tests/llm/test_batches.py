import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from chirplab.core.errors import InputError
from chirplab.llm.batch import api as batch_api
from chirplab.llm.batch import job as batches
from chirplab.llm.batch.api import BatchAPI
from chirplab.llm.batch.job import BatchJob
from chirplab.llm.batch.on_order import on_order
from chirplab.llm.errors import AccessRefused, CapReached, ServerTrouble
from chirplab.llm.journal import Journal
from tests.llm.conftest import honest, question, study_of, true_score
from tests.support.llm_server import Completion, Raw, error

TEXTS = [f"text {number:02}" for number in range(20)]  # 6 estimated tokens each
TRUTH = [true_score(text) for text in TEXTS]


@pytest.fixture
def advance(connect, monkeypatch):
    """One call of a batch job. Returns the score that the journal then holds for each text."""
    monkeypatch.setattr(batch_api, "RETRIES", 0)

    def scores(texts=TEXTS, wait=20, queue_tokens=None, **options):
        questions = [question(text) for text in texts]
        with connect(**options) as client:
            BatchJob(client).advance(
                lambda: (q for q in questions if not client.recall(q)), wait, queue_tokens
            )
            return [answer and answer.value and answer.value[0] for answer in map(client.recall, questions)]

    return scores


def ordered(server):
    return [[line["body"]["messages"][-1]["content"] for line in batch["lines"]] for batch in server.batches]


def on_create(server, replace):
    server.intercept = lambda method, path, respond: (
        replace(respond) if (method, path) == ("POST", "/v1/batches") else respond()
    )


def test_c_and_a_come_back_in_that_order_and_b_in_the_error_file(server, advance):
    server.rule = lambda request: error(500) if (request.text, request.seen) == ("B", 0) else honest(request)
    assert advance(["A", "B", "C"]) == [true_score(text) for text in "ABC"]
    assert ordered(server) == [["A", "B", "C"], ["B"]]


def test_a_later_call_collects_and_orders_only_what_is_new(server, advance):
    server.hold_batches = True
    assert advance(TEXTS + TEXTS, wait=0) == [None] * 40
    advance([*TEXTS, "new"], wait=0.02)
    server.hold_batches = False
    assert advance(wait=0) == TRUTH
    assert ordered(server) == [TEXTS, ["new"]]
    assert not {batch["input_file_id"] for batch in server.batches} & set(server.files)


def test_batch_and_live_requests_are_the_same_and_share_their_answers(server, advance, ask):
    ask(TEXTS[0])
    advance()
    assert [answer.value[0] for answer in ask(*TEXTS)] == TRUTH
    assert len(server.requests) == 20
    assert server.requests[1].body | {"messages": None} == server.requests[0].body | {"messages": None}


def test_what_is_on_order_is_not_bought_live_unless_it_is_given_up(server, advance, ask, connect):
    server.hold_batches = True
    advance(wait=0)
    with pytest.raises(InputError, match="--batch"):
        ask(*TEXTS)
    assert not server.requests
    server.batches.clear()
    with pytest.raises(AccessRefused, match="--forget-batches"):
        advance()
    with connect() as client:
        BatchJob(client).forget()
    assert ask(TEXTS[0])[0].value


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 8), ("MAX_BYTES", 4_500)])
def test_files_stay_within_the_limits(server, advance, monkeypatch, limit, value):
    monkeypatch.setattr(batches, limit, value)
    server.hold_batches = True
    advance(wait=0)
    assert [text for batch in ordered(server) for text in batch] == TEXTS
    sizes = map(len, ordered(server) if limit == "MAX_REQUESTS" else server.files.values())
    assert value / 2 < max(sizes) <= value


def test_waves_keep_to_the_token_limit_given(server, advance):
    server.hold_batches = True
    advance(wait=0.03, queue_tokens=42)
    assert ordered(server) == [TEXTS[:7]]
    server.hold_batches = False
    assert advance(queue_tokens=42) == TRUTH
    assert list(map(len, ordered(server))) == [7, 7, 6]


@pytest.mark.parametrize("at_once", [False, True])
def test_waves_shrink_to_what_the_account_may_queue(server, advance, at_once):
    def five_at_most(respond):
        reply = respond()
        if len(server.batches[-1]["lines"]) <= 5:
            return reply
        problem = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
        server.batches[-1] |= {"status": "failed", "errors": {"data": [problem]}}
        return Raw(400, {"error": problem}) if at_once else reply

    on_create(server, five_at_most)
    assert advance() == TRUTH
    assert list(map(len, ordered(server))) == [20, 10, 5, 5, 5, 5]


def test_an_expired_batch_keeps_its_finished_rows_and_uses_no_attempt(server, advance):
    def expire_first(batch, rows):
        if batch["id"] != "batch_0":
            return rows
        batch["status"] = "expired"
        unfinished = [row | {"response": None, "error": {"code": "batch_expired"}} for row in rows[:5]]
        return unfinished + rows[8:]

    server.end_batch = expire_first
    assert advance(attempts=1) == TRUTH
    assert ordered(server) == [TEXTS, TEXTS[12:]]


@pytest.mark.parametrize(("status", "kept"), [("cancelled", 5), ("failed", 0)])
def test_after_a_cancelled_or_failed_batch_only_a_new_call_orders_the_rest(server, advance, status, kept):
    server.end_batch = lambda batch, rows: batch.update(status=status) or rows[:kept]
    with pytest.raises(ServerTrouble, match=status):
        advance()
    assert len(server.batches) == 1
    server.end_batch = lambda batch, rows: rows
    assert advance() == TRUTH
    assert ordered(server)[1] == TEXTS[: 20 - kept]


def test_repeated_strange_and_absent_rows_land_on_no_other_text(server, advance):
    def spoil(batch, rows):
        other = {"response": rows[1]["response"]} if len(rows) > 1 else {}
        return [*rows[1:], rows[-1] | other, rows[0] | {"custom_id": "strange"}] if other else rows

    server.end_batch = spoil
    assert advance() == TRUTH
    assert ordered(server) == [TEXTS, TEXTS[-1:]]


@pytest.mark.parametrize("reply", [error(500), "junk"])
def test_rows_that_always_fail_are_ordered_within_the_bound(server, advance, reply):
    server.rule = lambda request: reply
    assert advance(["a"]) == advance(["a"]) == [None]
    assert len(server.batches) == 3


def test_rows_that_reject_a_default_are_ordered_without_it(server, advance):
    server.rule = lambda request: (
        error(400, "No.", param="temperature") if "temperature" in request.body else honest(request)
    )
    assert advance(attempts=1) == TRUTH
    assert len(server.batches) == 2


def test_exhausted_credit_in_rows_stops_the_job_and_keeps_the_others(server, advance):
    server.rule = lambda request: (
        honest(request) if request.number < 15 else error(429, code="insufficient_quota")
    )
    with pytest.raises(AccessRefused):
        advance()
    server.rule = honest
    assert advance(attempts=1) == TRUTH
    assert ordered(server)[1] == TEXTS[15:]


@pytest.mark.parametrize("reply", [error(500), Raw(0), Raw(200, b"<html>")])
def test_a_batch_created_despite_an_error_is_found_not_bought_again(server, advance, reply):
    on_create(server, lambda respond: respond() and reply)
    assert advance() == TRUTH
    assert len(server.batches) == 1


def test_a_batch_that_really_was_not_created_is_ordered_again(server, advance):
    failures = [error(500)]
    on_create(server, lambda respond: failures.pop() if failures else respond())
    assert advance() == TRUTH
    on_create(server, lambda respond: error(500))
    with pytest.raises(ServerTrouble, match="fails to create"):
        advance(["more"])
    assert len(server.batches) == 1


def test_a_job_that_died_while_creating_finds_its_batch_on_a_later_page(server, advance, monkeypatch):
    def create_and_die(api, *arguments, create=BatchAPI.create):
        create(api, *arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(BatchAPI, "create", create_and_die)
        advance()
    server.batches += [{"id": f"someone_elses_{number}", "lines": []} for number in range(5)]
    assert advance() == TRUTH
    assert len(server.batches) == 6


def test_a_failed_download_is_collected_later(server, advance):
    server.intercept = lambda method, path, respond: Raw(0) if path.endswith("content") else respond()
    with pytest.raises(ServerTrouble, match="safe"):
        advance()
    server.intercept = lambda method, path, respond: respond()
    assert advance() == TRUTH
    assert len(server.batches) == 1


def test_output_that_the_provider_has_deleted_is_reported_then_ordered_anew(server, advance):
    server.intercept = lambda method, path, respond: error(404) if path.endswith("content") else respond()
    with pytest.raises(ServerTrouble, match="no longer"):
        advance()
    server.intercept = lambda method, path, respond: respond()
    assert advance(attempts=1) == TRUTH


def test_the_cap_holds_over_all_the_calls_of_one_job(server, advance):
    server.rule = lambda request: Completion(honest(request), prompt_tokens=500, completion_tokens=500)
    with pytest.raises(CapReached):
        for _ in range(20):
            advance(wait=0, max_cost=12_500, input_price=1e6, output_price=1e6)
    assert len(server.requests) == 12
    assert advance() == TRUTH


def test_a_server_without_batches_says_so(server, advance):
    server.intercept = lambda method, path, respond: error(404, "File Not Found")
    with pytest.raises(InputError, match="no Batch API"):
        advance()


@pytest.mark.parametrize("created", [True, False])
def test_a_list_that_has_no_tags_and_ignores_paging_buys_one_batch(server, advance, created):
    failures, pages = [error(500)], []

    def bare(method, path, respond):
        if (method, path) == ("POST", "/v1/batches") and failures:
            if created:
                respond()
            return failures.pop()
        if path.startswith("/v1/batches?"):
            pages.append(path)
            made = [{"id": one["id"], "input_file_id": one["input_file_id"]} for one in server.batches]
            return Raw(200, {"data": [{"id": "someone_elses"}, *made]}) if len(pages) < 200 else error(401)
        return respond()

    server.intercept = bare
    assert advance() == TRUTH
    assert len(server.batches) == 1


def test_an_answer_in_a_row_without_a_status_is_not_bought_again(server, advance):
    def without_status(method, path, respond):
        reply = respond()
        return Raw(200, reply.body.replace(b'"status_code": 200,', b"")) if "content" in path else reply

    server.intercept = without_status
    assert advance() == TRUTH
    assert len(server.batches) == 1


def test_a_new_wave_is_looked_at_soon_however_long_the_last_one_took(server, advance, monkeypatch):
    pauses = []

    def sleep(seconds):
        pauses.append(seconds)
        server.hold_batches = len(pauses) < 10

    monkeypatch.setattr(
        batches, "time", SimpleNamespace(sleep=sleep, time=time.time, monotonic=time.monotonic)
    )
    assert advance(queue_tokens=60) == TRUTH
    assert pauses[9] > 10 * batches.FIRST_POLL and pauses[10:] == [batches.FIRST_POLL]


def test_a_journal_tells_what_is_on_order_and_stays_as_it_is(server, tmp_path, monkeypatch):
    monkeypatch.setattr("chirplab.llm.batch.job.MAX_REQUESTS", 2)
    study = study_of(tmp_path, {"a": "One.", "b": "Two.", "c": "Three."})
    journal, options = study.folder.journal / "answers.sqlite", {"model": "m", "base_url": server.url}
    assert on_order(journal) == (0, 0)
    server.hold_batches = True
    study.score(**options, batch=True, wait=0)
    before = {path: path.read_bytes() for path in journal.parent.iterdir()}
    assert on_order(journal) == (2, 3)
    assert {path: path.read_bytes() for path in journal.parent.iterdir()} == before
    with closing(Journal(journal)) as running:
        running.order("key", "another batch")
        assert on_order(journal) == (3, 4)
        running.release("another batch")
    server.hold_batches = False
    study.score(**options, batch=True)
    assert on_order(journal) == (0, 0)
