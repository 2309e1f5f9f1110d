"""Interactions and snapshots as follows tables, and the test that a table holds follows at all."""

import math
from typing import Literal

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_count
from chirplab.core.limits import MAX_WEEKS
from chirplab.core.tables import Table, check_follows

PAIR = ["follower", "followee"]
WEEK = pl.col("week")

RENEWED_IN_TIME = 0.75  # the share of renewed contacts that come before the default memory runs out
FEWEST_REPEATS = 5  # fewer show nothing about the kind of table, unless they lie in whole waves
SMALLEST_WAVE = 4
# Panel studies find a third or more of a wave's ties in the next; follow logs list nearly none again.
SHARED_BY_WAVES = 1 / 5


def ties_from_interactions(
    events: Table, memory: int | Literal["forever"] | None = None, *, directed: bool = True
) -> pl.DataFrame:
    """Turn replies, mentions or messages into weighted ties that fade.

    A contact in week s counts in the weeks s ≤ t < s + `memory`. A pair's weight in week t is the sum
    of its contacts that count then. Without any, the pair has no tie.

    Parameters
    ----------
    events
        A row for each contact: `follower`, who made it, `followee`, `week` and optionally its `weight`,
        which is otherwise 1. Equal rows are separate contacts.
    memory
        The weeks for which a contact counts, or "forever". By default, `tie_memory(events)`.
    directed
        False adds up a pair's contacts in both directions. Then pass `directed=False` to the estimators too.

    Returns
    -------
    polars.DataFrame
        A follows table with a row for each pair and week of contact: `follower`, `followee`, `week`,
        `end_week` and `weight`.

    Examples
    --------
    >>> events = {"follower": ["a", "a", "a"], "followee": ["b", "b", "b"], "week": [1, 1, 2]}
    >>> ties_from_interactions(events, memory=2).rows()
    [('a', 'b', 1, 3, 2.0), ('a', 'b', 2, 4, 1.0)]

    References
    ----------
    Kossinets and Watts (2006), "Empirical analysis of an evolving social network".
    """
    contacts = _contacts(events, directed)
    if memory is None:
        memory = _memory(contacts)
    if memory in ("forever", math.inf):
        end_week = pl.lit(None, pl.Int32)
    else:
        end_week = WEEK + check_count('memory, unless it is "forever",', memory, 1)
        if memory + int(contacts["week"].to_numpy().max(initial=0)) > MAX_WEEKS:
            raise InputError(
                f'memory {memory:,} reaches past the limit of {MAX_WEEKS:,} weeks. Use "forever".'
            )
    return contacts.select(*PAIR, "week", end_week.alias("end_week"), "weight")


def tie_memory(events: Table, *, directed: bool = True) -> int:
    """Return the weeks for which a contact should count, judged from the contacts alone.

    This is the upper quartile of the gaps between a pair's successive weeks of contact, so three in four
    renewals come before the tie has lapsed. It is 1 if no pair has contact in two different weeks.

    Parameters
    ----------
    events, directed
        As in `ties_from_interactions`.

    Examples
    --------
    >>> tie_memory({"follower": ["a"] * 5, "followee": ["b"] * 5, "week": [1, 2, 4, 7, 20]})
    3

    References
    ----------
    Kossinets and Watts (2006), "Empirical analysis of an evolving social network".
    """
    return _memory(_contacts(events, directed))


def ties_from_snapshots(waves: Table) -> pl.DataFrame:
    """Turn repeated observations of a whole network into a follows table.

    Week t has the network of the latest wave up to t. So a tie ends at the first wave that lacks it, and
    the last wave holds for any later weeks.

    Parameters
    ----------
    waves
        `follower`, `followee`, the `week` of the wave, and optionally `weight`.

    Returns
    -------
    polars.DataFrame
        The same rows, with the next wave's week as `end_week`.

    Examples
    --------
    >>> ties_from_snapshots({"follower": ["a", "a"], "followee": ["b", "c"], "week": [1, 4]}).rows()
    [('a', 'b', 1, 4), ('a', 'c', 4, None)]

    References
    ----------
    Snijders, van de Bunt and Steglich (2010), "Introduction to stochastic actor-based models for network
    dynamics".
    """
    table = _without_ends(waves, "waves")
    return table.with_columns(end_week=_next_listed(table["week"]))


