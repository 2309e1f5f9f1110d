"""Choosing how a file's times are read."""

from collections.abc import Mapping, Sequence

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


def time_readings(
    database: Database, name: str, types: Mapping[str, str], time_format: str | None
) -> tuple[dict[str, str], list[str]]:
    """The SQL that reads each time column of the view `raw`, given their types; and the date formats.

    The user's `time_format` must be in the variable of that name.
    """
    readings, texts = {}, []
    for column, kind in types.items():
        raw = f"raw_{column}"
        if kind == "TIMESTAMP WITH TIME ZONE":
            readings[column] = f"from_instant({raw})"
        elif kind.startswith(("TIMESTAMP", "DATE")):
            readings[column] = f"from_clock({raw}::TIMESTAMP)"
        elif time_format and (reading := _users_reading(database, raw, time_format)):
            readings[column] = reading
        elif kind.endswith(("INT", "INTEGER", "DOUBLE")) or kind.startswith("DECIMAL"):
            readings[column] = f"from_unix({raw})"
        else:
            readings[column] = f"from_text({raw}::VARCHAR)"
            texts.append(raw)
    return readings, UNAMBIGUOUS + (_date_order(database, name, texts) if texts else [])


def _show_times(database: Database, columns: Sequence[str]) -> None:
    """Make the view `times`, with one `value` for each time in the columns."""
    values = ", ".join(f"{raw}::VARCHAR" for raw in columns)
    database.connection.execute(
        f"""CREATE OR REPLACE VIEW times AS SELECT plainly_spaced(written) AS value
        FROM (SELECT unnest([{values}]) AS written FROM raw) WHERE written IS NOT NULL"""
    )


def _users_reading(database: Database, raw: str, time_format: str) -> str | None:
    """One format serves all logs, so it applies only to the columns that it fits."""
    _show_times(database, [raw])
    if time_format == UNIX_SECONDS:
        reading = f"plausible(try_cast(try_cast({raw} AS DOUBLE) * 1e6 AS BIGINT))"
        return reading if database.row("sample_times", formats=["%Y"])[1] else None
    convert = "from_instant" if "%z" in time_format.lower() else "from_clock"
    try:
        fits = database.row("sample_times", formats=[" ".join(time_format.split())])[0]
    except duckdb.InvalidInputException as error:
        if "format specifier" not in str(error):
            raise
        raise InputError(
            f"--time-format {time_format!r} is not a strptime pattern such as '%d/%m/%Y %H:%M'. "
            f"{first_line(error)}."
        ) from error
    pattern = "plainly_spaced(getvariable('time_format'))"
    return f"{convert}(try_strptime(plainly_spaced({raw}::VARCHAR), {pattern}))" if fits else None


def _date_order(database: Database, name: str, columns: Sequence[str]) -> list[str]:
    """Whether 03/04/2023 is in April or March, if other dates in the file settle it."""
    _show_times(database, columns)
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
