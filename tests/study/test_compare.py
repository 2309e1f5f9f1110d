import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import chirplab
from chirplab.cli.main import main
from chirplab.core.errors import InputError
from chirplab.study import compare
from tests.support.logs import snapshot
from tests.support.traits import linked_traits

QUICK = {"only": ["homophily", "selection", "influence"], "window": None, "nulls": 19}


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    platform, style, politics = linked_traits(agents=200, weeks=8, selection=-0.8)
    study = chirplab.Study(tmp_path_factory.mktemp("compare") / "study")
    study.load(follows=platform.follow_log)
    for trait, scores in {"style": style, "politics": politics}.items():
        study.load(scores=scores, scores_trait=trait)
        study.analyze(trait=trait, **QUICK)
    return study


@pytest.fixture
def study(analysed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return chirplab.Study(shutil.copytree(analysed.path, tmp_path / "study"))


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of the time."""
    monkeypatch.setattr(
        compare, "comparison_page", lambda result: {"report.html": str(result).encode(), "a.csv": b""}
    )


def test_the_command_writes_the_stored_estimates_and_changes_no_study(study, capsys):
    before = snapshot(study.path)
    with pytest.raises(SystemExit, match="0"):
        main(["compare", "study"])
    assert capsys.readouterr().out.endswith(f"Comparison: {Path('comparison/report.html')}\n")
    assert snapshot(study.path) == before
    assert "share their units" in Path("comparison/report.html").read_text()
    assert {".pdf", ".png", ".csv", ".tex"} == {
        file.suffix for file in Path("comparison/exports").glob("estimates.*")
    }
    table = pl.read_csv("comparison/exports/estimates.csv")
    assert table.height == 6
    for trait in ("style", "politics"):
        for question, term in {"selection": "absdiff", "influence": "peer"}.items():
            stored = study.result(question, trait).tidy().filter(method="adjusted", term=term)
            columns = ["estimate", "ci_low", "ci_high", "verdict"]
            assert table.filter(question=question, set=trait)[columns].rows() == stored[columns].rows()
        last = study.result("homophily", trait).tidy().filter(week=8, direction="directed")
        assert table.filter(question="homophily", set=trait)["estimate"].item() == last["observed"][0]
    correlation = np.corrcoef(study.scores("style")["score"], study.scores("politics")["score"])[0, 1]
    assert pl.read_csv("comparison/exports/agreement.csv")["correlation"].item() == pytest.approx(correlation)


def test_sets_without_current_estimates_are_named_with_the_cure(study, undrawn):
    scores = study.scores("style").select("agent", "week", score=pl.col("score") + 1)
    for trait in ("style", "mood"):
        study.load(scores=scores, scores_trait=trait)
    comparison = chirplab.compare_studies(study)
    assert set(comparison.tidy()["set"]) == {"politics"}
    mood, style = comparison.problems()
    assert mood.startswith("mood: Not analysed. Run `chirplab analyze")
    assert "out of date" in style
    study.load(scores=scores, scores_trait="politics")
    with pytest.raises(InputError, match="no estimate to compare"):
        chirplab.compare_studies(study)


def test_differences_are_named_and_units_never_share_an_axis(study, undrawn):
    other = chirplab.Study("elsewhere/study")
    platform = chirplab.simulate(agents=200, weeks=8)
    other.load(follows=platform.follow_log, scores=platform.scores, undirected=True)
    other.analyze(score_units=True, **QUICK)
    comparison = chirplab.compare_studies([study, other, "study"])
    assert comparison.tidy("sets").height == 3
    assert "score in elsewhere/study" in comparison.tidy()["set"]
    assert [aspect for aspect, *_ in comparison.differences()] == ["Units", "Kind of tie"]
    assert comparison.tidy("agreement").height == 1
    with pytest.raises(InputError, match="unit"):
        comparison.plot(question="selection")


def test_only_an_unedited_comparison_of_the_same_studies_is_replaced(study, undrawn):
    def folder(*studies, **options):
        return chirplab.compare_studies(*studies, **options).path.parent.name

    Path("comparison").mkdir()
    Path("comparison/notes.txt").write_text("mine")
    assert folder(study) == folder(study) == "comparison-2"
    assert folder(study, shutil.copytree("study", "copy")) == "comparison-3"
    Path("comparison-2/exports/a.csv").write_text("edited")
    assert folder(study) == "comparison-4"
    before = snapshot(Path())
    for taken in ("study", "comparison", "comparison-2", "comparison/notes.txt"):
        with pytest.raises(InputError, match="Name a new or empty folder"):
            folder(study, out=taken)
    assert snapshot(Path()) == before
