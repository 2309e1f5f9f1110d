"""Where ids become integers."""

import numpy as np
import polars as pl

from chirplab.core.tables import common_ids


def distinct_ids(*columns: pl.Series) -> pl.Series:
    """Every id in the columns, sorted, so that row order changes nothing."""
    return pl.concat([column.unique() for column in common_ids(*columns)]).unique().sort().alias("agent")


def positions(ids: pl.Series, agents: pl.Series) -> np.ndarray:
    """The position of each id among `agents`, or −1."""
    ids, agents = common_ids(ids, agents)
    if agents.is_empty():
        return np.full(len(ids), -1, np.int32)
    numbers = pl.Series(np.arange(len(agents), dtype=np.int32))
    return ids.replace_strict(agents, numbers, default=-1, return_dtype=pl.Int32).to_numpy()


def number_ends(follower: pl.Series, followee: pl.Series) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The distinct ids of two columns of one type, and each column's positions among them."""
    if follower.dtype in (pl.Int32, pl.Int64) and len(follower):
        ends = follower.to_numpy(), followee.to_numpy()
        # Agents numbered from 0 or 1, as most tables have them, need no hashing.
        if min(end.min() for end in ends) >= 0 and (top := max(end.max() for end in ends)) < 4 * len(
            follower
        ):
            present = np.zeros(top + 1, bool)
            present[ends[0]] = present[ends[1]] = True
            number = np.cumsum(present, dtype=np.int32) - 1
            agents = pl.Series("agent", np.flatnonzero(present), follower.dtype)
            return agents, number.take(ends[0]), number.take(ends[1])
    agents = distinct_ids(follower, followee)
    return agents, positions(follower, agents), positions(followee, agents)


def align(table: pl.DataFrame, agents: pl.Series) -> pl.DataFrame:
    """One row of `table` for each of `agents`, in their order, with nulls where it has none."""
    ids, agents = common_ids(table["agent"], agents)
    return agents.to_frame("agent").join(
        table.with_columns(ids), on="agent", how="left", maintain_order="left"
    )
