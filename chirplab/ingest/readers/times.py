"""Choosing how a file's times are read."""

import duckdb

from chirplab.core.errors import InputError
from chirplab.ingest.database import Database, first_line

UNIX_SECONDS = "unix"
CLOCKS = [
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %I:%M:%S %p",
    ", %H:%M:%S",
    ", %I:%M:%S %p",
]


def _with_clocks(*dates: str) -> list[str]:
    return [date + clock for date in dates for clock in CLOCKS]


UNAMBIGUOUS = [
    *_with_clocks("%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%Y-%m-%d"),
    "%Y%m%dT%H%M%S",
    "%a %b %d %H:%M:%S %Y",
]
DAY_FIRST = _with_clocks("%d/%m/%Y", "%d-%m-%Y")
MONTH_FIRST = _with_clocks("%m/%d/%Y", "%m-%d-%Y")


def time_reading(database: Database, name: str, kind: str, time_format: str | None) -> tuple[str, list[str]]:
    """The SQL that reads `raw_time`, a column of type `kind` in the view `raw`, and its date formats."""
    if kind == "TIMESTAMP WITH TIME ZONE":
        return "from_instant(raw_time)", UNAMBIGUOUS
    if kind.startswith(("TIMESTAMP", "DATE")):
        return "from_clock(raw_time::TIMESTAMP)", UNAMBIGUOUS
    if time_format and (reading := _users_reading(database, time_format)):
        return reading, [time_format]
    if kind.endswith(("INT", "INTEGER", "DOUBLE")) or kind.startswith("DECIMAL"):
        return "from_unix(raw_time)", UNAMBIGUOUS
    return "from_text(raw_time::VARCHAR)", UNAMBIGUOUS + _date_order(database, name)


def _users_reading(database: Database, time_format: str) -> str | None:
    """One format serves all logs, so it applies only to the files that it fits."""
    if time_format == UNIX_SECONDS:
        reading = "plausible(try_cast(try_cast(raw_time AS DOUBLE) * 1e6 AS BIGINT))"
        return reading if database.row("sample_times", formats=["%Y"])[1] else None
    convert = "from_instant" if "%z" in time_format.lower() else "from_clock"
    try:
        fits = database.row("sample_times", formats=[time_format])[0]
    except duckdb.InvalidInputException as error:
        if "format specifier" not in str(error):
            raise
        raise InputError(
            f"--time-format {time_format!r} is not a strptime pattern such as '%d/%m/%Y %H:%M'. "
            f"{first_line(error)}."
        ) from error
    return f"{convert}(try_strptime(as_text(raw_time), getvariable('date_formats')))" if fits else None


def _date_order(database: Database, name: str) -> list[str]:
    """Whether 03/04/2023 is in April or March, if other dates in the file settle it."""
    if not database.row("sample_times", formats=DAY_FIRST + MONTH_FIRST)[0]:
        return []
    counts = database.run("date_order", day_first=DAY_FIRST, month_first=MONTH_FIRST)
    only_day_first, only_month_first, example = counts.fetchall()[0]
    if example is not None and bool(only_day_first) == bool(only_month_first):
        day, month = (_format_of(database, example, formats) for formats in (DAY_FIRST, MONTH_FIRST))
        raise InputError(
            f"{name}: the date {example!r} is ambiguous. Give --time-format '{day}' if the day comes first, "
            f"or --time-format '{month}' if the month does."
        )
    return DAY_FIRST if only_day_first >= only_month_first else MONTH_FIRST


def _format_of(database: Database, example: str, formats: list[str]) -> str:
    fits = "SELECT try_strptime($example, $pattern) IS NOT NULL"
    return next(
        pattern
        for pattern in formats
        if database.connection.execute(fits, {"example": example, "pattern": pattern}).fetchall()[0][0]
    )
