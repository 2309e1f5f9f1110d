import polars as pl
import pytest

import chirplab
from tests.conversation.forums import plain_forum


def by_term(posts, **options):
    return {
        row["term"]: row
        for row in chirplab.estimate_reply_choice(posts, **options).tidy().iter_rows(named=True)
    }


@pytest.mark.slow
def test_accommodation_is_not_taken_for_choice():
    row = by_term(plain_forum(slope=lambda *_: 0.4))["absdiff"]
    assert row["verdict"] == "none found" and row["method"] == "adjusted"


def test_planted_choice_and_recency_are_found_at_full_size():
    rows = by_term(chirplab.simulate_forum(threads=4000, agents=4000, reply_choice=-0.5, recency=1).posts)
    assert rows["absdiff"]["verdict"] == "negative"
    assert rows["absdiff"]["estimate"] == pytest.approx(-0.5, abs=0.07)
    assert rows["recency"]["estimate"] == pytest.approx(1, abs=0.15)
    assert [row["verdict"] for row in rows.values()][1:] == [None] * 5


def test_a_known_reliability_undoes_scorer_noise():
    posts = chirplab.simulate_forum(threads=6000, reply_choice=-0.6, noise=14).posts
    assert by_term(posts)["absdiff"]["ci_low"] > -0.55
    corrected = by_term(posts, reliability=1 - 14**2 / posts["score"].var())["absdiff"]
    assert corrected["estimate"] == pytest.approx(-0.6, abs=3 * corrected["std_error"])
    assert corrected["std_error"] < 0.05
    assert "reliability" in by_term(posts, reliability=0.1)["absdiff"]["note"]
    with pytest.raises(chirplab.InputError, match="at most 1"):
        by_term(posts, reliability=60)


def test_a_reply_needs_no_score_of_its_own():
    posts = plain_forum(300, 40)
    is_last = pl.col("post_id") % 8 == 7
    unscored = posts.with_columns(score=pl.when(~is_last).then("score"))
    assert by_term(unscored)["absdiff"]["n_obs"] == by_term(posts)["absdiff"]["n_obs"]


def test_the_plot_shows_rate_ratios():
    result = chirplab.estimate_reply_choice(plain_forum(300, 40))
    drawn = [line.get_xdata()[0] for line in result.plot().lines[:6]]
    assert drawn == pytest.approx(result.tidy()["estimate"].exp().to_list())
