import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.conversation.effects import AuthorEffects


@pytest.mark.parametrize("ridge", [0.0, 2.0])
@given(st.integers(0, 1000), st.integers(1, 25))
def test_residuals_match_a_regression_on_dummies(ridge, seed, n_authors):
    rng = np.random.default_rng(seed)
    thread, author, values = (
        np.sort(rng.integers(15, size=60)),
        rng.integers(n_authors, size=60),
        rng.normal(size=60),
    )
    dummies = np.hstack([np.eye(n_authors)[author], np.eye(15)[thread]])
    penalty = np.sqrt(ridge) * np.eye(n_authors, n_authors + 15)
    fit = np.linalg.lstsq(np.vstack([dummies, penalty]), np.append(values, np.zeros(n_authors)))[0]
    expected = values - dummies @ fit
    AuthorEffects(thread.astype(np.int32), author.astype(np.int32)).absorb(values, ridge)
    np.testing.assert_allclose(values, expected, atol=1e-3)
