"""The embedded scorer on a study: what it stores, and what it then need not do again."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import chirplab
from chirplab.core.errors import InputError
from chirplab.scoring.embedded import embeddings, fast
from chirplab.scoring.embedded.language import GARBLED, NOT_ENGLISH
from chirplab.scoring.embedded.model import MiniLM
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.scoring.traits import Trait
from chirplab.store.scores import save_scores
from chirplab.store.tables import document_keys
from tests.scoring.test_embedded import FEMININE, FOOD, MASCULINE, SPORT
from tests.support.llm_server import LoopbackServer

pytestmark = pytest.mark.slow

SUBJECT = Trait("subject", "sport", "food", SPORT, FOOD)
GERMAN = "Ich habe heute das Getriebe repariert und es läuft gut"


def log(texts, agents=4, **columns):
    """One post a day, by each agent in turn."""
    days = range(len(texts))
    times = [datetime(2024, 1, 1) + timedelta(days=day % 28, seconds=day) for day in days]
    return pl.DataFrame(
        {"agent": [f"a{day % agents}" for day in days], "time": times, "text": texts, **columns}
    )


POSTS = log([*MASCULINE[:14], *FEMININE[:13], MASCULINE[0]])


def study_of(path, posts=POSTS, **settings):
    study = chirplab.Study(path)
    study.load(posts=posts, **settings)
    return study


def stored_embeddings(study):
    return sum(pl.read_parquet(file).height for file in study.folder.store.glob("embeddings-*"))


@pytest.fixture
def encoded(monkeypatch):
    """Every text that goes through the model."""
    texts, encode = [], MiniLM.encode
    monkeypatch.setattr(
        MiniLM, "encode", lambda model, some, pieces: texts.extend(some) or encode(model, some, pieces)
    )
    return texts


def test_a_document_is_the_mean_of_its_posts_with_the_pooled_error(tmp_path):
    study = study_of(tmp_path)
    assert study.score().scored == 16
    posts = study.posts()
    assert posts["score"].to_list() == chirplab.score_texts(posts["text"])["score"].to_list()
    weeks = posts.with_columns(week=(pl.col("time").dt.day() - 1) // 7 + 1)
    expected, scores = chirplab.document_scores(weeks).sort("week", "agent"), study.scores()
    assert scores["score"].to_list() == expected["score"].round().to_list()
    assert scores["std_error"].to_list() == pytest.approx(expected["std_error"].to_list())
    assert set(scores["n_posts"]) == {1, 2} and not scores["rationale"].has_nulls()


def test_each_post_is_embedded_once_for_any_trait_period_and_check(tmp_path, encoded):
    follows = pl.DataFrame({"follower": ["a0", "a1"], "followee": ["a1", "a2"], "time": datetime(2024, 1, 1)})
    study = study_of(tmp_path / "weekly", follows=follows)
    study.score(weeks=[1])
    study.score()
    study.score(trait=SUBJECT)
    assert sorted(text for text in encoded if text in POSTS["text"]) == sorted(set(POSTS["text"]))
    encoded.clear()
    study.load(period=14)
    assert study.score(trait=SUBJECT).already_scored == 8
    assert list(study.validate(trait="subject").results) == ["reliability", "topics"]
    assert encoded == []
    afresh = study_of(tmp_path / "afresh", period=14)
    afresh.score(trait=SUBJECT)
    assert study.scores(trait="subject").equals(afresh.scores())


def test_nothing_of_a_removed_post_stays_and_only_new_ones_are_embedded(tmp_path, encoded):
    file = tmp_path / "posts.csv"
    POSTS.write_csv(file)
    study = study_of(tmp_path / "study", file)
    study.score()
    pl.concat([POSTS[:10], log([FEMININE[20]]).with_columns(agent=pl.lit("new"))]).write_csv(file)
    study.load(posts=file, update="replace")
    assert stored_embeddings(study) == 10
    assert [pl.read_parquet(file).height for file in study.folder.store.glob("post-scores-*")] == [10]
    encoded.clear()
    assert study.score().scored == 1
    assert [text for text in encoded if text in FEMININE + MASCULINE] == [FEMININE[20]]
    afresh = study_of(tmp_path / "afresh", file)
    afresh.score()
    assert study.scores().equals(afresh.scores())


def test_an_interrupted_run_keeps_its_work(tmp_path, encoded, monkeypatch):
    study, embed = study_of(tmp_path), embeddings.embed_posts

    def stop_at_the_third(encoder, posts):
        if POSTS["text"].is_in(encoded).sum() >= 10:
            raise KeyboardInterrupt
        return embed(encoder, posts)

    monkeypatch.setattr(embeddings, "POSTS_PER_TASK", 5)
    with monkeypatch.context() as stopping, pytest.raises(KeyboardInterrupt):
        stopping.setattr(embeddings, "embed_posts", stop_at_the_third)
        study.score(workers=1)
    done = study.scores().height
    assert stored_embeddings(study) == 10 and 0 < done < 16
    assert f"Would score {16 - done} documents" in str(study.score(dry_run=True))
    assert study.score().scored == 16 - done
    assert sum(text in POSTS["text"] for text in encoded) == 27


def test_unreadable_posts_get_a_reason_and_leave_their_documents_to_the_others(tmp_path):
    texts = [GERMAN, "Danke", "Danke", "see you 😍".encode().decode("latin-1"), "lol", "Danke"]
    study = study_of(tmp_path, log(texts, language=[None, "de", "en", None, None, "de-AT"]))
    summary = study.score()
    assert study.posts()["note"].to_list() == [NOT_ENGLISH, NOT_ENGLISH, None, GARBLED, None, NOT_ENGLISH]
    scores = study.scores()
    assert scores["note"].to_list() == [None, NOT_ENGLISH, None, GARBLED]
    assert scores["score"].to_list() == [study.posts()["score"][4], None, study.posts()["score"][2], None]
    assert summary.missing == {GARBLED: 1, NOT_ENGLISH: 1}
    assert f"Posts without a score, {NOT_ENGLISH}: 3" in str(summary)


def test_fast_scores_match_the_full_model_as_closely_as_they_say(tmp_path, monkeypatch):
    monkeypatch.setattr(fast, "MIN_SAMPLE", 500)
    monkeypatch.setattr(fast, "MIN_READABLE", 400)
    monkeypatch.setattr(fast, "GOOD_CORRELATION", 0.8)
    rng, words = np.random.default_rng(0), [text.split() for text in MASCULINE + FEMININE]
    texts = [" ".join(rng.permutation(words[n % 72])[: rng.integers(5, 9)]) for n in range(1200)]
    study = study_of(tmp_path, log([*texts, GERMAN], agents=50))
    summary = study.score(fast=True)
    check, quick = summary.details["fast"], study.posts()["score"]
    assert check["sample"] == stored_embeddings(study) == 500 and f"{check['correlation']:.3f}" in str(
        summary
    )
    assert study.score().already_scored == summary.scored and "No topic check" in str(
        study.validate(sample=9)
    )
    assert "fast" not in study.score(unset="fast").details
    full = study.posts()["score"]
    assert quick.is_null().equals(full.is_null()) and quick.null_count() == 1
    assert 0.8 < pl.select(pl.corr(quick, full)).item() == pytest.approx(check["correlation"], abs=0.06)


def test_a_small_study_is_scored_in_full_even_if_asked_to_be_fast(tmp_path):
    study = study_of(tmp_path)
    assert "fast" not in study.score(fast=True).details
    assert study.score(unset="fast").scored == 0
    with LoopbackServer(str) as server, pytest.raises(InputError, match="--fast is for the embedded scorer"):
        study.score(fast=True, model="m", base_url=server.url)


def test_scores_of_whole_documents_stay_until_the_user_scores_again(tmp_path):
    """As version 0.1 stored them."""
    study = study_of(tmp_path)
    rows = document_keys(study.folder).drop("n_posts").with_columns(score=pl.int_range(pl.len()))
    provenance = EmbeddedScorer().provenance | {"method": 1}
    save_scores(study.folder, "gender_style", "embedded", [rows], provenance)
    assert study.run().exists() and "No reliability" in str(study.validate())
    assert study.scores()["score"].to_list() == list(range(16)) and "score" not in study.posts().columns
    assert study.score().scored == 16 and study.posts()["score"].count() == 28
