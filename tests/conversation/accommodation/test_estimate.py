import numpy as np
import polars as pl
import pytest

import chirplab
from tests.conversation.forums import plain_forum


def by_method(result):
    return {row["method"]: row for row in result.tidy().iter_rows(named=True)}


def adjusted_groups(result):
    rows = result.tidy("groups").filter(method="adjusted").iter_rows(named=True)
    return {(row["replier"], row["parent"]): row for row in rows}


def test_a_subject_misleads_only_the_naive_slope():
    result = chirplab.estimate_accommodation(plain_forum())
    rows = by_method(result)
    assert result.tidy().filter(method="adjusted", term="parent").height == 1
    assert rows["adjusted"]["verdict"] == "none found"
    assert rows["naive"]["ci_low"] > 0.25 and rows["naive"]["verdict"] is None


@pytest.mark.parametrize(("slope", "verdict"), [(0.2, "positive"), (-0.2, "negative")])
def test_a_planted_slope_is_found(slope, verdict):
    row = by_method(chirplab.estimate_accommodation(plain_forum(slope=lambda *_: slope)))["adjusted"]
    assert row["verdict"] == verdict and row["estimate"] == pytest.approx(slope, abs=0.04)
    assert row["ci_low"] < slope < row["ci_high"] and row["p_value"] < 0.001


@pytest.mark.slow
def test_a_drifting_subject_is_seen_and_left_out():
    result = chirplab.estimate_accommodation(chirplab.simulate_forum(branch_drift=7).posts)
    rows, guards = by_method(result), result.tidy("guards").row(0, named=True)
    assert rows["within-thread"]["ci_low"] > 0.1
    assert guards["basis"] == "instrumented" and guards["drift_slope"] > 0.1
    assert rows["adjusted"]["verdict"] == "none found" and "drifts" in rows["adjusted"]["note"]


def test_scorer_noise_shrinks_the_within_thread_slope_but_not_the_adjusted_one():
    forum = chirplab.simulate_forum(threads=4000, accommodation=0.3, noise=12)
    rows = by_method(chirplab.estimate_accommodation(forum.posts))
    assert rows["within-thread"]["ci_high"] < 0.22
    assert rows["adjusted"]["estimate"] == pytest.approx(0.3, abs=0.06)


def test_authors_who_take_turns_in_their_own_moods_do_not_seem_to_move_apart():
    forum = chirplab.simulate_forum(threads=3000, answering_back=0.6, mood_sd=8)
    assert abs(by_method(chirplab.estimate_accommodation(forum.posts))["within-thread"]["estimate"]) < 0.03


def test_newcomers_who_alone_accommodate_are_told_from_regulars():
    posts = plain_forum(2000, 600, lambda _, earlier_posts: 0.4 * (earlier_posts < 12))
    groups = adjusted_groups(chirplab.estimate_accommodation(posts, newcomer_posts=12))
    assert len(groups) == 4
    for (replier, _), row in groups.items():
        assert row["ci_low"] < 0.4 * (replier == "newcomer") < row["ci_high"]
    assert groups["newcomer", "newcomer"]["verdict"] == "positive"
    assert groups["newcomer", "newcomer"]["p_differs"] < 0.01


def test_groups_may_come_from_an_attribute_with_gaps():
    posts = plain_forum(slope=lambda replier, _: 0.4 * (replier % 2))
    roles = {"agent": [str(agent) for agent in range(280)], "role": ["admin", "member"] * 140}
    result = chirplab.estimate_accommodation(posts, attributes=roles, by="role")
    groups = adjusted_groups(result)
    assert groups["member", "admin"]["estimate"] == pytest.approx(0.4, abs=0.08)
    assert groups["admin", "member"]["estimate"] == pytest.approx(0, abs=0.08)
    in_groups = sum(row["n_obs"] for row in groups.values())
    assert in_groups / by_method(result)["adjusted"]["n_obs"] == pytest.approx((280 / 300) ** 2, abs=0.02)
    assert "member → admin" in [label.get_text() for label in result.plot().get_yticklabels()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attributes": {"agent": [1], "role": ["a"]}}, "with by"),
        ({"by": "role"}, "Pass attributes"),
        ({"attributes": {"agent": [-1], "role": ["a"]}, "by": "role"}, "No author"),
        ({"attributes": {"agent": list(range(9)), "role": list(range(9))}, "by": "role"}, "at most 8"),
        ({"newcomer_posts": 0}, "at least 1"),
    ],
)
def test_unusable_groups_are_refused(options, message):
    with pytest.raises(chirplab.InputError, match=message):
        chirplab.estimate_accommodation(plain_forum(20, 9), **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"reply_choice": -1},
        {"agents": 4000, "answering_back": 0.5},
        {"to_opening": 0.7, "opening_offset": 10},
        {"threads": 3, "thread_size": 4000},
    ],
)
def test_the_slopes_are_unbiased_and_their_errors_are_true(options):
    forums = (chirplab.simulate_forum(accommodation=0.2, seed=seed, **options) for seed in range(40))
    rows = pl.concat(chirplab.estimate_accommodation(forum.posts).tidy() for forum in forums)
    for method in ("within-thread", "instrumented"):
        z = rows.filter(method=method).select((pl.col("estimate") - 0.2) / pl.col("std_error")).drop_nulls()
        assert abs(np.mean(z.to_numpy())) < 0.5 and 0.65 < np.std(z.to_numpy()) < 1.3
