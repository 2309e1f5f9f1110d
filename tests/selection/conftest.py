import json

import polars as pl
import pytest

import chirplab


@pytest.fixture(scope="session")
def case(cases):
    return tuple(pl.read_csv(cases / "selection" / f"{name}.csv") for name in ("follows", "scores"))


@pytest.fixture(scope="session")
def expected(cases):
    return json.loads((cases / "selection" / "expected.json").read_text())


@pytest.fixture(scope="session")
def churning():
    """A small platform with newcomers, unfollows and continuous scores for everyone in every week."""
    options = {"unfollow": 0.2, "late_joiners": 0.4, "selection": -0.4, "reciprocity": 0.4}
    simulated = chirplab.simulate(agents=40, weeks=5, ties=450, **options)
    return simulated.follows, simulated.truth.scores


@pytest.fixture(scope="session")
def people():
    return pl.DataFrame(
        {"agent": range(40), "party": ["a", "b", "c", None] * 10, "age": [20, 25, 40, 41, 70] * 8}
    )
