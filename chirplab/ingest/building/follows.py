"""Spells from follows and unfollows. Each pair's events lie together and in order, so a row meets only its
neighbours."""

from collections import Counter

import polars as pl

from chirplab.ingest.database import Database
from chirplab.network.ties import PAIR, refuse_unless_follows

RARE_REPEATS = 0.05  # waves and interactions repeat far more than this, so such a log needs no closer look
UNDONE = "undone within their week"
CANCELLED = "followed and unfollowed at one instant"
REPEATS = "repeats of a tie in force"
TIED = pl.col("tied")

Fates = Counter[str | None]


def follow_spells(
    database: Database, weighted: bool, has_tie_ids: bool, check: bool
) -> tuple[pl.DataFrame, Fates]:
    """`check` refuses a log that is plainly not one of follows."""
    if has_tie_ids:
        database.run("resolve_tie_ids")
    else:
        database.connection.execute("CREATE VIEW resolved_rows AS FROM tie_rows")
    fates: Fates = Counter(dict(database.run("dropped_events").fetchall()))
    events = database.frame("follow_events", weighted=weighted)

    counted = events.filter(~_is_cancelled())
    fates[CANCELLED] = events.height - counted.height
    is_change = counted.select((_same(*PAIR) & TIED.shift()) != TIED).to_series()
    idle = counted["tied"].filter(~is_change)
    fates[REPEATS], fates["unfollows of no tie"] = int(idle.sum()), int((~idle).sum())
    changes = counted.drop("time").filter(is_change)
    if check and fates[REPEATS] > RARE_REPEATS * changes.height:
        refuse_unless_follows(events.join(events.filter(~TIED), on=PAIR, how="anti"), "The tie table")
    del events, counted

    # A pair's changes alternate, so the one after a follow is its unfollow.
    end_week = pl.when(_same(*PAIR)).then("week").shift(-1)
    spells = changes.select(*PAIR, "week", end_week=end_week, weight="weight").filter(changes["tied"])
    lasting = spells.filter(pl.col("end_week").ne_missing(pl.col("week")))
    fates[UNDONE] = 2 * (spells.height - lasting.height)
    fates[None] = changes.height - fates[UNDONE]
    return lasting, fates


def _same(*columns: str) -> pl.Expr:
    """Whether a row agrees with the one above it."""
    return pl.all_horizontal(pl.col(columns).eq_missing(pl.col(columns).shift()))


def _is_cancelled() -> pl.Expr:
    """A follow and an unfollow at one instant leave the tie as it was, in whichever order they came."""
    same_instant = _same(*PAIR, "time")
    instant = (~same_instant).cum_sum()
    return instant.is_in(instant.filter(same_instant & ~_same("tied")).implode())
