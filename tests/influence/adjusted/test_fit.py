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


@pytest.mark.parametrize(("influence", "verdict"), [(0, "none found"), (0.3, "positive")])
def test_on_a_ring_of_mutual_ties_shared_shocks_are_told_from_influence_by_their_timing(influence, verdict):
    n, rng = 1500, np.random.default_rng(0)
    shared, score = np.zeros(n), np.zeros((n, 25))
    for week in range(1, 25):
        shared = 0.8 * shared + 0.3 * rng.normal(size=n)
        before = score[:, week - 1]
        peers = (np.roll(before, 1) + np.roll(before, -1)) / 2
        score[:, week] = 0.3 * before + influence * peers + shared + np.roll(shared, 1) + rng.normal(size=n)
    follows = {"follower": np.arange(n), "followee": np.roll(np.arange(n), 1), "week": np.ones(n, int)}
    agent, week = np.divmod(np.arange(n * 20), 20)
    scores = {"agent": agent, "week": week + 1, "score": score[:, 5:].ravel()}
    rows, _ = fit(follows, scores, ("adjusted", "ols"), directed=False)
    assert rows["ols", "peer"]["ci_low"] > influence
    assert rows["adjusted", "peer"]["verdict"] == verdict
    assert "mutual" in rows["adjusted", "peer"]["note"]


def test_a_slow_drift_is_neither_taken_for_noise_nor_for_influence():
    rows, guards = fit(*simulated(influence=0.2, slow_sd=8))
    assert rows["adjusted", "peer"]["estimate"] == pytest.approx(0.2, abs=0.025)
    assert guards["slow_sd"] == pytest.approx(8, abs=2)
    assert covers(rows["adjusted", "self"], -0.7)
    assert fit(*simulated(selection=-0.8, slow_sd=8))[0]["adjusted", "peer"]["verdict"] == "none found"


@pytest.mark.parametrize("column", ["n_posts", "std_error"])
def test_each_scores_own_noise_is_used_where_the_weeks_cannot_show_it(column):
    follows, scores = simulated(influence=0.2, persistence=0, noise=14, posts=4)
    assert fit(follows, scores.drop("n_posts", "std_error"))[0]["adjusted", "peer"]["estimate"] < 0.14
    rows, guards = fit(follows, scores.select("agent", "week", "score", column))
    assert rows["adjusted", "peer"]["estimate"] == pytest.approx(0.2, abs=0.04)
    assert guards["noise_source"] == column


def test_the_uncertainty_of_a_reliability_widens_the_interval_but_leaves_the_test():
    follows, scores = simulated(influence=0.2, persistence=0, noise=7, agents=1000, ties=8000)
    exact, measured = (
        fit(follows, scores, reliability=1 - 49 / scores["score"].var(), reliability_error=error)[0]
        for error in (None, 0.04)
    )
    exact, measured = exact["adjusted", "peer"], measured["adjusted", "peer"]
    assert 0 < measured["ci_low"] < exact["ci_low"] < 0.2 < exact["ci_high"] < measured["ci_high"]
    assert np.log(measured["p_value"]) == pytest.approx(np.log(exact["p_value"]), rel=0.1)


def test_a_reliability_that_leaves_no_true_movement_is_no_verdict_of_none():
    rows, _ = fit(*simulated(agents=500, ties=4000), reliability=0.33)
    assert rows["adjusted", "peer"]["verdict"] == "cannot tell"
    assert "stated noise" in rows["adjusted", "peer"]["note"]


def test_dated_waves_give_what_numbered_ones_do_and_three_are_too_few(small):
    def of_waves(weeks):
        ties = [
            small[0].filter(pl.col("week") <= wave).with_columns(week=week) for wave, week in weeks.items()
        ]
        follows = chirplab.ties_from_snapshots(pl.concat(ties).drop("end_week"))
        scores = small[1].with_columns(pl.col("week").replace_strict(weeks, default=None)).drop_nulls()
        return fit(follows, scores)[0]["adjusted", "peer"]

    numbered, dated = (of_waves({wave: wave**power for wave in range(1, 7)}) for power in (1, 2))
    for column in ("estimate", "ci_low", "p_value", "n_obs"):
        assert dated[column] == pytest.approx(numbered[column])
    assert "from one wave to the next" in dated["note"]
    three = of_waves({1: 1, 2: 2, 3: 3})
    assert (three["verdict"], "at least four waves" in three["note"]) == ("cannot tell", True)


def test_influence_from_recent_partners_is_recovered_on_real_replies(shared_data):
    events = pl.read_csv(shared_data / "graphs/CollegeMsg.txt", separator=" ")
    events.columns = ["follower", "followee", "second"]
    events = events.with_columns(week=(pl.col("second") - pl.col("second").min()) // (7 * 86400) + 1)
    follower, followee, _, week = events.to_numpy().T
    n, n_weeks, rng = events["followee"].max() + 1, week.max(), np.random.default_rng(0)
    weeks, agents = np.divmod(np.arange(n_weeks * n), n)

    def estimate(memory):
        score, level = np.zeros((n_weeks + 1, n)), rng.normal(size=n)
        for now in range(1, n_weeks + 1):
            recent, before = (now - 2 <= week) & (week < now), score[now - 1]
            total, count = (np.bincount(follower[recent], w, n) for w in (before[followee[recent]], None))
            score[now] = 0.7 * level + 0.3 * before + 0.4 * total / count.clip(1) + rng.normal(size=n)
        scores = {"agent": agents, "week": weeks + 1, "score": score[1:].ravel()}
        return fit(chirplab.ties_from_interactions(events, memory), scores)[0]["adjusted", "peer"]["estimate"]

    assert np.mean([estimate(2) for _ in range(6)]) == pytest.approx(0.4, abs=0.04)
    assert estimate("forever") < 0.25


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
        estimate_influence(follows, table, 8, "adjusted").tidy().drop("p_holm") for table in (scores, altered)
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
            assert f"rests on {row['n_obs']:,} changes" in row["note"]


def test_standardizing_rescales_by_the_fitted_changes():
    follows, scores = simulated(agents=200, ties=4000, weeks=10, initial_ties=1, activity_spread=0)
    raw, standard = (
        estimate_influence(follows, scores, None, "adjusted", flag).tidy() for flag in (False, True)
    )
    sd = chirplab.influence_panel(follows, scores).select("self", "peer", "change").std().to_numpy()[0]
    for column in ("estimate", "std_error", "ci_low", "ci_high"):
        assert standard[column].to_numpy() == pytest.approx(raw[column].to_numpy() * sd[:2] / sd[2])
    assert standard["p_value", "verdict"].equals(raw["p_value", "verdict"])
