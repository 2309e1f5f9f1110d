import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from chirplab.scoring.documents import document_scores


def test_scores_and_errors_are_those_of_a_one_way_regression():
    rng = np.random.default_rng(0)
    agent = np.repeat(range(30), rng.integers(1, 6, 30))
    score = rng.normal(50, 10, 30)[agent] + rng.normal(0, 7, len(agent))
    fit = sm.OLS(score, np.eye(30)[agent]).fit()
    documents = document_scores(pl.DataFrame({"agent": agent, "week": 1, "score": score}))
    assert documents["score"].to_numpy() == pytest.approx(fit.params)
    assert documents["std_error"].to_numpy() == pytest.approx(fit.bse)
    assert documents["n_posts"].to_list() == np.bincount(agent).tolist()


def test_unscored_posts_do_not_count_and_single_posts_tell_no_error():
    posts = {"agent": ["a", "a", "b"], "week": [1, 1, 1], "score": [40, None, float("nan")]}
    assert document_scores(posts).rows() == [("a", 1, 40, None, 1), ("b", 1, None, None, None)]
