"""Where ids become integers."""

import numpy as np
import polars as pl

from chirplab.core.kernels import Array
from chirplab.core.tables import common_ids


def distinct_ids(*columns: pl.Series) -> pl.Series:
    """Every id in the columns, sorted, so that row order changes nothing."""
    return pl.concat([column.unique() for column in common_ids(*columns)]).unique().sort().alias("agent")


def positions(ids: pl.Series, agents: pl.Series) -> Array:
    """The position of each id among `agents`, or −1."""
    ids, agents = common_ids(ids, agents)
    if agents.is_empty():
        return np.full(len(ids), -1, np.int32)
    numbers = pl.Series(np.arange(len(agents), dtype=np.int32))
    return ids.replace_strict(agents, numbers, default=-1, return_dtype=pl.Int32).to_numpy()


def align(table: pl.DataFrame, agents: pl.Series) -> pl.DataFrame:
    """One row of `table` for each of `agents`, in their order, with nulls where it has none."""
    ids, agents = common_ids(table["agent"], agents)
    return agents.to_frame("agent").join(
        table.with_columns(ids), on="agent", how="left", maintain_order="left"
    )
