"""A file line by line, for what DuckDB cannot do: number lines, decode, unpack, mend half an emoji."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from chirplab.core.compression import unpacked
from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_NESTING, MAX_RECORD_BYTES

TOO_LONG = f"is longer than the limit of {MAX_RECORD_BYTES // 2**20} MB"
TOO_DEEP = f"is nested past the limit of {MAX_NESTING} levels"

# A line's number; what is wrong with it and its text, if anything is; and its values, by place.
Line = tuple[int, str | None, str | None, Mapping[int, str | None]]


@dataclass(frozen=True)
class TextFile:
    """Iterates over lines. A workbook's rows are lines of CSV, and an array's items lines of JSON."""

    path: Path
    format: str
    encoding: str
    table: str

    @property
    def unit(self) -> str:
        return {"parquet": "row", "workbook": "row", "array": "record"}.get(self.format, "line")

    def place(self, number: int) -> str:
        return f"{self.path}, {self.unit} {number}"

    def __iter__(self) -> Iterator[str]:
        number = 0
        read = {"workbook": self._sheet_rows, "array": self._array_items}.get(self.format, self._lines)
        try:
            for number, line in enumerate(read(), 1):
                if len(line) > MAX_RECORD_BYTES:
                    raise InputError(f"{self.place(number)} {TOO_LONG}. Shorten or remove it.")
                yield line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError) and self.unit == "line":
                number += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.path} is not {self.encoding.upper()} text, near {self.unit} {number + 1}. Save it as "
                "UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
            ) from error

    def _lines(self) -> Iterator[str]:
        with unpacked(self.path) as file, io.TextIOWrapper(file, self.encoding, "surrogatepass", "") as text:
            while line := text.readline(MAX_RECORD_BYTES + 1):
                yield line

    def _array_items(self) -> Iterator[str]:
        import ijson

        number, encoding = 0, "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with unpacked(self.path) as file, io.TextIOWrapper(file, encoding) as text:
                for item in ijson.items(SimpleNamespace(read=lambda size: text.read(size).encode()), "item"):
                    yield json.dumps(item, default=float)
                    number += 1
        except RecursionError as error:
            raise InputError(f"{self.place(number + 1)} {TOO_DEEP}. Flatten it.") from error
        except ijson.JSONError as error:
            problem = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"{self.place(number + 1)} is not valid JSON ({problem}). Correct it."
            ) from error

    def _sheet_rows(self) -> Iterator[str]:
        """The only sheet with anything in it, or else the one that is named after the table."""
        import python_calamine

        try:
            with python_calamine.load_workbook(self.path) as book:
                every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
                sheets = [sheet for sheet in every if sheet.height]
        except python_calamine.CalamineError as error:
            raise InputError(f"Cannot read {self.path} as a workbook: {error}. Save it as CSV.") from error
        chosen = [sheet for sheet in sheets if sheet.name.strip().lower() == self.table] or sheets
        if chosen[1:]:
            raise InputError(
                f"{self.path} has several sheets: {', '.join(sheet.name for sheet in chosen)}. "
                f"Name the one to read {self.table!r}, or save it alone."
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
