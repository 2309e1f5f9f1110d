import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

import chirplab
from chirplab import estimate_selection
from chirplab.core.errors import InputError
from tests.selection import literal

METHODS = [("stergm", "formation"), ("persistence", "persistence")]


def assert_matches(result, window, answer):
    rows, fit = (
        table.filter(first_week=window[0], last_week=window[1])
        for table in (result.tidy(), result.tidy("fits"))
    )
    assert_allclose(rows["estimate"], answer[0], rtol=1e-7, atol=1e-9)
    assert_allclose(rows["std_error"], answer[1], rtol=1e-5)
    assert_allclose(fit["log_likelihood"], answer[2], rtol=1e-9)


def ties(*rows):
    return pl.DataFrame(rows, ["follower", "followee", "week"], orient="row")


def first_scores(agents, values=None):
    return pl.DataFrame(
        {"agent": list(agents), "week": 1, "score": values or [10, 20, 45, 70, 90][: len(agents)]}
    )


def test_the_reference_case(case, expected):
    result, exact = estimate_selection(*case, methods="stergm"), expected["exact_mle"]
    table, fit = result.tidy(), result.tidy("fits").row(0, named=True)
    assert table["term"].to_list() == ["edges", "mutual", "absdiff"]
    assert_allclose(table["estimate"], exact["coef"], rtol=1e-9)
    assert_allclose(table["std_error"], exact["se"], rtol=1e-7)
    assert_allclose(table["ratio"], np.exp(exact["coef"]))
    assert_allclose(table["ci_high"], np.array(exact["coef"]) + 1.959964 * np.array(exact["se"]), rtol=1e-6)
    assert (fit["at_risk"], fit["n_events"]) == (exact["dyads_at_risk"], exact["observed"][0])
    assert_allclose([fit["log_likelihood"], fit["aic"]], [exact["loglik"], 6 - 2 * exact["loglik"]])


def test_agents_who_have_not_joined_are_not_at_risk():
    follows = ties(("a", "b", 1), ("c", "a", 1), ("b", "c", 2), ("d", "a", 2), ("e", "a", 3))
    fits = estimate_selection(follows, first_scores("abcde"), window=2, methods="stergm").tidy("fits")
    assert fits.filter(first_week=1, last_week=2)["at_risk"].item() == 10


@pytest.mark.parametrize(("method", "model"), METHODS)
@pytest.mark.parametrize(
    "recode",
    [pl.col("score"), pl.col("score").round(), (pl.col("score") / 8).exp()],
    ids=["continuous", "whole", "skewed"],
)
def test_windows_match_the_definition(churning, method, model, recode):
    follows, scores = churning[0], churning[1].with_columns(recode)
    result = estimate_selection(follows, scores, window=3, methods=method)
    for window in [(4, 5), (1, 5)]:
        assert_matches(result, window, literal.fit(*literal.pair_outcomes(follows, scores, window, model)))


def test_an_outlier_that_stretches_the_grid_changes_nothing(churning):
    follows = pl.concat([churning[0], pl.DataFrame([(99, 0, 1, None)], churning[0].schema, orient="row")])
    scores = pl.concat(
        [churning[1], churning[1].filter(agent=0).with_columns(agent=pl.col("agent") + 99, score=3e4)]
    )
    answer = literal.fit(*literal.pair_outcomes(follows, scores, (1, 5)))
    assert_matches(estimate_selection(follows, scores, methods="stergm"), (1, 5), answer)


@pytest.mark.parametrize(("method", "model"), METHODS)
@pytest.mark.parametrize("of_network", [False, True])
def test_further_terms_match_the_definition(churning, people, method, model, of_network):
    follows, scores = churning[0], churning[1].with_columns((pl.col("score") / 10).round())

    def further(before, z, agents):
        party, age = (np.array([people[column][agent] for agent in agents]) for column in ("party", "age"))
        same = (party[:, None] == party) & np.array([one is not None for one in party])
        network = [before.sum(axis=1)[:, None], before.sum(axis=0), before @ before]
        return [same, z[:, None], age, abs(age[:, None] - age), *network * of_network]

    terms = ['nodematch("party")', "nodeocov(score)", "nodeicov.age", "absdiff(age)"] + [
        "outdegree",
        "indegree",
        "twopath",
    ] * of_network
    result = estimate_selection(follows, scores, methods=method, terms=terms, attributes=people)
    assert result.tidy()["term"][3:7].to_list() == [
        "nodematch.party",
        "nodeocov.score",
        "nodeicov.age",
        "absdiff.age",
    ]
    assert_matches(
        result, (1, 5), literal.fit(*literal.pair_outcomes(follows, scores, (1, 5), model, further))
    )


