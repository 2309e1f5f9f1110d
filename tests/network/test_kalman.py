"""The filter against dense Gaussian algebra, which shares none of its recursions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.network.kalman import FAST, KalmanFilter, deviance
from chirplab.network.panel import ScorePanel
from chirplab.network.score_list import ScoreList
from chirplab.network.score_model import ScoreModel

WEEKS = 9
models = st.builds(
    ScoreModel, st.floats(-0.5, 0.9), st.floats(0.2, 2), st.floats(0.85, 0.99), *[st.floats(0, 2)] * 3
)


def gappy(seed):
    """One agent's scores and their pattern of noise."""
    rng = np.random.default_rng(seed)
    scored = rng.random(WEEKS) < 0.6
    scored[[1, 4, 7]] = True
    return np.where(scored, rng.normal(size=WEEKS), np.nan), np.where(scored, rng.random(WEEKS), np.nan)


def listed(*agents):
    return ScoreList.of(ScorePanel(np.column_stack(agents)))


def covariance(model):
    lags = np.abs(np.subtract.outer(np.arange(WEEKS), np.arange(WEEKS)))
    return model.fast_variance * model.persistence**lags + model.slow_variance * model.slow_persistence**lags


@given(st.integers(0, 999), models, st.floats(0, 5))
def test_filtered_and_smoothed_scores_are_the_kriging_predictions(seed, model, level_variance):
    scores, pattern = gappy(seed)
    true, noise = covariance(model) + level_variance, model.noise(pattern)
    fast = covariance(model._replace(slow_variance=0))
    other, other_pattern = gappy(seed + 1)  # whose scores must leave no trace on the next agents
    three = listed(other, np.full(WEEKS, np.nan), scores)
    noises = three.pick(np.array([model.noise(other_pattern), noise, noise]))
    kalman = KalmanFilter(model, three, noises, level_variance)
    for week in range(1, WEEKS):
        seen = np.flatnonzero(np.isfinite(scores[: week + 1]))
        inverse = np.linalg.inv((true + np.diag(noise))[np.ix_(seen, seen)])
        weights = true[:, seen] @ inverse
        assert kalman.filtered(three.score)[2, week] == pytest.approx(weights[week] @ scores[seen])
        fast_part = fast[week, seen] @ inverse @ scores[seen]
        assert kalman.filtered(three.score, [FAST])[2, week] == pytest.approx(fast_part)
        left = true[week, week] - weights[week] @ true[seen, week]
        assert kalman.variance()[1:, week] == pytest.approx([true[0, 0], left], abs=1e-9)
    assert kalman.smoothed(three.score)[2] == pytest.approx(weights @ scores[seen])
    assert not kalman.smoothed(three.score)[1].any()


@given(st.integers(0, 999), models)
def test_the_deviance_is_that_of_the_changes_and_its_slope_is_its_difference(seed, model):
    scores, pattern = gappy(seed)
    seen = np.flatnonzero(np.isfinite(scores))
    changes = np.diff(np.eye(len(seen)), axis=0)

    def literal(model):
        spread = changes @ (covariance(model) + np.diag(model.noise(pattern)))[np.ix_(seen, seen)] @ changes.T
        moved = changes @ scores[seen]
        return np.linalg.slogdet(spread)[1] + moved @ np.linalg.solve(spread, moved)

    nearby = np.vstack([model, model + 1e-4 * np.eye(6)])
    rows = np.array([0, len(seen)]), np.diff(seen, prepend=seen[0]), scores[seen], pattern[seen]
    total, slopes, _ = deviance(*rows, seen > seen[0], np.zeros_like(seen), nearby)
    assert total == pytest.approx(literal(model), abs=1e-9)
    differences = [literal(ScoreModel(*other)) - literal(model) for other in nearby[1:]]
    assert slopes[0] == pytest.approx(differences, rel=0.01, abs=3e-6)
