"""Forward deviations against dense Gaussian algebra, which shares none of their recursions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.influence.adjusted.forward_deviations import ForwardDeviations
from chirplab.influence.adjusted.sample import usable_changes
from tests.network.test_kalman import covariance, gappy, listed, models


@given(st.integers(0, 999), models)
def test_residuals_are_white_and_free_of_the_level_and_the_past(seed, model):
    scores, pattern = gappy(seed)
    seen, noise = np.flatnonzero(np.isfinite(scores)), model.noise(pattern)
    changes = np.arange(1, len(seen))
    deviations = ForwardDeviations(
        model, listed(scores), noise[seen], changes, np.array([0, len(changes) - 1])
    )
    operator = np.column_stack([deviations(unit) for unit in np.eye(len(seen))])
    observed = (covariance(model) + np.diag(noise))[np.ix_(seen, seen)]
    assert operator @ observed @ operator.T == pytest.approx(np.eye(len(seen) - 2), abs=1e-9)
    assert np.tril(operator @ observed) == pytest.approx(0, abs=1e-9)
    assert operator.sum(axis=1) == pytest.approx(0, abs=1e-9)

    of_instrument = np.column_stack([deviations.of_instrument(unit) for unit in np.eye(len(seen))])
    assert not np.triu(of_instrument, 2).any()


def test_a_change_needs_an_earlier_score_and_covariates_in_every_week_since():
    scores = listed(np.array([np.nan, 1, np.nan, 1, np.nan, 1, 1]))
    covariate = np.array([[1, 1, 1, 1, np.nan, 1, 1]])
    assert scores.week[usable_changes(scores, [covariate])].tolist() == [3, 6]
