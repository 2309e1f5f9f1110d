import numpy as np
import polars as pl
import pytest

from chirplab import measure_homophily, simulate
from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.homophily.topics import measure_topics


def with_directions(scores, values):
    return scores.with_columns(directions=pl.Series(values).cast(pl.List(pl.Float64)))


@pytest.fixture(scope="module")
def selective():
    platform = simulate(agents=200, weeks=5, selection=-0.8, posting=0.6, late_joiners=0.3, unfollow=0.1)
    noise = np.random.default_rng(0).normal(size=(platform.scores.height, 24))
    return platform.follows, with_directions(platform.scores, noise)


def test_each_direction_is_measured_as_homophily_would_measure_it(selective):
    follows, scores = selective
    scores = scores.with_columns(score=pl.when(pl.col("agent") % 9 > 0).then("score"))
    result = measure_topics(follows, scores)
    weekly = []
    for column in [
        pl.col("score"),
        *(pl.col("directions").list.get(k) + 0 * pl.col("score") for k in range(24)),
    ]:
        rows = measure_homophily(
            follows, scores.with_columns(score=column), 0, null_models=["configuration"]
        ).tidy()
        weekly.append(rows.filter(direction="directed"))
    r = np.array([rows["observed"] for rows in weekly])
    r = np.column_stack([r, np.average(r, axis=1, weights=weekly[0]["edges"])])
    table = result.tidy()
    assert table["observed"].to_numpy() == pytest.approx(r[0])
    assert table["random_mean"].to_numpy() == pytest.approx(r[1:].mean(0))
    assert table["rank"].to_list() == (r >= r[0]).sum(0).tolist()
    assert result.tidy("directions")["assortativity"].to_numpy() == pytest.approx(r[:, -1])
    assert table.equals(measure_topics(follows.reverse(), scores.reverse(), executor=Executor(1)).tidy())


def test_selection_on_the_trait_stands_out(selective):
    result = measure_topics(*selective)
    assert result.tidy().select("first_week", "last_week", "rank", "p_value").row(-1) == (1, 5, 1, 1 / 25)
    assert "more alike in this trait" in result.conclusion
    assert len(result.plot().lines[1].get_xdata()) == 24


def test_the_conclusion_has_a_true_minus():
    platform = simulate(agents=200, weeks=2, selection=0.8)
    follows, scores = platform.follows, platform.scores
    noise = np.random.default_rng(0).normal(size=(scores.height, 20))
    conclusion = measure_topics(follows, with_directions(scores, noise)).conclusion
    assert "assortativity, −0." in conclusion and "-" not in conclusion


def test_a_trait_that_only_reflects_topics_does_not():
    platform, rng = simulate(agents=400, weeks=2, communities=20), np.random.default_rng(1)
    community = platform.truth.agents["community"].to_numpy()[platform.scores["agent"]]
    values = rng.normal(size=(20, 40))[community] + rng.normal(size=(len(community), 40))
    result = measure_topics(
        platform.follows, with_directions(platform.scores, values[:, 1:]).with_columns(score=values[:, 0])
    )
    assert result.tidy()["observed"][-1] > 0.2
    assert "shared topics could explain it" in result.conclusion


@pytest.mark.parametrize(("score", "reason"), [(50, "same score"), (None, "no tie has a score")])
def test_weeks_without_an_answer_keep_their_rows(selective, score, reason):
    follows, scores = selective
    result = measure_topics(follows, scores.with_columns(score=pl.lit(score, pl.Float64)))
    assert result.tidy()["rank"].to_list() == [None] * 6
    assert reason in result.tidy()["note"][0]
    assert "cannot be told" in result.conclusion
    assert result.plot().texts


@pytest.mark.parametrize(
    "directions",
    [pl.col("directions").list.head(19), pl.col("directions").shift(), pl.lit(1.0), pl.col("directions") / 0],
)
def test_unusable_directions_are_refused(selective, directions):
    follows, scores = selective
    with pytest.raises(InputError, match="directions"):
        measure_topics(follows, scores.with_columns(directions=directions))