def refuse_unless_follows(rows: pl.DataFrame, name: str) -> None:
    """Stop if `rows`, taken for follows that were never undone, are plainly waves or interactions.

    `rows` has `follower`, `followee`, `week` and perhaps `time`. Overlapping exports pass: they repeat a
    follow at the same time, or in the same week where there are no times.
    """
    if rows.select(PAIR).n_unique() > (1 - SHARED_BY_WAVES / 2) * rows.height:
        return  # too few repeats for either sign
    weekly = rows.select(*PAIR, "week").unique()
    if "time" in rows.columns:
        events = rows.select(*PAIR, "time").n_unique()
    else:  # the rows of one week are separate events only for a pair that also comes back in another
        recurs = pl.struct(PAIR).is_duplicated()
        events = weekly.filter(~recurs).height + rows.join(weekly.filter(recurs), on=PAIR, how="semi").height
    repeats = events - weekly.select(PAIR).n_unique()
    if not repeats:
        return
    moved_on = weekly.with_columns(week=_next_listed(weekly["week"])).drop_nulls("week")
    shared = moved_on.join(weekly, on=[*PAIR, "week"], how="semi").height
    compared = (moved_on.height + weekly.filter(WEEK.min() < WEEK).height) / 2
    in_waves = (weekly["week"].value_counts()["count"] >= SMALLEST_WAVE).all()
    if shared >= max(SHARED_BY_WAVES * compared, 1 if in_waves else FEWEST_REPEATS):
        sign = f"{shared / compared:.0%} of a week's pairs are listed again in the next"
    elif repeats > max(events / 2, FEWEST_REPEATS - 1):
        sign = f"{repeats / events:.0%} of the rows repeat a pair"
    else:
        return
    raise InputError(
        f"{name} does not look like follows, which are made once and last: {sign}. If it lists the whole "
        "network at each wave, load it with --ties snapshots, or pass it through ties_from_snapshots. If its "
        "rows are replies or other contacts, use --ties interactions, or ties_from_interactions. If they "
        "are follows after all, give --ties follows, or keep only the first row of each pair."
    )


def _without_ends(ties: Table, name: str) -> pl.DataFrame:
    table = check_follows(ties, name)
    if table["end_week"].is_not_null().any():
        raise InputError(f"{name} has an end_week, so it is a follows table already. Use it as it is.")
    return table


def _next_listed(week: pl.Series) -> pl.Series:
    listed = week.unique().sort()
    return listed.shift(-1).gather(listed.search_sorted(week))


def _contacts(events: Table, directed: bool) -> pl.DataFrame:
    table = _without_ends(events, "events")
    if not directed:
        table = table.with_columns(follower=pl.min_horizontal(PAIR), followee=pl.max_horizontal(PAIR))
    weight = pl.col("weight").sum() if "weight" in table.columns else pl.len().cast(pl.Float64)
    return table.group_by(*PAIR, "week").agg(weight=weight).sort(*PAIR, "week")


def _memory(contacts: pl.DataFrame) -> int:
    real = contacts.filter(pl.col("weight") > 0, pl.col("follower") != pl.col("followee"))
    same_pair = pl.all_horizontal(pl.col(PAIR) == pl.col(PAIR).shift())
    gaps = real.select(WEEK.diff().filter(same_pair)).to_series().to_numpy()
    return int(np.quantile(gaps, RENEWED_IN_TIME, method="inverted_cdf")) if len(gaps) else 1
