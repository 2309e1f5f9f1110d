import polars as pl
import pytest

import chirplab
from chirplab import estimate_selection
from chirplab.core.errors import InputError


@pytest.mark.parametrize("marker", ["NA", "", " ", None])
def test_agents_without_a_value_match_nobody(cases, marker):
    follows, scores, agents = (
        pl.read_csv(cases / "inputs" / "na-attribute" / f"{name}.csv", try_parse_dates=True)
        for name in ("follows", "scores", "agents")
    )
    follows = follows.with_columns(week=pl.col("time").rank("dense"))
    agents = agents.with_columns(pl.col("alliance").replace("NA", marker))
    result = estimate_selection(
        follows, scores, None, "stergm", terms="nodematch(alliance)", attributes=agents
    )
    assert result.tidy()["estimate"][-1] == pytest.approx(3.159, abs=5e-4)


def test_another_trait_that_draws_the_ties_can_be_controlled_for():
    platform = chirplab.simulate(
        selection=-0.6, reciprocity=0, activity_spread=0, popularity_spread=0, weeks=10
    )
    mood = platform.scores.rename({"score": "mood"})
    scores = platform.scores.with_columns(
        pl.col("score") + 0.6 * chirplab.simulate(weeks=10, ties=0, seed=1).scores["score"]
    )
    plain, controlled = (
        estimate_selection(platform.follows, scores, None, covariates=given, max_pairs=500_000).tidy()
        for given in (None, mood)
    )
    assert plain.filter(term="absdiff")["verdict"].to_list() == ["negative"] * 3
    assert controlled.filter(term="absdiff")["verdict"].to_list() == ["none found"] * 3
    assert controlled.filter(term="absdiff.mood")["estimate"].to_list() == pytest.approx([-0.6] * 3, abs=0.06)


def test_ties_before_a_covariates_first_value_are_counted():
    platform = chirplab.simulate(agents=200)
    mood = platform.scores.filter(week=5).select("agent", "week", mood=pl.col("agent") % 7)
    result = estimate_selection(platform.follows, platform.scores, None, "adjusted", covariates=mood)
    assert result.tidy()["estimate"].null_count() == 0
    assert result.dropped["ties with an end that lacks a covariate (adjusted)"] > 400
    with pytest.raises(InputError, match="'score' is taken"):
        estimate_selection(platform.follows, platform.scores, covariates=platform.scores)
