"""Scores stay on their calendar."""

import pytest

from chirplab.core.errors import InputError
from tests.support.logs import FOLLOWS, at, dropped, follows, loaded, write

SCORES = "agent,week,score\nann,1,10\nann,2,20\nann,3,30\n"


def weekly(study):
    return dict(study.scores().select("week", "score").rows())


@pytest.fixture
def study(tmp_path):
    return loaded(tmp_path, follows=FOLLOWS, scores=write(tmp_path / "scores.csv", SCORES))


def test_numbered_scores_move_with_the_start(study):
    study.load(start="2023-04-17")
    assert weekly(study) == {3: 10, 4: 20, 5: 30}
    study.load(start="2023-05-08")
    assert (weekly(study), dropped(study, "scores")) == ({1: 20, 2: 30}, {"before the start": 1})


@pytest.mark.parametrize("change", [{"start": "2023-04-30"}, {"period": 14}, {"time_zone": "Asia/Tokyo"}])
def test_a_calendar_that_their_weeks_do_not_fit_is_refused(tmp_path, change):
    logs = {"follows": write(tmp_path / "f.csv", FOLLOWS), "scores": write(tmp_path / "scores.csv", SCORES)}
    with pytest.raises(InputError, match=r"numbered in weeks of 7 days from 2023-05-01 \(UTC\)"):
        loaded(tmp_path, **logs).load(**change)


def test_a_new_start_beside_the_same_scores_is_not_guessed_at(study, tmp_path):
    again = {"scores": tmp_path / "scores.csv", "start": "2023-04-24"}
    with pytest.raises(InputError, match="--unset scores"):
        study.load(**again)
    study.load(**again, unset="scores")
    assert weekly(study) == {1: 10, 2: 20, 3: 30}


def test_an_inferred_start_must_put_the_scores_over_the_ties(study, tmp_path):
    older = follows(("bob", "cy", at(-70)))
    with pytest.raises(InputError, match=r"weeks 1 to 3, and the ties in weeks 1 to 13.*--start"):
        loaded(tmp_path / "other", follows=[FOLLOWS, older], scores=tmp_path / "scores.csv")
    with pytest.raises(InputError, match="--start 2023-05-01"):
        study.load(follows=older)
    study.load(follows=older, start="2023-05-01")
    assert weekly(study) == {1: 10, 2: 20, 3: 30}


def test_scores_that_came_before_any_log_take_the_first_calendar(tmp_path):
    study = loaded(tmp_path, scores=write(tmp_path / "scores.csv", SCORES))
    study.load(follows=FOLLOWS)
    study.load(start="2023-04-24")
    assert weekly(study) == {2: 10, 3: 20, 4: 30}


def test_dated_scores_fit_any_calendar(tmp_path):
    log = write(
        tmp_path / "scores.csv", "agent,time,score\nann,2023-05-01,10\nann,2023-05-09,20\nann,2023-05-15,40\n"
    )
    study = loaded(tmp_path, follows=FOLLOWS, scores=log)
    assert weekly(study) == {1: 10, 2: 20, 3: 40}
    study.load(period=14)
    assert weekly(study) == {1: 15, 2: 40}
    study.load(start="2023-05-02")
    assert weekly(study) == {1: 30}
