"""Checks on the plain tables that users pass to measures and estimators."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_WEEKS

Table = Any  # polars, pandas or Arrow, or a dict of columns

NOISE_COLUMNS = ("std_error", "n_posts")  # optional, beside a score

_LARGEST_EXACT_FLOAT: dict[pl.DataType, int] = {pl.Float32(): 2**24, pl.Float64(): 2**53}


def as_frame(table: Table, name: str, columns: Sequence[str], optional: Sequence[str] = ()) -> pl.DataFrame:
    """Return the named columns as a polars frame; other columns are never converted."""
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    present = column_names(table, name)
    if missing := [column for column in columns if column not in present]:
        raise InputError(
            f"{name} has no column {', '.join(map(repr, missing))}. It needs {', '.join(columns)}; "
            f"it has {', '.join(map(str, present)) or 'none'}. Rename the columns."
        )
    wanted = dict.fromkeys([*columns, *(column for column in optional if column in present)])
    series = [_as_series(table[column], name, column) for column in wanted]
    if len({len(values) for values in series}) > 1:
        raise InputError(f"The columns of {name} differ in length. Give each one value for each row.")
    return pl.DataFrame(series)


def column_names(table: Table, name: str) -> list[str]:
    """Return the columns of any accepted kind of table."""
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, pl.LazyFrame):
        return table.collect_schema().names()
    for attribute in ("column_names", "columns"):
        if hasattr(table, attribute):
            return list(getattr(table, attribute))
    raise InputError(f"{name} must be a polars, pandas or Arrow table, not {type(table).__name__}.")


def _as_series(values: Any, name: str, column: str) -> pl.Series:
    try:
        if isinstance(values, list):
            import pyarrow

            values = pyarrow.array(values)  # unlike polars, takes [1, 1.5] and still refuses [1, "a"]
        return pl.Series(column, values)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name}: column {column!r} mixes types. Convert it to one, such as text."
        ) from error


def refuse_rows(values: pl.Series, bad: pl.Series, name: str, problem: str, cure: str) -> None:
    """Stop at the first row where `bad` is true; rows count from 0, as in the user's frame."""
    if bad.any():
        row = bad.arg_true()[0]
        others = f" (and {bad.sum() - 1:,} more)" if bad.sum() > 1 else ""
        raise InputError(f"{name}, row {row}{others}: {values.name} {values[row]!r} {problem}. {cure}")


def check_ids(ids: pl.Series, name: str) -> pl.Series:
    """Return ids as integers or text, with none missing or rounded."""
    cure = "Give every row an id, or drop the row."
    refuse_rows(ids, ids.is_null(), name, "is missing", cure)
    if ids.dtype.is_float():
        refuse_rows(ids, ids.is_nan(), name, "is missing", cure)
        inexact = (ids != ids.floor()) | (ids.abs() >= _LARGEST_EXACT_FLOAT.get(ids.dtype, 0))
        refuse_rows(
            ids, inexact, name, "is not an exact id", "Read ids as text or integers, never as floats."
        )
        return ids.cast(pl.Int64)
    if ids.dtype.is_integer():
        return ids
    if ids.is_empty() or ids.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = ids.cast(pl.String)
        refuse_rows(text, text == "", name, "is blank", cure)
        return text
    raise InputError(f"{name}: column {ids.name!r} holds {ids.dtype}. Ids must be text or integers.")


def common_ids(*columns: pl.Series) -> list[pl.Series]:
    """Bring id columns to one type, so that 7 in one table is "7" in another."""
    if len({column.dtype for column in columns}) == 1:
        return list(columns)
    small_integers = all(column.dtype.is_integer() and column.dtype != pl.UInt64 for column in columns)
    return [column.cast(pl.Int64 if small_integers else pl.String) for column in columns]


def check_numbers(values: pl.Series, name: str) -> pl.Series:
    """Return finite floats, with null for a gap (null or NaN)."""
    if not (values.dtype.is_numeric() or values.dtype == pl.Boolean or values.null_count() == len(values)):
        raise InputError(f"{name}: column {values.name!r} holds {values.dtype}. Convert it to numbers.")
    numbers = values.cast(pl.Float64).fill_nan(None)
    refuse_rows(
        numbers, numbers.is_infinite(), name, "is infinite", "Use a finite number, or null for a gap."
    )
    return numbers


