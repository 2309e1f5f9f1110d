import numpy as np
import polars as pl
import pytest

import chirplab


@pytest.fixture(scope="session")
def case(cases):
    return tuple(pl.read_csv(cases / "influence" / f"{name}.csv") for name in ("follows", "scores"))


@pytest.fixture(scope="session")
def small():
    """A platform with everything that complicates a fit."""
    simulation = chirplab.simulate(
        agents=300, weeks=12, ties=2500, influence=0.2, posting=0.7, late_joiners=0.3, unfollow=0.05, seed=3
    )
    return simulation.follows, simulation.scores


@pytest.fixture(scope="session")
def covariates(small):
    rows = pl.DataFrame({"agent": np.arange(300)}).join(pl.DataFrame({"week": np.arange(1, 13)}), how="cross")
    values = np.random.default_rng(0).normal(size=rows.height)
    return rows.with_columns(posts=np.where(values > 2, np.nan, values))
