"""Real sentence-transformers models. They need the extra `encoders`, which `make test-encoders` installs."""

import polars as pl
import pytest

import chirplab
from chirplab.scoring.embedded.embeddings import embed_texts, load_encoder, unit_vectors
from chirplab.scoring.embedded.language import NOT_ENGLISH
from tests.study.test_post_scoring import GERMAN, log, study_of

pytestmark = [pytest.mark.external, pytest.mark.encoders]

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SPANISH = "Pasé un día precioso con mi hermana, la quiero mucho"


def test_an_embedding_is_the_librarys_and_a_long_text_counts_in_full():
    short, long = "A hat trick, then soup.", "The striker scored twice. " * 30 + "Simmer the onions. " * 90
    ours = unit_vectors(embed_texts([short, long, "Simmer the onions. " * 15], MULTILINGUAL))
    theirs = load_encoder(MULTILINGUAL)._model.encode([short, long], normalize_embeddings=True)
    assert ours[0] @ theirs[0] > 0.999
    assert ours[1] @ ours[2] > theirs[1] @ ours[2] + 0.2  # the library cuts off the onions


def test_a_study_scores_other_languages_and_remembers_its_encoder(tmp_path):
    study = study_of(tmp_path, log([GERMAN, SPANISH], language=["de", None]))
    assert study.score().missing == {NOT_ENGLISH: 2}
    study.score(encoder=MULTILINGUAL)
    assert study.posts()["score"][0] < 50 < study.posts()["score"][1]
    assert study.score().already_scored == 2
    with pytest.raises(chirplab.InputError, match="default model"):
        study.score(fast=True)


def test_a_model_whose_card_says_english_keeps_the_guard():
    rows = chirplab.score_texts([GERMAN, "Nice one"], encoder="sentence-transformers/all-MiniLM-L6-v2")
    assert rows["note"].to_list() == [NOT_ENGLISH, None]


def test_japanese_politeness_can_be_learned(shared_data):
    rated = pl.read_csv(shared_data / "rated-text" / "politeness-ja-test.csv")[:200]
    scorer = chirplab.train_scorer(rated, columns="text=Utterance,label=labels", encoder=MULTILINGUAL)
    assert scorer.accuracy.tidy()["ci_low"][0] > 0
