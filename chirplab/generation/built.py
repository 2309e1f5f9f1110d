"""One built network, with the record of how it came about."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from chirplab.core.kernels import Array
from chirplab.llm.cost import Usage

NODES = pl.List(pl.Int32)
DECISIONS = pl.Schema(
    {
        "step": pl.Int32(),
        "chooser": pl.Int32(),
        "offered": NODES,
        "degrees": NODES,
        "chosen": NODES,
        "reasons": pl.List(pl.String),
        "topics": pl.List(pl.List(pl.String)),
        "turns": pl.Int32(),
        "rejections": pl.List(pl.String),
        "input_tokens": pl.Int64(),
        "output_tokens": pl.Int64(),
    }
)


@dataclass(frozen=True, eq=False)
class BuiltNetwork:
    """`ties` has a row (chooser, chosen) for each choice. A run that stopped early has a `note`."""

    people: pl.DataFrame
    ties: Array
    decisions: pl.DataFrame
    note: str | None = None
    other: Usage = field(default_factory=Usage)  # on interests and on classifying reasons

    @property
    def edges(self) -> pl.DataFrame:
        follower, followee = self.ties.astype(np.int64).T
        return pl.DataFrame({"follower": follower, "followee": followee})

    @property
    def n_ties(self) -> int:
        """Two who chose each other have one tie."""
        one, other = self.ties.astype(np.int64).T
        pairs = np.sort(np.minimum(one, other) * self.people.height + np.maximum(one, other))
        return int(np.count_nonzero(np.diff(pairs, prepend=-1)))
