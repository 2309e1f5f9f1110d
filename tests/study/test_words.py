from datetime import datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab
from chirplab.study.analyze import words
from tests.scoring.test_words import corpus, saying


def study_of(path, rows, **more):
    time = pl.lit(datetime(2024, 1, 1)) + (pl.col("week") - 1) * timedelta(weeks=1)
    study = chirplab.Study(path)
    more = {"scores": rows.select("agent", "week", "score")} | more
    study.load(posts=rows.select("agent", "text", time=time), start="2024-01-01", **more)
    return study


def test_a_study_streams_to_the_same_words(tmp_path, monkeypatch):
    monkeypatch.setattr(words, "POSTS_PER_PART", 50)
    study = study_of(tmp_path, rows := corpus(agents=40))
    assert "words" in study.analyze().seconds
    assert_frame_equal(study.result("words").tidy(), chirplab.measure_words(rows, rows).tidy())


def test_scores_of_other_weeks_than_the_texts_stop_no_analysis(tmp_path):
    rows = corpus(agents=20)
    study = study_of(
        tmp_path,
        rows.filter(pl.col("week") < 3),
        scores=rows.filter(pl.col("week") > 3).select("agent", "week", "score"),
    )
    study.analyze()
    assert study.result("words").dropped["documents without a score"] == 40


@pytest.mark.slow
def test_hidden_names_leave_no_name_or_rare_word_on_the_page_or_in_its_exports(tmp_path):
    rows = corpus().with_columns(pl.col("agent").cast(pl.String).replace({"0": "zorblax_7"}))
    rows = saying(rows, "zorblax quillfeather lovely", pl.col("score") > 55)
    highest = rows.group_by("agent").agg(pl.col("score").mean()).top_k(8, by="score")["agent"]
    rows = saying(rows, "xylophone " * 5, pl.col("agent").is_in(highest.implode()))
    agents = (
        rows.select("agent").unique().with_columns(name=pl.col("agent").replace({"1": "Quillfeather"}) + " x")
    )
    study, secrets = study_of(tmp_path, rows, agents=agents), ["zorblax", "quillfeather", "xylophone"]
    study.analyze(only="words")

    def shown(**options):
        files = [
            study.report(**options),
            *(file for suffix in ("csv", "tex") for file in tmp_path.glob(f"exports/*.{suffix}")),
        ]
        return [
            word for word in [*secrets, "lovely"] if any(word in file.read_text().lower() for file in files)
        ]

    assert shown() == [*secrets, "lovely"]
    figure = (tmp_path / "exports" / "words.png").read_bytes()
    assert shown(hide_names=True) == ["lovely"]
    assert (tmp_path / "exports" / "words.png").read_bytes() != figure
