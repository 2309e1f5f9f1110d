"""The stored study is never regenerated: every later version must read it. Its posts are made up."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from chirplab import Study

STORED = Path(__file__).parent / "format_2"


@pytest.fixture
def study(tmp_path):
    return Study(shutil.copytree(STORED, tmp_path / "study"))


def test_its_tables_and_both_sets_of_scores_open(study):
    assert study.agents().rows() == [("ann", "a"), ("bob", "a"), ("cat", "b"), ("dan", "b")]
    assert study.follows().row(2) == ("cat", "bob", 1, 3, 2.0) and study.follows().height == 16
    posts = study.posts(trait="gender_style")
    assert (posts.height, posts["parent_id"].null_count(), posts["score"].null_count()) == (32, 8, 0)
    assert study.documents().height == 16
    first_week = study.scores(trait="gender_style").filter(week=1)
    assert first_week["score"].to_list() == [47, 34, 48, 26]
    assert first_week["std_error"].to_list() == pytest.approx([16.149207] * 4)
    assert study.scores(trait="mood").filter(week=2)["score"].to_list() == [4, 6, 24, 26]


def test_every_result_opens_as_it_was_published(study):
    published = {file.stem: file for file in (STORED / "results").glob("*.parquet")}
    names = study.folder.manifest().results
    assert len(names) == 15
    for name in names:
        assert_frame_equal(study.result(name).tidy(), pl.read_parquet(published[name]))
    mood = study.result("homophily", trait="mood").tidy().filter(week=4)
    assert mood["observed"].to_list() == pytest.approx([-0.547511] * 6, abs=1e-6)


def test_it_grows_under_its_own_settings_although_its_inputs_have_gone(study):
    reply = {
        "post_id": ["x"],
        "parent_id": ["31"],
        "agent": ["eve"],
        "time": ["2024-01-30"],
        "text": ["Yes."],
    }
    study.load(posts=reply)
    assert study.follows().filter(follower="eve").rows() == [("eve", "cat", 5, 7, 1.0)]
    assert (study.documents().height, study.scores(trait="gender_style").height) == (17, 16)
