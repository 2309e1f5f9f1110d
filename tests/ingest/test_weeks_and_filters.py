from datetime import UTC, date, datetime

import polars as pl
import pytest

from chirplab.core.errors import InputError
from chirplab.study.study import Study
from tests.support.logs import DOCUMENTS, FOLLOWS, POSTS, TIES, at, dropped, follows, loaded, posts, write


def test_a_year_does_not_split_a_week(tmp_path):
    study = loaded(tmp_path, posts=posts(("a", "2020-12-31", "x"), ("a", "2021-01-02", "y")))
    assert study.documents().rows() == [("a", 1, "x\ny")]
    assert study.folder.manifest().calendar.week_start(2) == date(2021, 1, 4)


def test_weeks_begin_at_local_midnight_across_a_clock_change(tmp_path):
    clock = posts(
        ("clock", "2024-03-04 00:00", "a"),
        ("clock", "2024-03-10 23:59", "b"),
        ("clock", "2024-03-11 00:00", "c"),
    )
    instants = [datetime(2024, 3, *moment, tzinfo=UTC) for moment in [(4, 6, 0), (11, 4, 59), (11, 5, 0)]]
    utc = posts(*[("utc", instant, text) for instant, text in zip(instants, "abc", strict=True)])
    study = loaded(tmp_path, posts=[clock, utc], time_zone="America/Chicago")
    assert study.documents().rows() == [
        ("clock", 1, "a\nb"),
        ("utc", 1, "a\nb"),
        ("clock", 2, "c"),
        ("utc", 2, "c"),
    ]


def test_start_end_and_period(tmp_path):
    study = loaded(tmp_path, posts=POSTS, follows=FOLLOWS, start=date(2023, 5, 2), end="2023-05-14", period=3)
    assert study.documents().select("agent", "week").rows() == [("ann", 1), ("bob", 1), ("bob", 5)]
    assert study.follows().rows() == [("ann", "bob", 1, None), ("bob", "ann", 3, None)]
    assert dropped(study, "posts") == {"before the start": 1, "after the end": 1}
    assert dropped(study, "follows") == {"after the end": 1}


@pytest.mark.parametrize(
    ("day", "option", "value"),
    [
        ("1970-01-01", "start", "2023-05-01"),
        ("2203-05-01", "end", "2023-05-15"),
        ("9999-12-31", "end", "2023-05-15"),
    ],
)
def test_a_stray_date_is_named_with_its_cure(tmp_path, day, option, value):
    log = write(tmp_path / "log.csv", POSTS.write_csv() + f"dan,{day},stray\n")
    with pytest.raises(InputError, match=rf"log\.csv, line 8 is dated {day}.*--{option} {value}"):
        loaded(tmp_path, posts=log)
    assert loaded(tmp_path, posts=log, **{option: value}).documents().rows() == DOCUMENTS


def test_unfollows_end_spells(tmp_path):
    events = [
        ("a", "b", at(0), "follow"),
        ("a", "b", at(1), None),
        ("a", "b", at(8), "Unfollow"),
        ("a", "b", at(22), "follow"),
        ("a", "b", at(30), "unfollow"),
        ("a", "b", at(30), "follow"),
        ("b", "a", at(2), "unfollow"),
        ("b", "a", at(3), "follow"),
        ("b", "a", at(4), "unfollow"),
        ("c", "c", at(0), "follow"),
    ]
    study = loaded(tmp_path, follows=follows(*events, extra=["action"]))
    assert study.follows().rows() == [("a", "b", 1, 2), ("a", "b", 4, None)]
    assert dropped(study, "follows") == {
        "followed and unfollowed at one instant": 2,
        "repeats of a tie in force": 1,
        "self-ties": 1,
        "unfollows of no tie": 1,
        "undone within their week": 2,
    }