@pytest.mark.parametrize("method", ["stergm", "persistence"])
def test_sampled_pairs_are_unbiased_and_their_errors_include_the_sampling(method):
    simulated = chirplab.simulate(agents=250, weeks=3, ties=9000, closure=0.3, unfollow=0.2, selection=-0.3)

    def fit(**options):
        terms = ["twopath", "indegree"]
        return estimate_selection(
            simulated.follows, simulated.scores, methods=method, terms=terms, **options
        ).tidy()

    exact, sampled = fit(), [fit(max_pairs=1, seed=seed) for seed in range(30)]
    assert exact["note"].is_null().all()
    assert "sampled" in sampled[0]["note"][0]
    misses = np.array([one["estimate"] - exact["estimate"] for one in sampled])
    claimed = np.sqrt(np.mean([one["std_error"] ** 2 - exact["std_error"] ** 2 for one in sampled], axis=0))
    assert (abs(misses.mean(axis=0)) < 0.7 * claimed).all()
    assert_allclose(misses.std(axis=0), claimed, rtol=0.4)


def test_a_separated_term_has_no_number_and_the_others_take_their_limits():
    simulated = chirplab.simulate(agents=30, weeks=3, reciprocity=0)
    pair = pl.min_horizontal("follower", "followee") * 100 + pl.max_horizontal("follower", "followee")
    follows = simulated.follows.filter(pair.is_first_distinct())
    table = estimate_selection(follows, simulated.scores, methods="stergm").tidy()
    assert table.filter(term="mutual").select("estimate", "p_value", "ratio").row(0) == (None,) * 3
    assert "minus infinity" in table["note"][1]
    statistics, possible, observed = literal.pair_outcomes(follows, simulated.scores, (1, 3))
    limit = literal.fit(statistics[..., [0, 2]], possible & (statistics[..., 1] == 0), observed[[0, 2]])
    assert_allclose(table["estimate"][[0, 2]], limit[0], rtol=1e-6)


def test_ties_only_between_equal_scores_separate_absdiff():
    follows = ties(("a", "c", 1), ("d", "b", 1), ("e", "a", 1), ("a", "b", 2), ("c", "d", 2))
    for values in ([10, 10, 60, 60, 60], [0.1, 0.1, 0.6, 0.6, 0.6]):
        row = (
            estimate_selection(follows, first_scores("abcde", values), methods="stergm")
            .tidy()
            .row(2, named=True)
        )
        assert row["estimate"] is None
        assert "Separation" in row["note"]


def test_constant_scores_leave_only_absdiff_unestimated(case):
    table = estimate_selection(case[0], case[1].with_columns(score=0.1)).tidy()
    assert table.filter(term="absdiff")["estimate"].to_list() == [None] * 3
    assert table.filter(term="absdiff")["note"].str.contains("does not vary").all()
    assert table.filter(term="mutual")["estimate"].item() > 1


def test_windows_without_an_answer_keep_their_rows(case):
    table = estimate_selection(*case, window=2, methods=["stergm", "persistence"]).tidy()
    assert (
        table.filter(method="stergm", first_week=5)["note"].str.contains("one week").to_list() == [True] * 3
    )
    assert table.filter(method="persistence", last_week=2)["note"].str.contains("No tie ended").all()


def test_holm_corrects_across_windows_only():
    simulated = chirplab.simulate(agents=200, weeks=12, selection=-0.1)
    table = estimate_selection(simulated.follows, simulated.scores, window=3).tidy()
    for rows in table.partition_by("method", "term"):
        assert_allclose(rows["p_holm"][:-1], multipletests(rows["p_value"][:-1], method="holm")[1])
        assert rows["p_holm"][-1] == rows["p_value"][-1]


@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(1, 4), st.integers(0, 5)), max_size=25
    ),
    st.lists(st.sampled_from([0, 1, 0.37, 55.5]), min_size=5, max_size=5),
    st.sampled_from([(), ("twopath", "nodeocov(score)")]),
)
def test_any_tiny_log_gives_a_finite_number_or_a_reason(spells, values, terms):
    follows = pl.DataFrame(
        [(i, j, week, week + span) for i, j, week, span in spells],
        dict.fromkeys(["follower", "followee", "week", "end_week"], pl.Int64),
        orient="row",
    )
    methods, scores = (
        ["adjusted", "stergm", "persistence"],
        first_scores(range(5), [float(value) for value in values]),
    )
    table = estimate_selection(follows, scores, 2, methods, terms=terms, goodness=2).tidy()
    assert (table["estimate"].is_not_null() | table["note"].is_not_null()).all()
    assert np.isfinite(
        table.drop_nulls("estimate").select("estimate", "std_error", "p_holm").to_numpy()
    ).all()
    assert (table["std_error"].drop_nulls() < 1e3).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "ols"}, "Unknown method"),
        ({"window": 0}, "window"),
        ({"terms": "gwesp(0.5)"}, 'engine="tergm"'),
        ({"terms": "nodematch(party)"}, "needs attributes"),
        ({"terms": "nodeocov(age)", "attributes": {"agent": [1], "age": [3]}}, "no 'age' for"),
        ({"terms": "nodeocov(party)", "attributes": {"agent": [1], "party": ["a"]}}, "Convert it to numbers"),
        ({"reliability": 0}, "reliability"),
        ({"goodness": 5, "methods": "adjusted"}, "goodness"),
        ({"engine": "tergm", "methods": "adjusted"}, "fits only"),
    ],
)
def test_bad_settings_are_named(case, options, message):
    with pytest.raises(InputError, match=message):
        estimate_selection(*case, **options)
