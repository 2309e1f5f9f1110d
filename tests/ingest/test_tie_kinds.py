"""Follows, interactions, snapshots and spells in a study."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

import chirplab
from chirplab.core.errors import InputError
from tests.support.logs import at, dropped, follows, loaded, write

REPLIES = [("a", "b", at(0)), ("a", "b", at(1)), ("a", "b", at(15)), ("b", "a", at(8)), ("c", "c", at(0))]


def in_force(study, week):
    ties = study.follows().filter(pl.col("week") <= week, pl.col("end_week").fill_null(week + 1) > week)
    weights = Counter()
    for tie in ties.iter_rows(named=True):
        weights[tie["follower"] + tie["followee"]] += tie.get("weight", 1)
    return dict(weights)


def test_waves_are_not_pooled(tmp_path, cases):
    logs = {"follows": cases / "ties" / "waves.csv", "scores": cases / "ties" / "wave-scores.csv"}
    with pytest.raises(InputError, match="--ties snapshots"):
        loaded(tmp_path, **logs)
    study = loaded(tmp_path, **logs, ties="snapshots")
    study.analyze(only="homophily", nulls=0)
    observed = study.result("homophily").tidy().filter(week=2, direction="directed")["observed"]
    assert observed[0] == pytest.approx(0.8)
    assert len(in_force(study, 2)) == 4


def test_numbered_waves_need_no_calendar_and_hold_until_the_next(tmp_path):
    waves = {"follower": ["a", "a", "a"], "followee": ["b", "c", "c"], "week": [1, 1, 3]}
    study = loaded(tmp_path, follows=waves, ties="snapshots")
    assert [in_force(study, week) for week in (1, 2, 3)] == [{"ab": 1, "ac": 1}] * 2 + [{"ac": 1}]
    with pytest.raises(InputError, match=r"numbered weeks, and other inputs have dates.*--start"):
        study.load(posts={"agent": ["a"], "time": [at(9)], "text": ["x"]})


def test_of_two_crawls_in_a_week_the_later_counts(tmp_path):
    crawls = follows(("a", "b", at(0)), ("a", "c", at(0)), ("a", "b", at(3)), ("b", "c", at(3, 20)))
    study = loaded(tmp_path, follows=crawls, ties="snapshots")
    assert in_force(study, 1) == {"ab": 1, "bc": 1}
    assert dropped(study, "follows") == {"of an earlier wave in the same week": 2}


def test_spells_end_and_begin_again(tmp_path, cases):
    columns = "follower=tail,followee=head,time=onset"
    with pytest.raises(InputError, match="terminus"):
        loaded(tmp_path, follows=cases / "ties" / "spells.csv", columns=columns)
    study = loaded(tmp_path, follows=cases / "ties" / "spells.csv", columns=f"{columns},end_time=terminus")
    assert [len(in_force(study, week)) for week in (1, 2, 3)] == [3, 2, 3]
    assert (study.follows().height, study.folder.manifest().weeks) == (5, 3)


def test_a_spell_that_a_later_export_ends_counts_once(tmp_path):
    header = "follower,followee,time,end_time\n"
    write(tmp_path / "logs" / "2.csv", header + "a,b,2023-05-01,\n")
    write(tmp_path / "logs" / "1.csv", header + "a,b,2023-05-01,2023-05-16\n")
    assert loaded(tmp_path, follows=tmp_path / "logs").follows().rows() == [("a", "b", 1, 3)]


@pytest.mark.parametrize(
    ("memory", "expected"),
    [
        (1, [{"ab": 2}, {"ba": 1}, {"ab": 1}]),
        (None, [{"ab": 2}, {"ab": 2, "ba": 1}, {"ab": 1, "ba": 1}]),
        ("forever", [{"ab": 2}, {"ab": 2, "ba": 1}, {"ab": 3, "ba": 1}]),
    ],
)
def test_interactions_fade_and_add_up(tmp_path, memory, expected):
    study = loaded(
        tmp_path, follows=[follows(*REPLIES), follows(*REPLIES[1:3])], ties="interactions", tie_memory=memory
    )
    assert [in_force(study, week) for week in (1, 2, 3)] == expected
    assert dropped(study, "follows") == {"loaded twice": 2, "self-ties": 1}
    assert study.folder.manifest().weeks == 3
    assert ("each lasts 2 weeks, judged from the gaps" in str(study.status())) == (memory is None)


def test_mostly_repeated_pairs_are_not_taken_for_follows_unless_the_user_says_so(tmp_path):
    log = follows(*[("a", "b", at(0, hour)) for hour in range(9)])
    with pytest.raises(InputError, match="--ties interactions"):
        loaded(tmp_path, follows=log)
    assert loaded(tmp_path, follows=log, ties="follows").follows().height == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ties": "interactions"}, "1 rows are unfollows"),
        ({"ties": "spells"}, "1 rows are unfollows"),
        ({"ties": "follows", "tie_memory": 3}, "--tie-memory is for interactions"),
        ({"tie_memory": 0}, "--tie-memory must be"),
        ({"ties": "friends"}, "Unknown kind of ties"),
    ],
)
def test_settings_that_contradict_the_log_are_refused(tmp_path, options, message):
    log = follows(("a", "b", at(0), "follow"), ("a", "b", at(9), "unfollow"), extra=["action"])
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, follows=log, **options)


def test_weights_reach_the_results_and_0_is_no_tie(tmp_path):
    rows = [("a", "b", 5), ("b", "a", 1), ("c", "d", 4), ("a", "d", 1), ("d", "b", 0)]
    scores = {"a": 1, "b": 2, "c": 4, "d": 5}
    study = loaded(
        tmp_path,
        follows=follows(*[(*pair, at(0), weight) for *pair, weight in rows], extra=["weight"]),
        scores={"agent": list(scores), "week": [1] * 4, "score": list(scores.values())},
    )
    study.analyze(only="homophily", nulls=0)
    ends = np.array([(scores[one], scores[other]) for one, other, weight in rows for _ in range(weight)])
    observed = study.result("homophily").tidy().filter(direction="directed")["observed"][0]
    assert observed == pytest.approx(np.corrcoef(ends.T)[0, 1])
    assert dropped(study, "follows") == {"with weight 0": 1}


def test_an_unfollow_finds_its_follow_by_id_in_an_earlier_load(tmp_path):
    def log(*rows):
        return follows(*rows, extra=["action", "tie_id"]).cast({"followee": pl.String})

    study = loaded(tmp_path, follows=log(("a", "b", at(0), "follow", "x"), ("a", "b", at(1), "follow", "y")))
    study.load(
        follows=log(*[("a", None, at(day), "unfollow", tie) for day, tie in ((8, "x"), (15, "y"), (16, "z"))])
    )
    assert study.follows().rows() == [("a", "b", 1, 3)]
    assert dropped(study, "follows")["unfollow of a follow from before the logs"] == 1


@pytest.mark.slow
def test_undirected_ties_give_the_same_results_listed_once_or_both_ways(tmp_path):
    platform = chirplab.simulate(agents=150, weeks=8, ties=900, selection=-0.4, influence=0.3)
    once = platform.follow_log.select("follower", "followee", "time")
    both = pl.concat([once, once.select(follower="followee", followee="follower", time="time")])
    studies = [
        loaded(
            tmp_path / str(log.height), follows=log, scores=platform.scores, undirected=True, ties="follows"
        )
        for log in (once, both)
    ]
    for study in studies:
        study.run(nulls=5)
    for name in ("selection", "influence", "homophily", "structure"):
        first, second = (study.result(name) for study in studies)
        assert first.settings["directed"] is False
        assert first.tidy().equals(second.tidy())