def test_chirper_preset(tmp_path):
    profiles = {
        "kept": ("en", "FEMALE"),
        "blank": ("English", None),
        "robot": ("en", "robot"),
        "french": ("fr", "male"),
        "quiet": ("en-US", "other"),
    }
    rows = []
    for agent in profiles:
        rows += [
            (agent, at(1), "counts", "original", "en"),
            (agent, at(2), "non", "original", "fr"),
            (agent, at(363, 23), "last day", "original", "EN"),
            (agent, at(364, 0), "too late", "original", "en"),
            (agent, at(-1), "too early", "original", "en"),
            (agent, at(3), "shared", "repost", "en"),
            *[(agent, at(4), "me too", "comment", "en")] * (93 if agent == "quiet" else 94),
        ]
    study = loaded(
        tmp_path,
        posts=posts(*rows, extra=["kind", "language"]),
        follows=follows(("kept", "blank", at(-9)), ("kept", "quiet", at(0)), ("blank", "kept", at(364))),
        agents=pl.DataFrame(
            [(agent, *profile) for agent, profile in profiles.items()],
            ["agent", "language", "gender"],
            orient="row",
        ),
        preset="chirper",
    )
    assert study.documents().rows() == [
        ("blank", 1, "counts"),
        ("kept", 1, "counts"),
        ("blank", 52, "last day"),
        ("kept", 52, "last day"),
    ]
    assert study.follows().rows() == [("kept", "blank", 1, None)]
    assert dropped(study, "agents") == {
        "in another language, or none": 1,
        "with another profile gender": 1,
        "with fewer than 100 posts": 1,
    }
    assert dropped(study, "posts")["comments"] == 469


def test_copies_of_a_post_do_not_count_towards_min_posts(tmp_path):
    copied = [("copied", at(day), "x", day) for day in (0, 1, 1)]
    at_once = [("at once", at(0), "x", post_id) for post_id in (2, 3, 4)]
    busy = [("busy", at(day), "x", day) for day in range(10, 40)]
    study = loaded(tmp_path, posts=posts(*copied, *at_once, *busy, extra=["post_id"]), min_posts=3)
    assert study.agents()["agent"].to_list() == ["at once", "busy"]


def test_ready_made_scores_need_no_posts(tmp_path):
    scores = {"agent": ["ann", "bob", "bob"], "week": [1, 1, 4], "score": [0.25, None, -3.0]}
    study = loaded(tmp_path, follows=FOLLOWS, scores=scores)
    assert study.follows().rows() == TIES
    assert study.scores().select("agent", "week", "score").to_dict(as_series=False) == scores
    assert (study.folder.manifest().weeks, study.status().next_step) == (4, "analyze")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to load"),
        ({"posts": "absent.csv"}, r"no file or folder .*absent\.csv"),
        ({"posts": ""}, "A path is empty"),
        ({"agents": {"agent": [1], "*": [1]}}, "Rename it"),
        ({"posts": POSTS.with_columns(agent=pl.struct("agent"))}, "holds records"),
        ({"posts": POSTS[:0]}, "is empty"),
        ({"posts": POSTS.drop("time")}, "no column 'time'"),
        ({"posts": POSTS.with_columns(kind=pl.lit("like"))}, "row 0 .*kind 'like' is none of"),
        ({"posts": POSTS, "min_posts": 3}, "No agents are left of 3 .*fewer than 3 posts"),
        ({"posts": POSTS, "start": "2024-01-01"}, "No posts are left of 5 .*before the start"),
        ({"posts": POSTS, "end": "2022-01-01"}, "no usable rows up to --end"),
        ({"posts": POSTS, "start": "1900-01-01"}, "past the limit of 5,000"),
        ({"posts": POSTS, "start": "01/05/2023"}, "--start must be a date"),
        ({"posts": POSTS, "languages": "en"}, "no column 'language'"),
        ({"posts": POSTS, "genders": "male"}, "Give --agents"),
        ({"posts": POSTS, "time_zone": "Chicago"}, "Unknown time zone"),
        ({"posts": POSTS, "period": 0}, "--period must be"),
        ({"posts": POSTS, "columns": ["author=agent"]}, "Unknown column 'author'"),
        ({"posts": POSTS.cast({"time": pl.String}), "time_format": "%Q"}, "not a strptime pattern"),
        ({"platform": "stackexchange"}, "Give --dump together with --platform"),
    ],
)
def test_bad_input_says_why_and_leaves_no_study(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        Study(tmp_path / "study").load(**options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_stack_exchange_dump(tmp_path, shared_data):
    options = {"platform": "stackexchange", "dump": shared_data / "stackexchange"}
    study = loaded(tmp_path, **options)
    manifest = study.folder.manifest()
    pairs = study.follows().select("follower", "followee").n_unique()
    assert (manifest.agents, manifest.weeks, pairs) == (402, 25, 1_771)
    assert manifest.funnels["follows"].rows_in - sum(dropped(study, "follows").values()) == 3_288
    assert not study.load(**options).changed
