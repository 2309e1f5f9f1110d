"""What a second load means."""

import json

import polars as pl
import pytest

from chirplab.core.errors import InputError
from chirplab.core.results import Result
from chirplab.store.results import save_result
from chirplab.store.scores import unscored_documents
from tests.support.logs import (
    DOCUMENTS,
    FOLLOWS,
    POSTS,
    TIES,
    at,
    dropped,
    loaded,
    posts,
    score_by_posts,
    snapshot,
    write,
)  # fmt: skip


def daily(days, text="day"):
    return posts(*[("a", at(day), f"{text} {day}") for day in days])


def texts(study):
    return "\n".join(study.documents()["text"]).split("\n")


def test_the_same_command_again_redoes_nothing(tmp_path):
    options = {"posts": write(tmp_path / "posts.csv", POSTS), "follows": FOLLOWS, "end": "2023-06-01"}
    study = loaded(tmp_path, **options)
    before = snapshot(study.path)
    assert not study.load(**options).changed
    assert not study.load().changed
    assert snapshot(study.path) == before


def test_overlapping_logs_add_up_without_the_earlier_files(tmp_path):
    first = write(tmp_path / "first.csv", POSTS[:4])
    study = loaded(tmp_path, posts=first, follows=FOLLOWS[:2])
    first.unlink()
    study.load(posts=write(tmp_path / "second.parquet", POSTS[2:]), follows=FOLLOWS[1:])
    assert (study.documents().rows(), study.follows().rows()) == (DOCUMENTS, TIES)
    assert dropped(study, "posts") == {"loaded twice, or edited since": 2}


def test_identical_posts_in_one_log_both_count(tmp_path):
    twice = [("a", at(0), "gm")] * 2
    study = loaded(tmp_path, posts=posts(*twice))
    study.load(posts=posts(*twice, ("a", at(0), "other")))
    assert texts(study) == ["gm", "gm", "other"]


def test_post_ids_tell_copies_from_twins_and_mark_edits(tmp_path):
    first = posts(("a", at(0), "gm", 1), ("a", at(0), "gm", 1), ("a", at(1), "tpyo", 2), extra=["post_id"])
    second = posts(
        ("a", at(0), "gm", 3), ("a", at(1), "typo", 2), ("a", at(2), "ids restart", 1), extra=["post_id"]
    )
    study = loaded(tmp_path, posts=first)
    study.load(posts=second)
    assert texts(study) == ["gm", "gm", "typo", "ids restart"]


def test_a_dump_repeats_a_post_at_another_time(tmp_path):
    record = {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": "k",
        "record": {"text": "once"},
    }
    events = [
        {"did": "did:a", "time_us": 1_700_000_000_000_000 + lag, "kind": "commit", "commit": record}
        for lag in (0, 5)
    ]
    dump = write(tmp_path / "capture.jsonl", "\n".join(map(json.dumps, events)))
    assert texts(loaded(tmp_path, platform="bluesky", dump=dump)) == ["once"]


