import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from polars.testing import assert_frame_equal

from chirplab import estimate_influence
from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from tests.influence.published.test_panel import random_platform


@pytest.fixture(scope="module")
def result(small):
    return estimate_influence(*small, executor=Executor(1))


def test_adjusted_comes_first_and_each_method_ends_with_the_whole_period(result):
    assert result.tidy().select("method", "first_week", "last_week", "term").rows() == [
        (method, *weeks, term)
        for method in ("adjusted", "ols", "iv")
        for weeks in [(1, 8), (9, 12), (1, 12)]
        for term in ("self", "peer")
    ]
    assert json.loads(json.dumps(result.settings)) == result.settings
    assert set(result.tidy("assumptions")["method"]) == {"adjusted", "ols", "iv"}


def test_ids_row_order_table_type_workers_and_the_scores_origin_change_nothing(small, result):
    follows, scores = (table.sample(fraction=1, shuffle=True, seed=0) for table in small)
    names = {agent: f"user {name}" for agent, name in enumerate(np.random.default_rng(0).permutation(300))}
    follows = follows.with_columns(pl.col("follower", "followee").replace_strict(names))
    scores = scores.with_columns(pl.col("agent").replace_strict(names), score=1000 - pl.col("score") / 100)
    again = estimate_influence(follows.to_pandas(), scores.to_arrow(), executor=Executor(3))
    assert_frame_equal(again.tidy(), result.tidy(), rel_tol=1e-6)


@pytest.mark.slow
def test_a_cluster_gives_the_same_table(small, result, cluster):
    assert_frame_equal(estimate_influence(*small, executor=cluster).tidy(), result.tidy(), rel_tol=1e-9)


@pytest.mark.filterwarnings("error")
@given(
    st.integers(0, 999),
    st.sampled_from([1, 2, 5, 14, 40]),
    st.sampled_from([0, 3, 60, 300]),
    st.integers(1, 9),
    st.sampled_from([None, 1, 3]),
    st.sampled_from([1, 30, 1000]),
    st.sampled_from([{}, {"std_error": 0}, {"std_error": 99}, {"n_posts": pl.col("week") ** 2}]),
    st.sampled_from(
        [{}, {"reliability": 0.01}, {"reliability": 1, "reliability_error": 0}, {"directed": False}]
    ),
)
def test_any_input_gets_an_estimate_or_a_reason(
    seed, n_agents, n_ties, n_weeks, window, coarseness, noise, options
):
    follows, scores = random_platform(seed, n_agents, n_ties, n_weeks)
    scores = scores.with_columns(pl.col("score") // coarseness, **noise)
    table = estimate_influence(follows, scores, window, **options).tidy()
    assert not table.select(pl.any_horizontal(pl.col(pl.Float64).is_nan().any())).item()
    assert table.filter(pl.col("estimate").is_null())["note"].null_count() == 0
    estimated = table.drop_nulls("estimate").select("std_error", "ci_low", "ci_high", "p_value")
    assert estimated.equals(estimated.drop_nulls())


def test_a_covariate_that_never_changes_is_named(small, covariates):
    table = estimate_influence(*small, covariates=covariates.with_columns(age=pl.col("agent") * 0.1)).tidy()
    assert table["estimate"].null_count() == table.height
    assert table["note"].str.starts_with("The covariate 'age' does not vary").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "2sls"}, "Unknown method '2sls'"),
        ({"window": 0}, "window must be"),
        ({"reliability": 70}, "reliability must be"),
        ({"covariates": {"agent": [1], "week": [1]}}, "Add a numeric column"),
        ({"covariates": {"agent": [1], "week": [1], "peer": [1]}}, "'peer' is taken"),
        ({"covariates": {"agent": [1], "week": [1], "mood": ["sad"]}}, "'mood' holds String"),
        (
            {"covariates": {"agent": [1, 1], "week": [1, 1], "posts": [1, 2]}},
            "row 1: agent 1 has a second row",
        ),
        ({"communities": {"agent": ["nobody"], "community": [1]}}, "ids match"),
    ],
)
def test_bad_options_say_what_to_mend(small, options, message):
    with pytest.raises(InputError, match=message):
        estimate_influence(*small, **options)


def test_the_plot_shows_each_methods_estimates(result):
    ax = result.plot(Figure().subplots(), "self")
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "Adjusted",
        "OLS (published)",
        "IV (published)",
    ]
    assert drawn["OLS (published)"] == pytest.approx(
        result.tidy().filter(method="ols", term="self")["estimate"]
    )
