"""The study's ties, from follows, interactions, snapshots or spells, or from the replies among its posts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from chirplab.core.errors import InputError
from chirplab.ingest.building.follows import UNDONE, Fates, follow_spells
from chirplab.ingest.database import Database
from chirplab.ingest.settings import FOREVER, LoadSettings
from chirplab.network.ties import (
    PAIR,
    tie_memory,
    ties_from_interactions,
    ties_from_snapshots,
)
from chirplab.store.manifest import Copy, Ties
from chirplab.store.parquet import ROWS_PER_SLICE

FOLLOW_PLATFORMS = ("bluesky", "oasis")  # their ties are follows, even in a dump that has none


@dataclass(frozen=True)
class BuiltTies:
    """`fates` counts the rows of the logs and the `replies` by why they are dropped; None is kept.

    `spells` names each agent by its place in `agents`.
    """

    spells: pl.DataFrame
    agents: pl.Series
    ties: Ties
    fates: Fates
    replies: int
    last_week: Any

    def with_ids(self) -> Iterator[pl.DataFrame]:
        """The spells a slice at a time, since ids take several times the room of numbers."""
        for rows in self.spells.iter_slices(ROWS_PER_SLICE):
            yield rows.with_columns(self.agents.gather(rows[end]).alias(end) for end in PAIR)


def build_ties(database: Database, copies: Sequence[Copy], settings: LoadSettings) -> BuiltTies | None:
    """Where there is a follow log, it gives the ties. Otherwise replies do."""
    has_log = any(
        copy.table == "follows" or copy.reading["file"].get("platform") in FOLLOW_PLATFORMS for copy in copies
    )
    database.run("reply_rows", wanted=not has_log)
    [(replies,)] = database.connection.table("reply_rows").count("*").fetchall()
    if not (replies or any(copy.table == "follows" and copy.rows_in for copy in copies)):
        return None
    unfollows, ends, weights, tie_ids = database.row("tie_rows")
    kind = settings.ties or (
        "interactions" if replies or settings.tie_memory else "spells" if ends else "follows"
    )
    _check_kind(kind, unfollows, ends)
    ties = Ties(kind, directed=not settings.undirected, weighted=bool(weights), from_replies=not has_log)
    agents = database.frame("number_agents")["agent"]
    if kind == "follows" and not ends:
        spells, fates = follow_spells(database, ties.weighted, bool(tie_ids), check=settings.ties is None)
    else:
        rows = database.frame("distinct_ties", several=sum(copy.table == "follows" for copy in copies) > 1)
        rows = _latest_waves(rows) if kind == "snapshots" else rows
        rows = rows.with_columns(
            dropped=pl.coalesce("dropped", pl.when(pl.col("week") == pl.col("end_week")).then(pl.lit(UNDONE)))
        )
        fates = Counter(dict(rows["dropped"].value_counts().iter_rows()))
        spells = rows.filter(pl.col("dropped").is_null()).select(*PAIR, "week", "end_week", "weight")
    spells = spells.with_columns(pl.col("weight").fill_null(1)) if weights else spells.drop("weight")
    last_week = spells.select(pl.max_horizontal(pl.col("week").max(), pl.col("end_week").max())).item()
    if kind == "snapshots":
        spells = ties_from_snapshots(spells)
    elif kind == "interactions":
        memory: Any = settings.tie_memory or tie_memory(spells, directed=ties.directed)
        spells = ties_from_interactions(spells, memory, directed=ties.directed)
        ties = replace(ties, memory=None if memory == FOREVER else memory, weighted=True)
    spells = spells.sort("week", maintain_order=True)  # each way leaves them in the order of their pairs
    return BuiltTies(spells, agents, ties, fates, replies, last_week)


def _check_kind(kind: str, unfollows: int, ends: int) -> None:
    if unfollows and (kind != "follows" or ends):
        cure = (
            "Give --ties follows, or --columns action=none."
            if kind != "follows" and not ends
            else "Keep one of the two."
        )
        raise InputError(
            f"The ties are {'given with ends' if ends else kind}, but {unfollows:,} rows are unfollows. "
            f"{cure}"
        )
    if ends and kind in ("interactions", "snapshots"):
        raise InputError(
            f"The ties are {kind}, but {ends:,} rows have an end. Give --ties spells, or --columns "
            "end_time=none."
        )
    if kind == "spells" and not ends:
        raise InputError(
            "No spell has an end. Map the ends with --columns end_time=NAME, or give --ties follows."
        )


def _latest_waves(rows: pl.DataFrame) -> pl.DataFrame:
    """A week in which a pair is listed on two days holds several waves, and its last one counts."""
    kept = pl.col("dropped").is_null()
    several = (pl.col("day").n_unique().over(*PAIR, "week") > 1).any().over("week")
    earlier = kept & several & (pl.col("day") < pl.col("day").max().over("week"))
    return rows.with_columns(
        dropped=pl.when(earlier).then(pl.lit("of an earlier wave in the same week")).otherwise("dropped")
    )
