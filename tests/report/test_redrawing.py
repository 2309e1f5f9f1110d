import shutil
from functools import partial
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from matplotlib import rc_context
from PIL import Image

import chirplab
from chirplab.plots.words import plot_words
from chirplab.report import figures
from chirplab.report.fingerprint import fingerprint
from chirplab.report.vocabulary import Vocabulary
from tests.cli.test_commands import modules_after


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    platform = chirplab.simulate(agents=30, weeks=4)
    study = chirplab.Study(tmp_path_factory.mktemp("redrawing") / "study")
    study.load(follows=platform.follow_log, scores=platform.scores)
    study.analyze(only=["homophily", "dynamics"], nulls=3)
    study.report()
    return study


@pytest.fixture
def study(reported, tmp_path):
    return chirplab.Study(shutil.copytree(reported.path, tmp_path / "study"))


@pytest.fixture
def drawn(monkeypatch):
    names, draw = [], figures.draw_files
    monkeypatch.setattr(figures, "draw_files", lambda name, recipe: names.append(name) or draw(name, recipe))
    return names


def shown(study):
    return {
        file.name: file.read_bytes() for file in [study.path / "report.html", *study.path.glob("exports/*")]
    }


def test_a_repeated_report_loads_neither_results_nor_matplotlib(study):
    before = shown(study)
    (study.path / "exports" / "mean-score.pdf").unlink()
    loaded = modules_after(f"import chirplab; chirplab.Study({str(study.path)!r}).report()")
    assert not {"matplotlib", "polars", "numba"} & loaded
    assert shown(study) == before


def test_only_a_changed_figure_is_drawn_again_and_the_files_equal_fresh_ones(study, drawn):
    study.analyze(only=["homophily", "dynamics"], nulls=4)
    study.report()
    assert drawn == ["assortativity"]
    reused = shown(study)
    next(study.folder.store.glob("report-*")).write_bytes(b"damaged")
    study.report()
    assert len(drawn) == 4 and shown(study) == reused


def test_a_figure_with_names_is_not_reused_once_they_are_hidden(study, drawn):
    named = shown(study)["most-active.png"]
    study.report(hide_names=True)
    assert drawn == ["most-active"] and shown(study)["most-active.png"] != named


def test_a_renamed_study_gets_a_new_page_with_the_same_figures(study, drawn):
    page = chirplab.Study(study.path.rename(study.path.with_name("renamed"))).report()
    assert "Study “renamed”" in page.read_text() and not drawn


def test_a_fingerprint_depends_on_values_alone():
    whole = pl.DataFrame({"a": [1.0, 2.0], "b": ["x" * 20, None]})
    assert fingerprint(whole) == fingerprint(pl.concat([whole[:1], whole[1:]], rechunk=False))
    assert fingerprint(whole) != fingerprint(whole.with_columns(pl.col("a") + 1e-15))


def draw_word(word):
    words = pl.DataFrame({"word": [word], "z": 1.0, "p_holm": 0.5})
    return figures.draw_files("a", (partial(plot_words, words), (1, 1), 1.0, Vocabulary()))


@pytest.mark.filterwarnings("error")  # matplotlib warns of a letter that no font has
@pytest.mark.parametrize(("word", "is_rare"), [("fine", False), ("señor Привет", True)])
def test_any_letter_is_embedded_as_truetype(word, is_rare):
    pdf = draw_word(word)["a.pdf"]
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert (b"+DejaVuSans" in pdf) == is_rare


def test_the_users_matplotlib_settings_do_not_reach_a_report():
    with rc_context({"figure.facecolor": "red", "savefig.dpi": 50}):
        picture = np.asarray(Image.open(BytesIO(draw_word("a")["a.png"])))
    assert picture.shape[:2] == (300, 2010) and picture[0, 0].min() == 255
