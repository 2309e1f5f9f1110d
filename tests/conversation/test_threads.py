from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from polars.testing import assert_frame_equal

import chirplab
from chirplab.conversation.threads import Threads
from tests.conversation.forums import plain_forum, table, tangles

ESTIMATORS = [chirplab.estimate_accommodation, chirplab.estimate_reply_choice]


def test_each_fault_is_counted_and_the_rest_is_kept():
    posts = table(
        (1, 1, 1, None, 0),
        (2, 2, 2, 1, 0),
        (2, 2, 2, 1, 0),  # a copy
        (3, 1, 3, 1, 0),  # to oneself
        (4, 3, 0, 1, 0),  # before its parent
        (5, 1, 5, 99, 0),  # two replies to one missing post
        (6, 2, 6, 99, 0),
        (7, 1, 7, 8, 0),  # a circle, with a sound reply below it
        (8, 2, 8, 7, 0),
        (9, 3, 9, 8, None),
        (10, 1, 10, 10, 0),  # its own parent
        (11, 1, 11, 1, 0),  # one id for two posts
        (11, 2, 11, 1, 0),
        (12, None, 12, 1, 0),
        (13, 1, 13, 9, 0),  # to an unscored post
        (14, 1, None, 1, 0),
    )
    threads = Threads.from_table(posts)
    replies, dropped = threads.replies()
    assert dropped == {
        "posts with no id or no time": 1,
        "repeated copies of a post": 1,
        "posts that share an id but differ": 2,
        "replies whose parent is missing": 2,
        "replies in a circle of links": 3,
        "replies dated before their parents": 1,
        "replies by or to an unknown author": 1,
        "replies to oneself": 1,
        "replies to a post with no score": 1,
    }
    assert np.bincount(threads.thread).tolist() == [5, 2, 4, 1]
    assert threads.agents.gather(threads.agent[replies]).to_list() == [2, 3]


@given(tangles())
def test_any_tangle_gives_parents_that_come_first_in_the_same_thread(posts):
    threads = Threads.from_table(posts)
    replies = np.flatnonzero(threads.parent >= 0)
    assert (threads.parent[replies] < replies).all()
    assert (threads.thread[threads.parent[replies]] == threads.thread[replies]).all()
    assert (threads.depth[replies] == threads.depth[threads.parent[replies]] + 1).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimate", ESTIMATORS)
@given(posts=tangles())
def test_any_tangle_is_accounted_for_and_gets_no_finding(estimate, posts):
    result = estimate(posts)
    headline = result.tidy().row(0, named=True)
    assert headline["verdict"] == "cannot tell" and "would help" in headline["note"]
    first_posts = posts.unique().filter(pl.col("post_id").is_unique())["parent_id"].null_count()
    assert headline["n_obs"] + sum(result.dropped.values()) + first_posts == posts.height


@pytest.mark.parametrize("estimate", ESTIMATORS)
def test_order_types_and_units_change_nothing(estimate):
    posts = plain_forum(200, 40, lambda *_: 0.3)
    expected = estimate(posts).tidy()
    assert expected["estimate"].null_count() == 0
    dated = posts.with_columns(time=datetime(2024, 1, 1) + pl.col("time") * timedelta(minutes=1))
    for same in [
        posts.sample(fraction=1, shuffle=True, seed=0),
        dated.to_pandas(),  # its parent_id is floats, with NaN
        posts.with_columns(pl.col("post_id", "agent", "parent_id").cast(pl.String).fill_null("")),
        posts.with_columns(pl.col("post_id").cast(pl.String), score=1e6 + 50 * pl.col("score")).to_arrow(),
    ]:
        assert_frame_equal(estimate(same).tidy(), expected, rel_tol=1e-3, abs_tol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimate", ESTIMATORS)
@pytest.mark.parametrize(
    "change",
    [
        {"score": 0.1},
        {"score": None},
        {"parent_id": None},
        {"agent": pl.col("post_id")},
        {"score": pl.col("post_id") // 8 * 0.1},
        {"score": pl.col("agent") * 0.1, "agent": pl.col("agent") % 1},
        {"parent_id": pl.when(pl.col("post_id") % 8 > 0).then(pl.col("post_id") // 8 * 8)},  # flat threads
    ],
)
def test_forums_that_hold_no_answer_say_so(estimate, change):
    result = estimate(plain_forum(200, 40).with_columns(**change))
    assert result.tidy().select("estimate", "verdict").row(0) == (None, "cannot tell")
    assert result.plot().figure


def test_a_chain_far_deeper_than_the_stack_is_one_thread():
    number = pl.int_range(100_000, eager=True)
    posts = {
        "post_id": number,
        "agent": number % 3,
        "time": 0 * number,
        "parent_id": number + 1,
        "score": number,
    }
    threads = Threads.from_table(posts)
    assert threads.thread.max() == 0 and len(threads.replies()[0]) == 99_999


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": pl.lit("noon")}, "'time' holds text"),
        ({"parent_id": pl.col("parent_id") + 0.5}, "row 1.*not an exact id"),
        ({"score": float("inf")}, "is infinite"),
    ],
)
def test_unusable_columns_are_refused(change, message):
    with pytest.raises(chirplab.InputError, match=message):
        Threads.from_table(table((1, 1, 1, None, 0), (2, 2, 2, 1, 0)).with_columns(**change))