REWRITTEN = {
    "grown": (daily(range(14)), daily(range(14))),
    "corrected": (daily([0, 1, 2, 4, 5, 6, 7, 8, 9], "fixed"),) * 2,
    "trimmed": (daily(range(1, 9)),) * 2,
    "cut down": (daily([0, 4, 9]),) * 2,
    "first days only": (daily(range(3)),) * 2,
    "other data": (daily([day + 0.5 for day in range(10)], "new"),) * 2,
    "next week only": (daily(range(10, 17)), daily(range(17))),
    "rolling window": (daily([6, 8, 9, 10, 11]), daily([*range(7), 8, 9, 10, 11])),
    "rolling window with nothing new": (daily(range(3, 10)), daily(range(10))),
    "late rows": (daily([0.5, 10, 11]), daily([0, 0.5, *range(1, 12)])),
    "same last day": (
        daily([9], "later").vstack(daily([10])),
        daily(range(10)).vstack(daily([9], "later")).vstack(daily([10])),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", REWRITTEN)
def test_a_rewritten_file(tmp_path, case):
    rewritten, expected = REWRITTEN[case]
    study = loaded(tmp_path, posts=write(tmp_path / "posts.csv", daily(range(10))))
    summary = study.load(posts=write(tmp_path / "posts.csv", rewritten))
    assert ("replaces its earlier version" if expected.equals(rewritten) else "adds to") in summary.notes[0]
    assert texts(study) == expected["text"].to_list()


def test_an_export_that_begins_partway_through_a_day_loses_none_of_it(tmp_path):
    log = posts(*[("a", at(day), f"{day}{part}") for day in range(4) for part in "ab"])
    study = loaded(tmp_path, posts=write(tmp_path / "posts.csv", log[:6]))
    study.load(posts=write(tmp_path / "posts.csv", log[3:]))
    assert texts(study) == log["text"].to_list()


@pytest.mark.slow
@pytest.mark.parametrize(("weeks", "expected"), [([1, 2], [2, 2]), ([3], [1, 1, 2]), ([4], [1, 1, 1, 2])])
def test_a_rewritten_score_file(tmp_path, weeks, expected):
    def scores(weeks, score):
        return write(tmp_path / "scores.csv", pl.DataFrame({"agent": "a", "week": weeks, "score": score}))

    study = loaded(tmp_path, scores=scores([1, 2, 3], 1))
    study.load(scores=scores(weeks, 2.0))
    assert study.scores()["score"].to_list() == expected


def test_week_numbers_stay_put(tmp_path):
    study = loaded(tmp_path, posts=daily([7]))
    summary = study.load(posts=daily([0, 14]))
    assert study.documents()["week"].to_list() == [1, 2]
    assert "--start" in str(summary)
    study.load(start="2023-05-01")
    assert study.documents()["week"].to_list() == [1, 2, 3]


def test_only_new_and_changed_documents_lose_their_scores(tmp_path):
    study = loaded(tmp_path, posts=POSTS, follows=FOLLOWS)
    scores = score_by_posts(study)
    manifest, result = study.folder.manifest(), Result(pl.DataFrame({"value": [1]}))
    save_result(study.folder, "homophily", result, manifest.inputs("follows", scores))
    save_result(study.folder, "structure", result, manifest.inputs("follows"))
    summary = study.load(posts=posts(("bob", at(3), "more"), ("dan", at(22), "new")), follows=FOLLOWS[1:])
    assert study.scores().select("agent", "week", "rationale").rows() == [
        ("ann", 1, "counted"),
        ("bob", 2, "counted"),
        ("cy", 3, "counted"),
    ]
    waiting = unscored_documents(study.folder, "length", "counter", {"version": 1})
    assert waiting.select("agent", "week").rows() == [("bob", 1), ("dan", 4)]
    assert "Results out of date: homophily (" in str(summary)
    assert study.status().next_step == "score"
    score_by_posts(study)
    assert study.status().next_step == "analyze"
    study.load(start="2023-04-24")
    assert study.scores()["week"].to_list() == [2, 2, 3, 4, 5]


@pytest.mark.slow
def test_changed_filters_read_earlier_logs_again_or_refuse(tmp_path):
    kinds = pl.Series("kind", ["original", "comment"])
    first, second = (
        write(tmp_path / f"{day}.csv", daily([day, day + 1]).with_columns(kinds)) for day in (0, 7)
    )
    study = loaded(tmp_path, posts=first, kinds="original")
    study.load(posts=second)
    assert texts(study) == ["day 0", "day 7"]
    study.load(kinds="comment")
    assert texts(study) == ["day 1", "day 8"]
    study.load(posts=[first, second])
    assert len(texts(study)) == 4
    first.unlink()
    before = snapshot(study.path)
    with pytest.raises(InputError, match=r"0\.csv has changed or gone.*--replace"):
        study.load(kinds="original")
    assert snapshot(study.path) == before
    study.load(posts=second, replace=True)
    assert study.documents().rows() == [("a", 1, "day 7\nday 8")]


def test_min_posts_counts_every_kind_once_across_loads(tmp_path):
    def log(*rows):
        return posts(*[(agent, at(day), f"{kind} {day}", kind) for agent, day, kind in rows], extra=["kind"])

    busy = [("busy", day, "original") for day in range(3)]
    study = loaded(tmp_path, posts=log(*busy, (" slow", 0, "original"), ("slow", 1, "repost")), min_posts=3)
    study.load(posts=log(("slow", 1, "repost"), ("busy", 8, "original")))
    assert study.agents()["agent"].to_list() == ["busy"]
    study.load(posts=log(("slow", 9, "repost")))
    assert ("slow", 1, "original 0") in study.documents().rows()


def test_later_scores_and_attributes_win(tmp_path):
    first = {"agent": ["ann", "bob"], "week": [1, 1], "score": [1, 2]}
    study = loaded(
        tmp_path,
        follows=FOLLOWS,
        scores=first,
        agents={"agent": ["ann", "bob"], "age": [1, 2], "party": ["l", "r"]},
    )
    study.load(
        scores={"agent": ["bob", "bob"], "week": [1, 2], "score": [3, 4]},
        agents={"agent": ["bob"], "age": [5]},
    )
    assert study.scores()["score"].to_list() == [1, 3, 4]
    assert study.agents().rows() == [("ann", 1, "l"), ("bob", 5, "r"), ("cy", None, None)]
    study.load(scores=first, scores_trait="lean")
    assert study.scores(trait="lean")["score"].to_list() == [1, 2]
    with pytest.raises(InputError, match=r"several sets.*--trait 'lean'.*--trait 'score'"):
        study.scores()
    study.load(scores=first)
    assert study.scores(trait="score")["score"].to_list() == [1, 2, 4]


def test_one_file_of_a_folder_changes(tmp_path):
    for day in range(3):
        write(tmp_path / "logs" / f"{day}.csv", daily([day]))
    study = loaded(tmp_path, posts=tmp_path / "logs")
    write(tmp_path / "logs" / "1.csv", daily([1], "corrected"))
    write(tmp_path / "logs" / "3.csv", daily([2, 3]))
    study.load(posts=tmp_path / "logs")
    assert texts(study) == ["day 0", "corrected 1", "day 2", "day 3"]
    write(tmp_path / "logs" / "4.csv", daily([4]))
    write(tmp_path / "logs" / "5.csv", "agent,time,text\n\na,never,x\n")
    with pytest.raises(InputError, match=r"5\.csv, line 3"):
        study.load(posts=tmp_path / "logs")
