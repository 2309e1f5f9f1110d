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

pytestmark = pytest.mark.slow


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


@pytest.mark.parametrize("grown", [daily(range(10)).reverse(), daily([0.5, *range(14)])])
def test_a_file_that_only_grew_is_added(tmp_path, grown):
    study = loaded(tmp_path, posts=write(tmp_path / "posts.csv", daily(range(10))))
    write(tmp_path / "posts.csv", grown)
    assert study.load().funnels["posts"].rows_in == grown.height
    assert texts(study) == grown.sort("time")["text"].to_list()


REWRITTEN = {
    "corrected": daily([0, 1, 2, 4, 5, 6, 7, 8, 9], "fixed"),
    "one row gone": daily(range(1, 10)),
    "rolling, with late rows": daily([0.5, 8, 9, 10, 11]),
    "emptied": daily([20]),
}


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] * (case != "corrected")) for case in REWRITTEN]
)
@pytest.mark.parametrize("update", ["add", "replace"])
def test_a_file_that_lost_rows_is_asked_about_once(tmp_path, case, update):
    log, versions = tmp_path / "posts.csv", [daily(range(10)), REWRITTEN[case], daily([30])]
    study = loaded(tmp_path, posts=write(log, versions[0]))
    before = snapshot(study.path)
    with pytest.raises(
        InputError,
        match=r"posts\.csv has lost or changed \d+ row.* 'a' on 2023-05-01.*--update replace.*--update add",
    ):
        study.load(posts=write(log, versions[1]))
    assert snapshot(study.path) == before
    study.load(update=update)
    study.load(posts=write(log, versions[2]))
    expected = pl.concat(versions).unique() if update == "add" else versions[2]
    assert texts(study) == expected.sort("time", "text")["text"].to_list()


def test_an_answer_about_one_input_does_not_overrule_another(tmp_path):
    logs = {"posts": write(tmp_path / "posts.csv", daily([0])), "follows": write(tmp_path / "f.csv", FOLLOWS)}
    study = loaded(tmp_path, posts=logs["posts"], update="add")
    study.load(**logs)
    write(logs["posts"], daily([1]))
    write(logs["follows"], FOLLOWS[:1])
    study.load(**logs, update="replace")
    assert (texts(study), study.follows().rows()) == (["day 0", "day 1"], TIES[:1])
    study.load(posts=logs["posts"], update="replace")
    assert texts(study) == ["day 1"]


def test_replace_leaves_nothing_of_the_earlier_version_in_any_table(tmp_path):
    folder, people = tmp_path / "posts", tmp_path / "agents.csv"
    write(folder / "stays.parquet", daily([0]))
    gone = write(folder / "part-1.parquet", posts(("withdrew", at(1), "private"), ("a", at(2), "tpyo")))
    study = loaded(
        tmp_path, posts=folder, agents=write(people, "agent,secret\na,private\nwithdrew,private\n")
    )
    score_by_posts(study)
    save_result(study.folder, "x", Result(study.agents()), study.folder.manifest().inputs("agents"))
    gone.unlink()
    write(folder / "part-2.parquet", posts(("a", at(2), "typo")))
    write(people, "agent,age\na,30\n")
    study.load(update="replace")
    assert (texts(study), study.agents().rows()) == (["day 0", "typo"], [("a", 30)])
    stored = "".join(str(pl.read_parquet(file).rows()) for file in study.path.rglob("*.parquet"))
    assert [word for word in ("withdrew", "private", "tpyo") if word in stored] == []


def test_a_score_file_may_gain_weeks_and_fill_gaps_but_not_change_unasked(tmp_path):
    log = write(tmp_path / "scores.csv", "agent,week,score\na,1,1\na,2,\n")
    study = loaded(tmp_path, scores=log)
    study.load(scores=write(log, "agent,week,score\na,1,1.0\na,2,2\na,3,3\n"))
    with pytest.raises(InputError, match="2 rows, such as the score of agent a, week 1"):
        study.load(scores=write(log, "agent,week,score\na,2,2\na,3,5\n"))
    study.load(update="add")
    assert study.scores()["score"].to_list() == [1, 2, 5]


def test_week_1_follows_the_first_event_until_it_is_named(tmp_path):
    study = loaded(tmp_path, posts=daily([7]))
    assert "Week 1 has moved from 2023-05-08" in str(study.load(posts=daily([0, 14])))
    assert study.documents()["week"].to_list() == [1, 2, 3]
    assert "--start" in str(study.load(start="2023-05-08"))
    study.load(posts=daily([-7]))
    assert study.documents()["week"].to_list() == [1, 2]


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
    assert texts(study) == ["day 1", "day 8"]
    study.load(unset="kinds")
    assert len(texts(study)) == 4
    first.unlink()
    study.load(kinds="original")
    assert (texts(study), dropped(study, "posts")) == (["day 0", "day 7"], {"comments": 2})
    before = snapshot(study.path)
    with pytest.raises(InputError, match=r"0\.csv has changed or gone.*--replace"):
        study.load(unset="kinds")
    assert snapshot(study.path) == before
    study.load(posts=second, replace=True)
    assert study.documents().rows() == [("a", 1, "day 7\nday 8")]


@pytest.mark.parametrize("filters", [{"languages": "en"}, {"min_posts": 2}])
def test_filters_reach_the_rows_that_a_rolling_export_has_lost(tmp_path, filters):
    rows = [("a", at(0), "one", "en"), ("b", at(1), "zwei", "de"), ("a", at(8), "three", "en")]
    log, versions = (
        tmp_path / "posts.csv",
        [posts(*part, extra=["language"]) for part in (rows[:2], rows[2:])],
    )
    study = loaded(tmp_path, posts=write(log, versions[0]), update="add")
    study.load(posts=write(log, versions[1]))
    fresh = loaded(tmp_path / "fresh", posts=versions, **filters)
    assert study.load(**filters).funnels == fresh.folder.manifest().funnels
    assert (texts(study), study.agents().rows()) == (["one", "three"], [("a",)])


def test_a_pattern_works_below_a_folder_with_brackets_in_its_name(tmp_path):
    write(tmp_path / "[old]" / "p1.csv", POSTS)
    assert loaded(tmp_path / "[old]", posts=tmp_path / "[old]" / "p*.csv").documents().rows() == DOCUMENTS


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
        start="2023-05-01",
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
    study.load(posts=tmp_path / "logs", update="replace")
    assert texts(study) == ["day 0", "corrected 1", "day 2", "day 3"]
    write(tmp_path / "logs" / "4.csv", daily([4]))
    write(tmp_path / "logs" / "5.csv", "agent,time,text\n\na,never,x\n")
    with pytest.raises(InputError, match=r"5\.csv, line 3"):
        study.load(posts=tmp_path / "logs")


@pytest.mark.parametrize("order", [1, -1])
def test_a_folder_takes_over_the_files_that_are_named_beside_it(tmp_path, order):
    files = [write(tmp_path / "logs" / f"{day}.csv", daily([day])) for day in range(3)]
    study = loaded(tmp_path, posts=[files[0], tmp_path / "logs", *files[1:]][::order])
    assert [one["path"] for one in study.folder.manifest().loaded["inputs"]] == ["../logs"]
    assert texts(study) == ["day 0", "day 1", "day 2"]
