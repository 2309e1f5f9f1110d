"""A spreadsheet's rows, as lines of CSV."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, load_workbook

from chirplab.core.errors import InputError
from chirplab.ingest.readers.schema import HEAD_LINES, Schema


def sheet_rows(path: Path, schema: Schema) -> Iterator[str]:
    """Read the sheet that is named after the table, or else the only one that has its columns."""
    try:
        with load_workbook(path) as book:
            every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            sheets = [sheet for sheet in every if sheet.height]
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}. Save it as CSV.") from error
    named = [sheet for sheet in sheets if sheet.name.strip().lower() == schema.name]
    fitting = [
        sheet
        for sheet in sheets
        if any(schema.fits([*map(str, row)]) for row in sheet.to_python(nrows=HEAD_LINES))
    ]
    chosen = named or fitting or sheets
    if chosen[1:]:
        raise InputError(
            f"{path} has several sheets: {', '.join(sheet.name for sheet in chosen)}. "
            f"Name the one to read {schema.name!r}, or save it alone."
        )
    for row in chosen[0].to_python(skip_empty_area=False) if chosen else ():
        line = io.StringIO()
        csv.writer(line).writerow(map(_as_shown, row))
        yield line.getvalue()


def _as_shown(cell: object) -> object:
    """A sheet holds every number as a float, to 15 digits; a longer id is written so that it is refused."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell) if abs(cell) < 1e15 else f"{cell:.14e}"
    return cell
