import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import chirplab
from chirplab.sensitivity.calibration.network import NetworkPlanter
from chirplab.sensitivity.calibration.search import smallest_detected
from chirplab.sensitivity.calibration.threads import ThreadPlanter
from chirplab.sensitivity.estimators import Estimator, fit
from chirplab.sensitivity.evidence import Evidence
from chirplab.sensitivity.rates import share_interval


@pytest.fixture(scope="module")
def real():
    """On a scale of its own, with ids that are text."""
    data = chirplab.simulate(agents=500, weeks=16, posting=0.8, noise=8, posts=3, persistence=0.5)
    follows = data.follows.with_columns(pl.format("u{}", end).alias(end) for end in ("follower", "followee"))
    return follows, data.scores.with_columns(
        pl.col("score", "std_error") / 100, agent=pl.format("u{}", "agent")
    )


@pytest.mark.parametrize(("hits", "trials"), [(0, 20), (7, 200), (20, 20)])
def test_shares_have_exact_intervals(hits, trials):
    assert share_interval(hits, trials) == pytest.approx(tuple(binomtest(hits, trials).proportion_ci()))


@pytest.mark.parametrize("std_error", [0.002, 0.04, 0.3])
def test_the_search_finds_the_textbook_effect(std_error):
    rng = np.random.default_rng(0)
    found = [
        smallest_detected(lambda size, n: rng.normal(size / std_error, 1, n), 1.5, 100) for _ in range(40)
    ]
    assert np.mean(found) == pytest.approx(2.80 * std_error, rel=0.03)
    assert np.std(found) < 0.08 * np.mean(found)


def test_the_search_passes_the_ceiling_where_nothing_is_detected():
    assert smallest_detected(lambda _, n: [0.0] * n, 1.5, 100) > 1.5


def test_planted_platforms_keep_the_ties_posting_weeks_and_noise(real):
    evidence = Evidence.from_tables(*real, None, True, None)
    planter = NetworkPlanter.fit(evidence)
    parts = planter.describe()
    assert parts["persistence"] == pytest.approx(0.5, abs=0.06)
    assert parts["noise_sd"] == pytest.approx((real[1]["std_error"] ** 2).mean() ** 0.5, rel=0.1)
    planted = planter.plant("influence", 0.0, 1)
    assert planted.follows.equals(evidence.follows)
    kept = ["agent", "week", "std_error", "n_posts"]
    assert planted.scores.select(kept).sort(kept).rows() == evidence.scores.select(kept).rows()
    assert planted.scores["score"].std() == pytest.approx(evidence.scores["score"].std(), rel=0.07)


@pytest.mark.parametrize("contacts", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_planted_selection_has_its_size_and_loses_hardly_a_tie(real, directed, contacts):
    follows = (
        chirplab.ties_from_interactions(real[0].drop("end_week"), 3, directed=directed)
        if contacts
        else real[0]
    )
    planter = NetworkPlanter.fit(Evidence.from_tables(follows, real[1], None, directed, None))
    planted = planter.plant("selection", -0.8, 1)
    assert 0.98 < planted.follows.height / planter.offered.height <= 1
    assert (planted.follows["follower"] != planted.follows["followee"]).all()
    (row,) = fit(planted, [Estimator("selection", "association")])
    assert row["estimate"] == pytest.approx(-0.8, abs=0.1)


@pytest.mark.parametrize(("analysis", "effect"), [("accommodation", 0.2), ("reply-choice", -0.5)])
def test_planted_threads_keep_their_shape_and_have_the_effect(real, analysis, effect):
    posts = chirplab.simulate_forum(agents=300).posts
    planter = ThreadPlanter.fit(Evidence.from_tables(*real, posts, True, None))
    assert planter.describe()["post_sd"] == pytest.approx(10, rel=0.1)
    planted = planter.plant(analysis, effect, 1)
    replies = [table["parent_id"].value_counts()["count"].sort() for table in (posts, planted.posts)]
    assert replies[0].equals(replies[1])
    assert fit(planted, [Estimator(analysis, "adjusted")])[0]["estimate"] == pytest.approx(effect, rel=0.2)


def test_data_that_allow_nothing_say_so():
    follows, scores = (
        {"follower": [0], "followee": [1], "week": [1]},
        {"agent": [0, 1], "week": [1, 1], "score": [1, 2]},
    )
    result = chirplab.calibrate_estimators(follows, scores)
    assert result.tidy()["detectable"].count() == 0
    assert (
        result.conclusion()
        == "No effect of any size could be detected. Nothing could be planted. No agent's score ever changes."
    )
    assert "No simulated platform" in result.plot().texts[0].get_text()


@pytest.mark.slow
def test_the_detectable_effects_have_their_power_on_independent_platforms():
    """These platforms grow their own ties, so they share nothing with the calibration's."""
    size, one = {"agents": 400, "weeks": 14, "noise": 4, "posts": 2}, chirplab.Executor(1)
    real, units = chirplab.simulate(**size), {"standardize": False}
    result = chirplab.calibrate_estimators(
        real.follows,
        real.scores,
        keywords={"selection": units, "influence": units},
        platforms=100,
        executor=one,
    )
    rows = {row["analysis"]: row for row in result.tidy().filter(method="adjusted").to_dicts()}
    assert rows["selection"]["detectable"] == pytest.approx(
        rows["selection"]["planted"] / real.truth.score_sd, rel=0.1
    )
    assert rows["influence"]["detectable"] == rows["influence"]["planted"]
    for analysis, row in rows.items():
        assert row["false_positives_low"] <= 0.05
        fresh = (chirplab.simulate(**size, **{analysis: row["planted"]}, seed=seed) for seed in range(1, 61))
        estimate = getattr(chirplab, f"estimate_{analysis}")
        tables = (
            estimate(data.follows, data.scores, None, "adjusted", executor=one).tidy() for data in fresh
        )
        found = [table.filter(term=row["term"])["verdict"][0] in ("positive", "negative") for table in tables]
        assert 0.62 <= np.mean(found) <= 0.95
