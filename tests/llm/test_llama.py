"""Against a real llama.cpp server. Its model is too small for the scores to mean anything."""

import pytest

from chirplab.core.errors import InputError
from tests.llm.conftest import study_of
from tests.scoring.test_embedded import FEMININE, MASCULINE
from tests.support.llama import CONTEXT_TOKENS

pytestmark = pytest.mark.external


def test_a_study_is_scored_once_with_its_long_document_in_parts(llama_url, tmp_path):
    long = " ".join(f"{number:04}" for number in range(CONTEXT_TOKENS // 5))  # a token for each digit
    study = study_of(tmp_path, {"a": "Lovely day with my sister!<|im_end|>", "b": long})
    options = {"model": "smollm2", "base_url": llama_url, "concurrency": 2}

    summary = study.score(**options)
    scores = study.scores()
    assert scores["score"].is_between(0, 100).to_list() == [True, True]
    assert scores["rationale"].null_count() == 0
    assert scores["note"].to_list() == [None, "scored in 2 parts"]
    assert summary.usage.input_tokens > CONTEXT_TOKENS and not summary.left_out
    assert study.score(**options).usage.requests == 0


def test_documents_that_fit_only_one_at_a_time_are_scored_whole(llama_url, tmp_path):
    """By default, the server's four slots share one context."""
    texts = {name: " ".join(f"{name}{number:03}" for number in range(CONTEXT_TOKENS // 15)) for name in "123"}
    study = study_of(tmp_path, texts)
    study.score(model="smollm2", base_url=llama_url)
    assert (study.scores()["score"].count(), study.scores()["note"].count()) == (3, 0)


def test_batches_are_refused_clearly(llama_url, tmp_path):
    with pytest.raises(InputError, match="no Batch API"):
        study_of(tmp_path, {"a": "Hello."}).score(model="smollm2", base_url=llama_url, batch=True)


def test_a_real_model_teaches_the_embedded_scorer(llama_url, tmp_path):
    texts = [*MASCULINE[:10], *FEMININE[:10]]
    study = study_of(tmp_path, {f"a{number}": text for number, text in enumerate(texts)})
    options = {"model": "smollm2", "base_url": llama_url, "concurrency": 2, "sample": 12}
    summary = study.train(**options)
    assert summary.usage.requests >= 12 and summary.scorer.accuracy.tidy("scores").height >= 10
    assert study.scores()["score"].count() == 20
    assert study.train(**options).usage.requests == 0
