import numpy as np
import polars as pl
import pytest
from scipy import stats

import chirplab
from chirplab.cli.main import main
from chirplab.core.errors import InputError
from chirplab.core.files import read_toml
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from tests.scoring.test_embedded import FEMININE, MASCULINE

pytestmark = pytest.mark.slow

TEXTS = MASCULINE[:30] + FEMININE[:30]
UNSEEN = MASCULINE[30:] + FEMININE[30:]


def table(low, high):
    return pl.DataFrame({"text": TEXTS, "label": [low] * 30 + [high] * 30})


@pytest.fixture(scope="module")
def trained():
    return chirplab.train_scorer(table(0, 1))


def test_it_learns_classes_and_reports_the_auc_of_held_out_scores(trained):
    scores = trained.score(UNSEEN)["score"]
    assert scores[:6].mean() < 47 and scores[6:].mean() > 53
    held_out = trained.accuracy.tidy("scores")["score"]
    auc = stats.mannwhitneyu(held_out[30:], held_out[:30]).statistic / 900
    assert trained.accuracy.value("auc") == pytest.approx(auc) and auc > 0.7


@pytest.mark.parametrize(
    ("labels", "options", "poles"),
    [
        ((9, 10), {}, ("9", "10")),
        ((False, True), {}, ("false", "true")),
        (("Blunt", "warm"), {}, ("blunt", "warm")),
        (("male", "female"), {"high_label": "Female"}, ("male", "female")),
    ],
)
def test_the_larger_label_is_the_high_pole_unless_one_is_named(trained, labels, options, poles):
    scorer = chirplab.train_scorer(table(*labels), **options)
    assert (scorer.trait.low, scorer.trait.high) == poles
    assert scorer.trait.weights == trained.trait.weights


def test_ratings_are_learned_in_any_unit():
    warmth = np.repeat([1, 4], 30) + np.arange(60) % 2
    first, second = (chirplab.train_scorer({"text": TEXTS, "label": y}) for y in (warmth, warmth * 1e3 - 7e3))
    assert first.accuracy.value("correlation") > 0.3
    assert (first.score(UNSEEN)["score"] - second.score(UNSEEN)["score"]).abs().max() <= 1


def test_labels_that_only_identify_authors_look_learnable_only_without_them():
    rng = np.random.default_rng(0)
    authors = np.repeat(range(40), 4)
    texts = [f"{TEXTS[author]} {rng.integers(1000)}" for author in authors]
    labelled = pl.DataFrame({"text": texts, "label": rng.permutation(40)[authors] % 2, "user": authors})
    by_author = chirplab.train_scorer(labelled).accuracy
    assert by_author.settings["split_by"] == "author" and by_author.value("auc") < 0.7
    assert chirplab.train_scorer(labelled.drop("user")).accuracy.value("auc") > 0.95


def test_the_command_saves_a_plain_file_that_scores_alike(trained, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    others = pl.DataFrame({"text": ["Привет, мир", "Unrated."], "label": [1, None]})
    pl.concat([table(0, 1), others]).write_csv("labelled.csv")
    for _ in range(2):
        with pytest.raises(SystemExit) as exited:
            main(["train", "labelled.csv", "--name", "warmth"])
        assert not exited.value.code
    printed = capsys.readouterr().out
    assert "warmth.toml" in printed and "not in English" in printed and "another label: 1" in printed
    assert set(read_toml("warmth.toml")) == {"name", "low", "high", "weights"}
    assert EmbeddedScorer("warmth.toml").score(UNSEEN).equals(trained.score(UNSEEN))
    assert chirplab.validate_scorer("labelled.csv", trait="warmth.toml", once=True).value("auc") > 0.9
    with pytest.raises(InputError, match="no trained trait"):
        chirplab.train_scorer("labelled.csv", out="labelled.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("embedding = [", "embedding = [1.0,", "do not fit"),
        ("embedding = [", "embedding = [nan,", "not finite"),
        ("embedding = [", 'embedding = ["a",', "train again"),
        ("[weights.words]", "[weights.words]\nnosuchpiece = 1.0", "do not fit"),
    ],
)
def test_edited_weights_are_refused(trained, tmp_path, old, new, message):
    path = tmp_path / "trait.toml"
    trained.save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        chirplab.score_texts(["a"], trait=path)


@pytest.mark.parametrize(
    ("labelled", "message"),
    [
        (table(0, 1).gather_every(10), "at least 10"),
        (table(0, 1)[:32], "3 texts of each class"),
        (table(1, 1), "Its labels are: '1'"),
        (table("a", "b").with_columns(label=pl.Series(list("abc") * 20)), "--low-label and --high-label"),
        (table(0, 1).with_columns(author="label"), "5 different authors"),
    ],
)
def test_too_little_to_learn_from_is_refused(labelled, message):
    with pytest.raises(InputError, match=message):
        chirplab.train_scorer(labelled)


def test_the_published_accuracy_on_short_survey_texts(shared_data):
    scorer = chirplab.train_scorer(shared_data / "labelled-text" / "texts.csv", columns="text=text_short")
    assert scorer.accuracy.value("auc") == pytest.approx(0.633, abs=0.01)
