import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab
from chirplab import estimate_influence


def fit(follows, scores, methods="adjusted", **options):
    result = estimate_influence(follows, scores, None, methods, False, **options)
    return {(row["method"], row["term"]): row for row in result.tidy().to_dicts()}, result.tidy("guards").row(
        0, named=True
    )


def simulated(**options):
    simulation = chirplab.simulate(**{"agents": 3000, "weeks": 30, "ties": 25_000, "seed": 1} | options)
    return simulation.follows, simulation.scores


def covers(row, truth):
    return row["ci_low"] < truth < row["ci_high"]


@pytest.mark.parametrize("trouble", [{"weeks": 8}, {"posting": 0.35}, {"noise": 5}], ids=str)
def test_planted_effects_are_recovered_where_ols_misses_them(trouble):
    platforms = (simulated(influence=0.2, selection=-0.3, seed=seed, **trouble) for seed in range(4))
    fits = [fit(*tables, ("adjusted", "ols"))[0] for tables in platforms]
    for term, truth in {"self": -0.7, "peer": 0.2}.items():
        assert np.mean([rows["adjusted", term]["estimate"] for rows in fits]) == pytest.approx(
            truth, abs=0.04
        )
        assert sum(covers(rows["adjusted", term], truth) for rows in fits) >= 3
    assert not any(covers(rows["ols", "self"], -0.7) for rows in fits)
    assert {rows["adjusted", "peer"]["verdict"] for rows in fits} == {"positive"}


def test_noise_is_measured_and_a_known_reliability_narrows_the_interval():
    follows, scores = simulated(influence=0.2, noise=7)
    rows, guards = fit(follows, scores)
    assert guards["noise_low"] < 0.5 < guards["noise_high"] < 0.7
    known, guards = fit(follows, scores, reliability=1 - 49 / scores["score"].var())
    assert guards["noise_share"] == pytest.approx(0.5, abs=0.02)
    assert covers(known["adjusted", "peer"], 0.2)
    assert known["adjusted", "peer"]["std_error"] < rows["adjusted", "peer"]["std_error"]


def test_community_shocks_fool_ols_and_the_placebo_but_not_the_estimate():
    rows, guards = fit(*simulated(communities=10, community_shock=3), ("adjusted", "ols"))
    assert rows["ols", "peer"]["ci_low"] > 0.05
    assert rows["adjusted", "peer"]["placebo_p"] < 1e-6
    assert rows["adjusted", "peer"]["verdict"] == "none found"
    assert covers(rows["adjusted", "self"], -0.7)
    assert guards["communities"] == 10


def test_shocks_that_the_communities_miss_are_cancelled_by_direction():
    wrong = {"agent": np.arange(3000), "community": np.where(np.arange(3000) % 2, "odd", "even")}
    rows, guards = fit(*simulated(communities=100, community_shock=3), communities=wrong)
    assert (guards["communities"], guards["directed"]) == (2, True)
    assert rows["adjusted", "peer"]["verdict"] == "none found"


def test_shared_shocks_on_a_ring_of_mutual_ties_leave_nothing_to_tell_by():
    n, rng = 400, np.random.default_rng(0)
    ahead = np.roll(np.arange(n), 1)
    follows = {"follower": np.r_[:n, ahead], "followee": np.r_[ahead, :n], "week": np.ones(2 * n, int)}
    shared = rng.normal(size=(n, 20)).cumsum(axis=1)
    score = shared + shared[ahead] + rng.normal(size=(n, 20))
    agent, week = np.divmod(np.arange(n * 20), 20)
    rows, _ = fit(follows, {"agent": agent, "week": week + 1, "score": score.ravel()})
    assert rows["adjusted", "peer"]["verdict"] == "cannot tell"
    assert rows["adjusted", "peer"]["estimate"] is None
    assert "mutual" in rows["adjusted", "peer"]["note"]


def test_a_covariate_is_estimated_and_stops_passing_for_influence():
    follows, scores = simulated(initial_ties=1, whole_scores=False, agents=1000, ties=5000, weeks=20)
    score = scores.sort("agent", "week")["score"].to_numpy().reshape(1000, 20).copy()
    # The platform promotes agents whose first followee scored high, and promotion lifts scores.
    source = np.arange(1000)
    source[follows["follower"]] = follows["followee"]
    promoted, lift = np.random.default_rng(0).normal(0, 7, score.shape), np.zeros(1000)
    for week in range(1, 20):
        promoted[:, week] += score[source, week - 1] - 50
        lift = 0.3 * lift + 0.25 * promoted[:, week]
        score[:, week] += lift
    scores = scores.sort("agent", "week").with_columns(score=score.ravel(), promoted=promoted.ravel())
    assert fit(follows, scores)[0]["adjusted", "peer"]["verdict"] == "positive"
    rows, _ = fit(follows, scores, covariates=scores.drop("score"))
    assert rows["adjusted", "peer"]["verdict"] == "none found"
    assert rows["adjusted", "promoted"]["estimate"] == pytest.approx(0.25, abs=0.02)


def test_later_scores_leave_a_window_untouched(small):
    follows, scores = small
    altered = scores.with_columns(
        score=pl.when(pl.col("week") > 8).then(100 - pl.col("score")).otherwise("score")
    )
    before, after = (
        estimate_influence(follows, table, methods="adjusted").tidy().drop("p_holm")
        for table in (scores, altered)
    )
    assert_frame_equal(before.head(2), after.head(2), check_exact=True)
    assert before["estimate"][-1] != pytest.approx(after["estimate"][-1])


def test_intervals_p_values_and_verdicts_agree_even_on_thin_data():
    tables = [
        estimate_influence(
            *simulated(agents=agents, ties=4 * agents, weeks=16, influence=0.3, posting=posting),
            4,
            "adjusted",
        ).tidy()
        for agents, posting in [(60, 0.5), (200, 0.4), (300, 0.7), (400, 1.0)]
    ]
    table = pl.concat(tables)
    assert set(table["ar_shape"].drop_nulls()) == {"interval", "whole line"}
    assert {"positive", "cannot tell"} <= set(table["verdict"])
    for row in table.drop_nulls("estimate").to_dicts():
        assert covers(row, row["estimate"])
        assert (row["p_value"] < 0.05) == (not covers(row, 0))
        assert (row["verdict"] in ("positive", "negative")) == (
            row["term"] == "peer" and row["p_holm"] < 0.05
        )
        if row["verdict"] == "cannot tell":
            assert row["note"].startswith("The data cannot tell")


def test_standardizing_rescales_by_the_fitted_changes():
    follows, scores = simulated(agents=200, ties=4000, weeks=10, initial_ties=1, activity_spread=0)
    raw, standard = (
        estimate_influence(follows, scores, None, "adjusted", flag).tidy() for flag in (False, True)
    )
    sd = chirplab.influence_panel(follows, scores).select("self", "peer", "change").std().to_numpy()[0]
    for column in ("estimate", "std_error", "ci_low", "ci_high"):
        assert standard[column].to_numpy() == pytest.approx(raw[column].to_numpy() * sd[:2] / sd[2])
    assert standard["p_value"].equals(raw["p_value"])