def check_weeks(values: pl.Series, name: str, gaps_allowed: bool = False) -> pl.Series:
    """Return week numbers as integers from 1 to the limit."""
    weeks = values if values.dtype in (pl.Int32, pl.Int64) else check_numbers(values, name)
    if not gaps_allowed:
        refuse_rows(values, weeks.is_null(), name, "is missing", "Give every row a week, or drop the row.")
    refuse_rows(values, (weeks < 1) | (weeks != weeks.floor()), name, "is not a week", "Weeks are 1, 2, 3, …")
    past_limit = f"is past the limit of {MAX_WEEKS:,} weeks"
    refuse_rows(values, weeks > MAX_WEEKS, name, past_limit, "Number the weeks from 1, not by date.")
    return weeks.cast(pl.Int32)


def check_edges(edges: Table, name: str = "edges") -> pl.DataFrame:
    """Return `follower` and `followee`, with ids of one type, and any `weight`."""
    frame = as_frame(edges, name, ["follower", "followee"], ["weight"])
    checked = frame.with_columns(
        common_ids(check_ids(frame["follower"], name), check_ids(frame["followee"], name))
    )
    if "weight" not in frame.columns:
        return checked
    weight = check_numbers(frame["weight"], name)
    cure = "Give every tie a positive weight, or 0 for no tie."
    refuse_rows(frame["weight"], weight.is_null(), name, "is missing", cure)
    refuse_rows(frame["weight"], weight < 0, name, "is negative", cure)
    return checked.with_columns(weight)


def check_follows(follows: Table, name: str = "follows") -> pl.DataFrame:
    """Return `follower`, `followee`, `week`, `end_week` (null while the tie lasts) and any `weight`."""
    frame = as_frame(follows, name, ["follower", "followee", "week"], ["end_week", "weight"])
    week = check_weeks(frame["week"], name)
    ends = frame.get_column("end_week", default=pl.repeat(None, frame.height, dtype=pl.Int32, eager=True))
    end_week = check_weeks(ends.alias("end_week"), name, gaps_allowed=True)
    cure = "end_week is the first week without the tie; use null for a tie that lasts."
    refuse_rows(end_week, end_week < week, name, "comes before the tie's week", cure)
    table = check_edges(frame, name).with_columns(week, end_week)
    return table.select(pl.exclude("weight"), pl.col("^weight$"))


def check_agent_weeks(
    table: Table, name: str, columns: Sequence[str], repeat: str, cure: str
) -> pl.DataFrame:
    """Return `agent`, `week` and the numeric `columns`. `repeat` and `cure` word a repeated agent-week."""
    frame = as_frame(table, name, ["agent", "week", *columns])
    checked = frame.with_columns(
        check_ids(frame["agent"], name),
        check_weeks(frame["week"], name),
        *(check_numbers(frame[column], name) for column in columns),
    )
    repeated = checked.select(~pl.struct("agent", "week").is_first_distinct()).to_series()
    refuse_rows(checked["agent"], repeated, name, repeat, cure)
    return checked


def check_scores(scores: Table, optional: Sequence[str] = ()) -> pl.DataFrame:
    """Return `agent`, `week`, `score` (null for a gap) and any `optional` numbers, once an agent-week."""
    if isinstance(scores, pl.LazyFrame):
        scores = scores.collect()
    columns = ["score", *(column for column in optional if column in column_names(scores, "scores"))]
    cure = "Remove duplicate agent-weeks, or average them."
    return check_agent_weeks(scores, "scores", columns, "has a second score for one week", cure)


def check_noisy_scores(scores: Table) -> pl.DataFrame:
    """As `check_scores`, with `std_error` and `n_posts` if some score has them; both are null in a gap."""
    table = check_scores(scores, NOISE_COLUMNS)
    table = table.with_columns(pl.when(pl.col("score").is_not_null()).then(pl.exclude("agent", "week")))
    table = table.drop(name for name in table.columns[3:] if table[name].null_count() == table.height)
    cure = "Use null where it is unknown."
    if "std_error" in table.columns:
        refuse_rows(table["std_error"], table["std_error"] < 0, "scores", "is negative", cure)
    if "n_posts" in table.columns:
        refuse_rows(table["n_posts"], table["n_posts"] <= 0, "scores", "is not above 0", cure)
    return table


def check_attributes(attributes: Table, columns: Sequence[str], name: str = "attributes") -> pl.DataFrame:
    """Return `agent` and the named attributes, one row for each agent."""
    frame = as_frame(attributes, name, ["agent", *columns])
    agents = check_ids(frame["agent"], name)
    refuse_rows(agents, ~agents.is_first_distinct(), name, "is repeated", "Keep one row for each agent.")
    return frame.with_columns(agents)


def text_among_numbers(column: pl.Series) -> str | None:
    """The first value that is no number, in a text column that holds mostly numbers."""
    is_number = column.str.contains(r"^[-+]?[0-9]+([.,][0-9]+)?$")
    return column.filter(~is_number)[0] if column.count() / 2 < is_number.sum() < column.count() else None
