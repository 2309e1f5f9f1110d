import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab
from chirplab.cli.main import main


def with_parents(posts):
    return posts.join(posts, left_on="parent_id", right_on="post_id", suffix="_parent")


def test_accommodation_is_the_slope_on_the_parent_when_nothing_else_is_shared():
    pairs = with_parents(chirplab.simulate_forum(accommodation=0.4, subject_sd=0, between_sd=0).posts)
    slope = pairs.select(pl.cov("score", "score_parent") / pl.var("score_parent")).item()
    assert slope == pytest.approx(0.4, abs=0.03)
    assert (pairs["time"] > pairs["time_parent"]).all()


def test_a_subject_gives_the_correlation_that_its_variance_implies():
    pairs = with_parents(chirplab.simulate_forum(subject_sd=10, between_sd=0).posts)
    assert pairs.select(pl.corr("score", "score_parent")).item() == pytest.approx(0.5, abs=0.04)


def test_given_threads_keep_their_shape_and_get_new_scores():
    real = chirplab.simulate_forum(threads=40).posts
    planted = chirplab.simulate_forum_on(real, seed=1).posts

    def shape(posts):
        return [
            posts[column].drop_nulls().value_counts()["count"].sort().to_list()
            for column in ("agent", "parent_id")
        ]

    assert shape(planted) == shape(real) and abs(planted["score"].sort() - real["score"].sort()).max() > 0
    assert_frame_equal(planted, chirplab.simulate_forum_on(real, seed=1).posts)
    with pytest.raises(chirplab.InputError, match="given parents"):
        chirplab.simulate_forum_on(real, reply_choice=-1)


def test_the_command_writes_a_forum_over_an_earlier_platform(tmp_path, capsys):
    chirplab.simulate(agents=20).write(tmp_path)
    with pytest.raises(SystemExit, match="0"):
        main(["simulate", str(tmp_path), "--threads", "20", "--reply-choice", "-0.5", "--text"])
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "posts.parquet",
        "scores.parquet",
        "truth.json",
    ]
    assert pl.read_parquet(tmp_path / "posts.parquet").columns == [
        "post_id",
        "agent",
        "time",
        "parent_id",
        "text",
    ]
    assert json.loads((tmp_path / "truth.json").read_text())["planted"][1]["truth"] == pytest.approx(
        -0.5, abs=0.03
    )
    assert "20 threads" in capsys.readouterr().out


@pytest.mark.parametrize("options", [{"sorting": 1}, {"threads": 0}, {"threads": 10**8}])
def test_impossible_forums_are_refused(options):
    with pytest.raises(chirplab.InputError, match=next(iter(options))):
        chirplab.simulate_forum(**options)
