import sqlite3
from contextlib import closing

import pytest

from chirplab.core.errors import InputError
from chirplab.ingest.platforms.oasis import STEP_ZERO
from tests.ingest.platforms.reading import imported

TABLES = {
    "post": "post_id, user_id, original_post_id, content, quote_content, created_at",
    "comment": "comment_id, post_id, user_id, content, created_at",
    "follow": "follow_id, follower_id, followee_id, created_at",
    "trace": "user_id, created_at, action, info",
}


def simulation(folder, **rows):
    with closing(sqlite3.connect(folder / "run #1?.db")) as database, database:
        for table, columns in TABLES.items():
            database.execute(f"CREATE TABLE {table} ({columns})")
            for row in rows.get(table, ()):
                database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
    return folder


def by_step(follows):
    assert follows.select("follower", "followee", "time").is_unique().all()
    events = follows.sort("followee", "time").select("followee", "time", "action").rows()
    return [(followee, (time - STEP_ZERO).days // 7, action) for followee, time, action in events]


def test_real_samples(shared_data):
    posts, follows, _ = imported("oasis", shared_data / "oasis/oasis_mvp_gemini.db")
    assert (posts.height, posts["agent"].n_unique(), posts["time"].n_unique(), follows) == (75, 15, 5, None)
    posts, follows, _ = imported("oasis", shared_data / "oasis/test.db")
    assert (posts.height, follows.height, str(follows["time"][0])) == (245, 25, "2024-05-14 21:10:13.366476")
    with pytest.raises(InputError, match="several simulations"):
        imported("oasis", shared_data / "oasis")


def test_only_an_authors_own_words_are_kept(tmp_path):
    post = [
        (1, 0, None, "theirs", None, 0),
        (2, 1, 1, "", None, 1),
        (3, 2, 1, "theirs", "mine", 1),
        (4, 3, None, "user3 repost from user0. original_post: theirs", None, "2"),
    ]
    posts, _, _ = imported("oasis", simulation(tmp_path, post=post, comment=[(1, 1, 4, "reply", 2)]))
    assert posts["text"].to_list() == ["theirs", "", "mine", "", "reply"]
    assert posts["kind"].to_list() == ["original", "repost", "comment", "repost", "comment"]
    assert posts["parent_id"].to_list() == [None, None, "post-1", None, "post-1"]


def test_rounds_of_three_steps_and_follows_dated_at_set_up(tmp_path):
    post = [(step, 0, None, "words", None, str(step)) for step in (3, 6, 12)]
    follow = [(1, 0, 1, "2025-03-01 10:00:00.123456"), (2, 0, 2, 9)]
    posts, follows, _ = imported("oasis", simulation(tmp_path, post=post, follow=follow))
    assert [(time - STEP_ZERO).days // 7 for time in posts["time"]] == [1, 2, 4]
    assert by_step(follows) == [("1", 0, "follow"), ("2", 3, "follow")]


def test_unfollowed_ties_come_back_from_the_trace(tmp_path):
    trace = [
        (1, 0, "sign_up", "{}"),
        (1, 1, "unfollow", '{"followee_id": 9}'),
        (1, 2, "follow", '{"follow_id": 5}'),
        (1, 4, "unfollow", "{'followee_id': 7}"),
        (1, 4, "follow", '{"follow_id": 6}'),
    ]
    _, follows, _ = imported("oasis", simulation(tmp_path, trace=trace, follow=[(6, 1, 7, 4)]))
    assert by_step(follows) == [
        ("7", 2, "follow"),
        ("7", 4, "unfollow"),
        ("7", 4, "follow"),
        ("9", 0, "follow"),
        ("9", 1, "unfollow"),
    ]


def test_a_start_that_the_trace_cannot_settle_is_announced(tmp_path):
    trace = [(1, step, "follow", f'{{"follow_id": {step}}}') for step in (1, 2)]
    trace += [(1, step, "unfollow", f'{{"followee_id": {step}}}') for step in (3, 4)]
    with pytest.warns(UserWarning, match="when 1 of its ended ties began"):
        _, follows, _ = imported("oasis", simulation(tmp_path, trace=trace))
    assert [step for _, step, _ in by_step(follows)] == [1, 3, 2, 4]


@pytest.mark.parametrize(
    ("size", "time", "message"),
    [(1, "noon", "table post, row 1: created_at 'noon'"), (1, 10**9, "not a step"), (2**24 + 9, 0, "16 MB")],
)
def test_bad_rows_are_refused(tmp_path, size, time, message):
    with pytest.raises(InputError, match=message):
        imported("oasis", simulation(tmp_path, post=[(1, 1, None, "a" * size, None, time)]))


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "a.db").write_text("agent,time\n" * 50)
    with pytest.raises(InputError, match="cannot be read as SQLite"):
        imported("oasis", tmp_path)


def test_a_follow_id_that_is_used_again_stands_only_for_its_last_tie(tmp_path):
    trace = [(1, 0, "sign_up", "{}"), (1, 1, "follow", '{"follow_id": 1}')]
    trace += [(1, 2, "unfollow", '{"followee_id": 7}'), (2, 3, "follow", '{"follow_id": 1}')]
    _, follows, _ = imported("oasis", simulation(tmp_path, trace=trace, follow=[(1, 2, 8, 3)]))
    assert by_step(follows) == [("7", 1, "follow"), ("7", 2, "unfollow"), ("8", 3, "follow")]
