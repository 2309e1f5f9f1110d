"""Settling a study's calendar, and catching the stray date that would stretch it."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_WEEKS
from chirplab.store.manifest import Calendar

DAY = 86_400_000_000  # in microseconds
UNDATED = Calendar("2000-01-03")  # lets numbered weeks go through the queries that take times
NO_END = 2**62
LAST_TIME = 253_402_246_800_000_000  # 09:00 UTC on 9999-12-31: Python has a date for it in every zone
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A silence is suspect if it lasts a year and longer than the active time, and few events lie beyond it.
SUSPECT_DAYS, SUSPECT_SHARE, IMPOSSIBLE_DAYS = 365, 0.2, 20 * 365


def check_zone(name: str) -> str:
    if name != "UTC" and name not in available_timezones():
        raise InputError(f"Unknown time zone {name!r}. Give an IANA name, such as America/Chicago or UTC.")
    return name


def midnight(day: date, time_zone: str) -> int:
    """When `day` begins, in Unix microseconds."""
    return (datetime.combine(day, time(), ZoneInfo(time_zone)) - EPOCH) // timedelta(microseconds=1)


def end_time(end: str | None, time_zone: str) -> int:
    """The first instant after the last day that counts."""
    return midnight(date.fromisoformat(end) + timedelta(days=1), time_zone) if end else NO_END


def local_date(micros: int, time_zone: str) -> date:
    return (EPOCH + timedelta(microseconds=min(micros, LAST_TIME))).astimezone(ZoneInfo(time_zone)).date()


def week_of(day: date, calendar: Calendar) -> int:
    return (day - date.fromisoformat(calendar.start)).days // calendar.period + 1


def settle_calendar(
    days: pl.DataFrame,
    start: str | None,
    end: str | None,
    time_zone: str,
    period: int,
    place: Callable[[int], str],
) -> Calendar:
    """`days` holds each day's `first` and `last` time and its `events`; `place` names the row with a time."""
    inside = days.filter(pl.col("first") < end_time(end, time_zone))
    if inside.is_empty():
        began = f" They begin on {local_date(days['first'][0], time_zone)}." if days.height else ""
        raise InputError(
            f"The logs have no usable rows{f' up to --end {end}' if end else ''}.{began} Check the dates."
        )
    if start and end and end < start:
        raise InputError(f"--end {end} comes before the start, {start}. Give a later --end.")
    counted = (
        inside.filter(pl.col("last") >= midnight(date.fromisoformat(start), time_zone)) if start else inside
    )
    _refuse_stray_dates(counted, start, end, time_zone, place)
    first = local_date(inside["first"][0], time_zone)
    calendar = Calendar(start or (first - timedelta(days=first.weekday())).isoformat(), time_zone, period)
    last = local_date(min(inside["last"][-1], end_time(end, time_zone) - 1), time_zone)
    if (weeks := week_of(last, calendar)) > MAX_WEEKS:
        raise InputError(
            f"From {calendar.start} to {last} there are {weeks:,} weeks, past the limit of {MAX_WEEKS:,}. "
            "Narrow them with --start and --end, or give a longer --period."
        )
    return calendar


def _refuse_stray_dates(
    days: pl.DataFrame, start: str | None, end: str | None, time_zone: str, place: Callable[[int], str]
) -> None:
    active_days = 7 * (days["first"] // (7 * DAY)).n_unique()
    silences = days.select(
        before=pl.col("last"),
        after=pl.col("first").shift(-1),
        share=pl.col("events").cum_sum() / pl.col("events").sum(),
    ).filter(pl.col("after") - pl.col("before") > max(SUSPECT_DAYS, active_days) * DAY)
    for before, after, share in silences.iter_rows():
        if min(share, 1 - share) > SUSPECT_SHARE and after - before < IMPOSSIBLE_DAYS * DAY:
            continue
        earlier, later = local_date(before, time_zone), local_date(after, time_zone)
        empty = f"which would make {(later - earlier).days // 7:,} empty weeks. Correct it, or give"
        early = share <= 0.5 or earlier.year <= 1970
        if early and not start:
            monday = later - timedelta(days=later.weekday())
            raise InputError(
                f"{place(before)} is dated {earlier} and the next event {later}, {empty} --start {monday}."
            )
        if not early and not end:
            raise InputError(
                f"{place(after)} is dated {later} and the event before it {earlier}, {empty} --end {earlier}."
            )
