import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab

BOTH = ["accommodation", "reply-choice"]


@pytest.fixture(scope="module")
def forum():
    return chirplab.simulate_forum(threads=700, agents=150, accommodation=0.3, reply_choice=-0.6)


@pytest.fixture
def study(forum, tmp_path):
    study = chirplab.Study(tmp_path / "study")
    study.load(**forum.write(tmp_path / "logs"))
    return study


@pytest.mark.slow
def test_a_study_stores_what_the_estimators_give_and_reports_it(forum, study):
    study.analyze(only=BOTH)
    for name, estimate in zip(
        BOTH, [chirplab.estimate_accommodation, chirplab.estimate_reply_choice], strict=True
    ):
        assert_frame_equal(study.result(name).tidy(), estimate(forum.posts).tidy())
    study.report()
    page = (study.path / "report.html").read_text(encoding="utf-8")
    for question in ("(accommodation)", "(reply choice)"):
        assert f"{question}</h3><p><strong>Yes, on this evidence." in page
    assert "Arellano and Bover" in page and (study.path / "exports" / "reply-choice.png").exists()


def test_post_scores_that_change_but_keep_their_weekly_means_are_analysed_again(study, tmp_path):
    study.analyze(only=BOTH)
    week = pl.col("time").dt.truncate("1w")
    study.posts().select("post_id", pl.col("score").reverse().over("agent", week)).write_parquet(
        tmp_path / "logs/scores.parquet"
    )
    study.load(scores=tmp_path / "logs/scores.parquet", update="replace")
    assert list(study.analyze(only=BOTH).seconds) == BOTH


def test_accommodation_is_split_by_a_column_of_the_agents(study):
    study.load(agents=pl.DataFrame({"agent": range(150), "role": ["admin", "member"] * 75}))
    study.analyze(only="accommodation", reply_groups="role")
    assert set(study.result("accommodation").tidy("groups")["replier"]) == {"admin", "member"}


@pytest.mark.slow
def test_a_forum_of_flat_threads_is_reported_as_unable_to_tell(tmp_path):
    study = chirplab.Study(tmp_path / "study")
    study.load(**chirplab.simulate_forum(threads=30, agents=20, to_opening=1).write(tmp_path / "logs"))
    study.analyze(only=BOTH)
    study.report()
    assert (study.path / "report.html").read_text(encoding="utf-8").count("These data cannot tell.") == 2


def test_asking_for_them_without_threads_or_post_scores_says_what_is_lacking(forum, tmp_path):
    study = chirplab.Study(tmp_path / "study")
    study.load(**chirplab.simulate(agents=30, weeks=3).write(tmp_path / "logs"), start="2024-01-01")
    with pytest.raises(chirplab.InputError, match="no post has a parent_id"):
        study.analyze(only="accommodation")
    study.load(posts=forum.post_log)
    with pytest.raises(chirplab.InputError, match="a score for each post"):
        study.analyze(only="reply-choice")
