"""Null networks are drawn once, for all that is measured in them and for as long as their week stays."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab
from tests.support.studies import assert_same_results

pytestmark = pytest.mark.slow

OPTIONS = {"nulls": 4, "only": ["homophily", "structure"]}
BOTH = ("Assortativity", "Structure")


@pytest.fixture(scope="module")
def platform():
    simulated = chirplab.simulate(agents=60, weeks=6, ties=500, late_joiners=0.3)
    ties = simulated.follows.select("follower", "followee", time=pl.date(2024, 1, 1) + days(pl.col("week")))
    return ties, simulated.scores.select("agent", "week", "score")


def days(week):
    return pl.duration(days=7 * (week - 1))


def analysed(path, ties, scores, /, through=6, **loading):
    """Loads the same two files, which hold the weeks up to `through`."""
    path.mkdir(exist_ok=True)
    ties.filter(pl.col("time") <= pl.date(2024, 1, 1) + days(through)).write_csv(path / "ties.csv")
    scores.filter(pl.col("week") <= through).write_csv(path / "scores.csv")
    study = chirplab.Study(path / "study")
    study.load(follows=path / "ties.csv", scores=path / "scores.csv", start="2024-01-01", **loading)
    study.analyze(**OPTIONS)
    return study


@pytest.mark.parametrize("loading", [{}, {"ties": "interactions", "tie_memory": 2}, {"undirected": True}])
def test_a_further_week_draws_only_that_week_and_equals_a_fresh_run(platform, tmp_path, drawn_weeks, loading):
    analysed(tmp_path / "grown", *platform, through=5, **loading)
    assert sorted(drawn_weeks) == sorted([(week, *BOTH) for week in range(1, 6)] * 2)
    drawn_weeks.clear()
    grown = analysed(tmp_path / "grown", *platform, **loading)
    assert drawn_weeks == [(6, *BOTH)] * 2
    assert_same_results(grown, analysed(tmp_path / "fresh", *platform, **loading))


def test_a_first_score_redoes_homophily_alone_from_the_agents_first_tie(platform, tmp_path, drawn_weeks):
    ties, scores = platform
    late = ties.unpivot(index="time").group_by("value").agg(pl.col("time").min()).sort("time", "value")
    agent = late.filter(pl.col("time") == pl.date(2024, 1, 1) + days(4))["value"][0]
    scores = scores.filter((pl.col("agent") != agent) | (pl.col("week") == 6))
    analysed(tmp_path / "grown", ties, scores, through=5)
    drawn_weeks.clear()
    grown = analysed(tmp_path / "grown", ties, scores)
    assert set(drawn_weeks) == {(4, "Assortativity"), (5, "Assortativity"), (6, *BOTH)}
    assert_same_results(grown, analysed(tmp_path / "fresh", ties, scores))


def test_a_corrected_score_is_not_answered_from_earlier_work(platform, tmp_path, drawn_weeks):
    ties, scores = platform
    analysed(tmp_path / "corrected", ties, scores)
    size = sum(file.stat().st_size for file in (tmp_path / "corrected/study/parts").rglob("*.jsonl"))
    drawn_weeks.clear()
    scores = scores.with_columns(score=pl.when(week=2).then(pl.col("score").reverse()).otherwise("score"))
    corrected = analysed(tmp_path / "corrected", ties, scores, update="replace")
    assert set(drawn_weeks) == {(2, "Assortativity")}
    assert_same_results(corrected, analysed(tmp_path / "fresh", ties, scores))
    kept = sum(file.stat().st_size for file in corrected.folder.parts.rglob("*.jsonl"))
    assert kept == pytest.approx(size, rel=0.02)


def test_a_second_trait_is_measured_in_the_draws_of_the_first(platform, tmp_path, drawn_weeks):
    ties, scores = platform
    study, mood = chirplab.Study(tmp_path), scores.with_columns(pl.col("score").reverse())
    study.load(follows=ties, scores=scores, scores_trait="style", start="2024-01-01")
    study.load(scores=mood, scores_trait="mood")
    study.analyze(trait="style", **OPTIONS)
    drawn_weeks.clear()
    study.analyze(trait="mood", **OPTIONS)
    assert drawn_weeks == []
    alone = chirplab.measure_homophily(study.follows(), mood, nulls=4)
    assert_frame_equal(study.result("homophily", trait="mood").tidy(), alone.tidy(), check_exact=True)
