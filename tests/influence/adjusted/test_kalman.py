"""The filters against dense Gaussian algebra, which shares none of their recursions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.influence.adjusted.forward_deviations import forward_deviations
from chirplab.influence.adjusted.kalman import expected_scores
from chirplab.influence.adjusted.sample import usable_changes

WEEKS = 9
series = given(st.integers(0, 999), st.floats(-0.5, 0.9), st.floats(0, 0.8))


def gappy(seed):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random(WEEKS) < 0.6, rng.normal(size=WEEKS), np.nan)
    scores[[0, 4, 7]] = rng.normal(size=3)
    return scores, rng.normal(size=WEEKS)


def covariance(persistence, noise):
    lags = np.abs(np.subtract.outer(np.arange(WEEKS), np.arange(WEEKS)))
    return (1 - noise) / (1 - persistence**2) * persistence**lags


@series
def test_expected_scores_are_the_kriging_predictions(seed, persistence, noise):
    scores, _ = gappy(seed)
    true = covariance(persistence, noise)
    expected, hindsight = (values[0] for values in expected_scores(scores[None], persistence, noise))
    for week in range(1, WEEKS):
        seen = np.flatnonzero(np.isfinite(scores[: week + 1]))
        inverse = np.linalg.inv(true[np.ix_(seen, seen)] + noise * np.eye(len(seen)))
        level = (inverse @ scores[seen]).sum() / inverse.sum()
        predicted = level + true[:, seen] @ inverse @ (scores[seen] - level)
        assert expected[week] == pytest.approx(predicted[week], abs=1e-9)
        assert expected[week - 1] + hindsight[week] == pytest.approx(predicted[week - 1], abs=1e-9)


@series
def test_residuals_are_white_and_free_of_the_agent_effect_the_inputs_and_the_past(seed, persistence, noise):
    scores, inputs = gappy(seed)
    seen = np.flatnonzero(np.isfinite(scores))
    is_change = usable_changes(scores[None], np.ones((1, WEEKS), bool))

    def rows(values):
        values = np.where(np.isfinite(scores), values, np.nan)[None]
        return forward_deviations(
            values, inputs[None, None], np.zeros((1, WEEKS)), is_change, persistence, noise
        )

    operator = np.column_stack([rows(np.eye(WEEKS)[week])[:, 0] for week in seen])
    observed = (covariance(persistence, noise) + noise * np.eye(WEEKS))[np.ix_(seen, seen)]
    assert operator @ observed @ operator.T == pytest.approx(np.eye(len(seen) - 2), abs=1e-9)
    assert np.tril(operator @ observed) == pytest.approx(0, abs=1e-9)

    path = [(3 + 0.2 * inputs[0]) / (1 - persistence)]
    for push in inputs[1:]:
        path.append(persistence * path[-1] + 3 + 0.2 * push)
    assert rows(np.array(path)) @ [1, -0.2] == pytest.approx(0, abs=1e-9)


def test_a_change_needs_an_earlier_score_and_inputs_in_every_week_since():
    scores = np.array([[np.nan, 1, np.nan, 1, np.nan, 1, 1]])
    has_inputs = np.array([[1, 1, 1, 1, 0, 1, 1]], bool)
    assert np.flatnonzero(usable_changes(scores, has_inputs)).tolist() == [3, 6]
