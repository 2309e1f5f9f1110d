import math
import re

import pandas as pd
import pytest

from chirplab.core.errors import InputError
from chirplab.network.panel import ScoredNetwork

FOLLOWS = {"follower": [1, 2], "followee": [2, 1], "week": [1, 2]}
SCORES = {"agent": [1, 2], "week": [1, 1], "score": [10.0, 20.0]}


@pytest.mark.parametrize(
    ("follows", "scores", "message"),
    [
        ({"follower": ["a", None]}, {}, "follows, row 1: follower None is missing"),
        ({"follower": [1.0, 1.7e18]}, {}, "row 1: follower 1.7e+18 is not an exact id"),
        ({"follower": [1, "b"]}, {}, "column 'follower' mixes types"),
        ({"week": [0, 1]}, {}, "row 0: week 0 is not a week"),
        ({"week": [1, 1.5]}, {}, "row 1: week 1.5 is not a week"),
        ({"week": [1, None]}, {}, "is missing"),
        ({"week": [1, 202401]}, {}, "past the limit of 5,000 weeks"),
        ({"end_week": [None, 1]}, {}, "row 1: end_week 1 comes before the tie's week"),
        ({}, {"agent": [1, 1]}, "scores, row 1: agent 1 has a second score for one week"),
        ({}, {"score": [1, math.inf]}, "row 1: score inf is infinite"),
        ({}, {"score": ["1", "2"]}, "Convert it to numbers"),
    ],
)
@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_a_bad_row_is_named(kind, follows, scores, message):
    with pytest.raises(InputError, match=re.escape(message)):
        ScoredNetwork.from_tables(kind(FOLLOWS | follows), kind(SCORES | scores))


def test_a_missing_column_is_named_beside_those_present():
    with pytest.raises(InputError, match=r"scores has no column 'score'.*it has agent, week"):
        ScoredNetwork.from_tables(FOLLOWS, {"agent": [1], "week": [1]})


def test_ids_stay_exact_and_distinct():
    ids = ["007", "7", "1700000000000000001"]
    data = ScoredNetwork.from_tables(
        {"follower": ids, "followee": [*ids[1:], ids[0]], "week": [1] * 3},
        {"agent": [7, 1700000000000000001], "week": [1, 1], "score": [1, 2]},
    )
    assert sorted(data.network.agents) == sorted(ids[1:])


def test_weeks_of_a_narrow_integer_type_do_not_overflow():
    follows = pd.DataFrame(FOLLOWS | {"week": [1, 127]}).astype("int8")
    assert ScoredNetwork.from_tables(follows, SCORES).network.n_weeks == 127
