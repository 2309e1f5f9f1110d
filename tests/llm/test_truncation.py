import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chirplab.core.errors import InputError
from chirplab.llm.errors import CapReached
from chirplab.scoring.scorers import score_texts
from tests.llm.conftest import honest, posts, share_of_pink, true_score
from tests.support.llm_server import Completion, error


def ollama(context, bytes_per_token=4.0, halves=True, template=0):
    """Cuts as Ollama does, and scores 100 for a prompt that it cut, or else 0."""

    def rule(request):
        tokens = template + round(
            (len(request.prompt) - len(request.text)) / 4 + len(request.text) / bytes_per_token
        )
        if tokens < context:
            return Completion({"score": 0, "rationale": "whole"}, prompt_tokens=tokens)
        kept = context - (context - 4) // 2 if halves else context
        return Completion({"score": 100, "rationale": "cut"}, prompt_tokens=kept)

    return rule


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(
    context=st.integers(2_048, 9_000),
    bytes_per_token=st.floats(1, 5),
    halves=st.booleans(),
    template=st.integers(0, 600),
    shares=st.lists(st.floats(0.02, 3), min_size=1, max_size=4),
    concurrency=st.sampled_from([1, 4]),
)
def test_no_score_rests_on_a_cut_prompt_and_nothing_that_fits_is_split(
    server, context, bytes_per_token, halves, template, shares, concurrency
):
    server.rule = ollama(context, bytes_per_token, halves, template)
    texts = [posts(round(share * context * bytes_per_token / 50) + 1, 0) for share in shares]
    scores = score_texts(texts, journal=None, model="m", base_url=server.url, concurrency=concurrency)
    assert scores["score"].to_list() == [0] * len(texts)
    for text, note in zip(texts, scores["note"], strict=True):
        assert note is None or template + 300 + len(text) / bytes_per_token > context


def test_a_whole_prompt_of_just_the_cut_length_is_told_from_a_cut_one(server, ask):
    server.rule = ollama(4_096)
    assert ask("x" * 4 * 2_050)[0].value == (0, "whole")
    with pytest.raises(InputError, match="larger context"):
        ask("x" * 4 * 4_100)


def test_a_large_context_takes_few_requests_to_measure(server, score):
    texts = [posts(lines, 0) for lines in range(70, 700, 10)]
    assert score(texts, concurrency=1)["note"].null_count() == len(texts)
    assert len(server.requests) <= len(texts) + 7


def test_a_gateway_that_rejects_the_measurement_hides_no_cut(server, score):
    cutting = ollama(4_096)
    server.rule = lambda request: error(413) if len(request.prompt) > 25_000 else cutting(request)
    assert score([posts(400, 0)]).select("score", "note").row(0) == (0, "scored in 2 parts")


def test_a_passing_fault_in_the_measurement_buys_no_answer_twice(server, score):
    server.rule = lambda request: error(503) if 1 <= request.number <= 3 else honest(request)
    text = posts(200, 0)
    assert score([text]).select("score", "note").row(0) == (true_score(text), None)
    assert [request.text for request in server.requests].count(text) == 1


def test_measuring_stays_within_the_cap(server, score):
    with pytest.raises(CapReached):
        score([posts(200, 0)], input_price=1e6, output_price=0, max_cost=5_000)
    assert sum(len(request.prompt) // 4 for request in server.requests) < 5_000


@pytest.mark.parametrize(
    ("context", "lines"), [(700, 400), (1_500, 400), (1_000, 75), (2_048, 170), (4_096, 330)]
)
def test_a_server_that_cuts_a_prompt_silently_is_found_out(server, score, context, lines):
    def keep_the_start(request):
        tokens = len(request.prompt) // 4
        seen = request.text[: len(request.text) - 4 * max(0, tokens - context)]
        return Completion(share_of_pink(seen), prompt_tokens=min(tokens, context))

    server.rule = keep_the_start
    row = score([posts(lines * 8 // 10, lines * 2 // 10)]).row(0, named=True)
    assert row["score"] == 20 and "parts" in row["note"]


@pytest.mark.parametrize(
    "count", [lambda prompt: 10, lambda prompt: len(prompt.split()), lambda prompt: len(prompt) // 3]
)
def test_a_server_that_reads_everything_is_believed_however_it_counts(server, score, count):
    server.rule = lambda request: Completion(honest(request), prompt_tokens=count(request.prompt))
    assert score([posts(lines, 1) for lines in (1, 50, 300, 1_000)])["note"].null_count() == 4


@pytest.mark.parametrize("count", [300, 1_000, 2_048])
def test_one_count_for_every_prompt_splits_nothing_and_costs_one_short_request(server, score, count):
    server.rule = lambda request: Completion(honest(request), prompt_tokens=count)
    texts = [posts(lines, 1) for lines in (1_000, 300, 50, 1)]
    assert score(texts).select("score", "note").rows() == [(true_score(text), None) for text in texts]
    assert len(server.requests) == 4 + 1


def test_an_answer_cut_off_under_a_made_up_count_is_asked_again_whole(server, score):
    server.rule = lambda request: Completion(
        honest(request), "stop" if request.seen else "length", prompt_tokens=1_000
    )
    text = posts(3, 1)
    assert score([text]).select("score", "note").row(0) == (true_score(text), None)
