"""One attribute of the agents, from a table or from a networkx graph's nodes."""

import math

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.tables import Table, check_attributes
from chirplab.network.static import id_series, is_networkx

MOST_CODES = 20


def attribute_table(ties: Table, attributes: Table | None, by: str) -> pl.DataFrame:
    """Return `agent` and the column `by`, with null for every missing value."""
    if not isinstance(by, str) or by == "agent":
        raise InputError(f"by must name one attribute, not {by!r}.")
    if attributes is None:
        values = [value for _, value in ties.nodes(data=by)] if is_networkx(ties) else []
        if all(value is None for value in values):
            raise InputError(f"Nothing gives the agents' {by!r}. Pass attributes, a table of agent and {by}.")
        without_nan = [None if isinstance(value, float) and math.isnan(value) else value for value in values]
        attributes = {"agent": id_series(ties), by: without_nan}
    attributes = attributes.collect() if isinstance(attributes, pl.LazyFrame) else attributes
    table = check_attributes(attributes, [by])
    column = table[by]
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(
            f"attributes: column {by!r} holds {column.dtype}. Give each agent one text or number."
        )
    if column.dtype.is_numeric() and _is_categorical(attributes[by]):
        return table.with_columns(without_markers(column).cast(pl.String))
    return table.with_columns(without_markers(column))


def without_markers(column: pl.Series) -> pl.Series:
    """The attribute with null for NaN, blank text and R's NA. A categorical column keeps "NA"."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return column
    text = column.cast(pl.String)
    is_marker = (
        text.str.strip_chars().is_in(["", "NA"] if column.dtype == pl.String else [""]).fill_null(False)
    )
    text = text.set(is_marker, None)
    if column.dtype == pl.String and (column == "NA").any():  # the markers may be all that made it text
        for dtype in (pl.Int64, pl.Float64):
            if (numbers := text.cast(dtype, strict=False)).null_count() == text.null_count() < len(text):
                return without_markers(numbers)
    return text


def _is_categorical(column: object) -> bool:
    """Whether pandas or Arrow marks a column as groups; polars forgets that when they are numbers."""
    kind = str(getattr(column, "dtype", getattr(column, "type", "")))
    return kind.startswith(("category", "dictionary"))


def is_quantity(values: pl.Series) -> bool:
    """Whether a column is best taken as a number; two different numbers are the codes of two groups."""
    return values.dtype.is_numeric() and values.drop_nulls().n_unique() > 2


def may_be_codes(values: pl.Series) -> bool:
    """Whether a quantity has a few whole numbers that agents share, as both codes and rating scales do."""
    known = values.drop_nulls().cast(pl.Float64)
    distinct = known.unique().to_numpy()
    if len(distinct) > MOST_CODES or (distinct % 1).any():
        return False
    return len(distinct) <= len(known) / 2 or (
        len(distinct) < len(known) and abs(distinct).max() <= MOST_CODES
    )
