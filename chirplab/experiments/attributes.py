"""Users' tables of personas and distributions, checked for slips that would silently make new groups."""

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.tables import text_among_numbers
from chirplab.generation.options import Source
from chirplab.ingest.readers.reader import TOTALS, read_table
from chirplab.ingest.readers.schema import name_key


def read_attributes(source: Source, schema: str, name: str) -> pl.DataFrame:
    """Columns hold numbers or text, under lower-case names, so that Race in one table is race in the next."""
    table = read_table(source, schema).rename(name_key)
    return pl.DataFrame([_checked(column, name) for column in table if column.null_count() < table.height])


def _checked(column: pl.Series, name: str) -> pl.Series:
    if column.dtype.is_nested():
        raise InputError(f"{name}: column {column.name!r} holds lists or records. Write its values as text.")
    if column.dtype.is_numeric():
        return column if column.dtype.is_integer() else column.cast(pl.Float64).fill_nan(None)
    text = column.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)
    folded = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".:")
    if folded[-1] in TOTALS:
        raise InputError(f"{name} ends in a row of totals. Remove it.")
    if column.name == "id":
        return text
    if (stray := text_among_numbers(text)) is not None:
        raise InputError(
            f"{name}: column {column.name!r} holds numbers, but also {stray!r}. "
            "Write each number like 1234.5 or leave it blank; write categories as words."
        )
    if (respelt := text.filter(text.is_first_distinct() & ~folded.is_first_distinct())).len():
        first = text.filter(folded == folded[text.index_of(respelt[0]) or 0])[0]
        raise InputError(
            f"{name}: column {column.name!r} has both {first!r} and {respelt[0]!r}. Use one spelling."
        )
    return text
