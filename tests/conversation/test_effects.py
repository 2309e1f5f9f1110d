import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import linalg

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


def test_authors_who_come_and_go_leave_nearly_the_exact_residuals():
    rng = np.random.default_rng(0)
    thread, author = np.arange(6000) // 4, np.arange(6000) // 4 + rng.integers(12, size=6000)
    values = rng.normal(size=1512)[author] + author / 100 + rng.normal(size=6000)
    dummies = sparse.hstack([sparse.eye_array(1512).tocsr()[author], sparse.eye_array(1500).tocsr()[thread]])
    expected = values - dummies @ linalg.lsqr(dummies, values, atol=1e-10, btol=1e-10)[0]
    AuthorEffects(thread.astype(np.int32), author.astype(np.int32)).absorb(values)
    assert np.var(values - expected) < 0.005 * np.var(expected)
