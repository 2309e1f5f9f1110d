import shutil

import polars as pl
import pytest

import chirplab
from chirplab.core.errors import ChirplabError, InputError
from tests.support.traits import linked_traits

BOTH = {"only": ["selection", "influence"], "window": None, "score_units": True}
TERMS = {"selection": "absdiff", "influence": "peer"}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    platform, style, politics = linked_traits(agents=400, weeks=24, selection=-0.7, influence=0.4)
    study = chirplab.Study(tmp_path_factory.mktemp("controls") / "study")
    study.load(follows=platform.follows, scores=style, scores_trait="style")
    study.load(scores=politics, scores_trait="politics")
    study.analyze(trait="style", control="politics", **BOTH)
    return study


@pytest.fixture
def study(loaded, tmp_path):
    return chirplab.Study(shutil.copytree(loaded.path, tmp_path / "study"))


def headline(study, name, trait):
    return study.result(name, trait).tidy().filter(method="adjusted", term=TERMS[name]).row(-1, named=True)


@pytest.mark.slow
def test_an_effect_that_works_through_the_control_vanishes_and_a_real_one_stays(study):
    given = {name: headline(study, name, "style") for name in TERMS}
    study.analyze(trait="politics", control=["politics", "style"], **BOTH)
    assert study.result("selection", "politics").settings["controls"] == ["style"]
    assert [headline(study, name, "politics")["verdict"] for name in TERMS] == ["negative", "positive"]
    study.analyze(trait="style", unset=["control"], **BOTH)
    assert [headline(study, name, "style")["verdict"] for name in TERMS] == ["negative", "positive"]
    for name, row in given.items():
        assert row["ci_low"] < 0 < row["ci_high"]
        assert abs(row["estimate"]) < abs(headline(study, name, "style")["estimate"]) / 2


def test_the_control_is_remembered_and_its_changes_outdate_the_estimates(study):
    assert study.analyze(**BOTH).up_to_date == list(TERMS)
    study.analyze(only="dynamics")
    changed = study.scores("politics").head(1).select("agent", "week", score=pl.col("score") + 1)
    study.load(scores=changed, scores_trait="politics")
    for name in TERMS:
        with pytest.raises(ChirplabError, match="out of date: the scores of politics"):
            study.result(name, "style")
    study.result("dynamics", "style")


@pytest.mark.parametrize(
    ("control", "message"),
    [("style", "cannot be its own control"), ("mood", "no scores of 'mood'.*politics by")],
)
def test_a_wrong_control_is_refused_and_not_remembered(study, control, message):
    before = study.folder.settings_path.read_text()
    with pytest.raises(InputError, match=message):
        study.analyze(trait="style", control=control)
    assert study.folder.settings_path.read_text() == before


@pytest.mark.slow
def test_the_report_says_what_is_held_fixed_even_under_a_name_that_the_models_use(study):
    study.load(scores=study.scores("politics").select("agent", "week", "score"), scores_trait="score")
    assert "given score" in str(study.analyze(control="score", **BOTH))
    page = study.report().read_text()
    assert page.count(", given score?") == 2
    assert "Influence was estimated given score" in page
