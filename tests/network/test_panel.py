import numpy as np
import pytest

from chirplab.core.errors import InputError
from chirplab.network.panel import ScoredNetwork

FOLLOWS = {"follower": ["a"], "followee": ["b"], "week": [1]}
SCORES = {"agent": ["b", "a", "a"], "week": [1, 1, 2], "score": [1, 2, None]}


def test_standard_errors_and_post_counts_lie_beside_their_scores():
    assert ScoredNetwork.from_tables(FOLLOWS, SCORES).panel.std_error is None
    data = ScoredNetwork.from_tables(FOLLOWS, SCORES | {"std_error": [0.5, None, 9], "n_posts": [4, 1, 0]})
    order = data.network.agents.arg_sort()
    np.testing.assert_array_equal(data.panel.std_error[1:, order], [[np.nan, 0.5], [np.nan, np.nan]])
    np.testing.assert_array_equal(data.panel.n_posts[1:, order], [[1, 4], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"std_error": [1, -1, 1]}, "row 1: std_error -1.0 is negative"),
        ({"n_posts": [0, 1, 1]}, "row 0: n_posts 0.0 is not above 0"),
        ({"n_posts": ["x", "y", "z"]}, "'n_posts' holds String"),
    ],
)
def test_impossible_noise_is_refused(column, message):
    with pytest.raises(InputError, match=message):
        ScoredNetwork.from_tables(FOLLOWS, SCORES | column)
