"""Tables as CSV."""

import polars as pl


def csv_text(table: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    header = _defused(pl.Series(table.columns, dtype=pl.String))
    columns = [_defused(column) if column.dtype == pl.String else column for column in table]
    return pl.DataFrame(dict(zip(header, columns, strict=True))).write_csv(include_bom=True)


def _defused(text: pl.Series) -> pl.Series:
    return text.str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
