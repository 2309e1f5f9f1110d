"""The user's covariates, as further terms of every method."""

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.core.tables import Table, check_agent_weeks, column_names
from chirplab.network.panel import ScorePanel
from chirplab.network.weekly import WeeklyNetwork

RESERVED_NAMES = ("change", "self", "peer", "instrument")


def covariate_arrays(
    covariates: Table | None, network: WeeklyNetwork, argument: str = "covariates"
) -> dict[str, Array]:
    """Check the user's covariates and lay each out as agents × weeks, with NaN for gaps."""
    if covariates is None:
        return {}
    if isinstance(covariates, pl.LazyFrame):
        covariates = covariates.collect()
    names = [name for name in column_names(covariates, argument) if name not in ("agent", "week")]
    cure = "Keep one row for each agent-week."
    table = check_agent_weeks(covariates, argument, names, "has a second row for one week", cure)
    if not names:
        raise InputError(f"{argument} has only agent and week. Add a numeric column for each variable.")
    if taken := [name for name in names if name in RESERVED_NAMES]:
        raise InputError(f"{argument}: the name {taken[0]!r} is taken by the model. Rename the column.")
    return {
        name: ScorePanel.from_rows(table, network.agents, network.n_weeks, name).observed.T for name in names
    }
