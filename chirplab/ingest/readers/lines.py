"""A file line by line, for what DuckDB cannot do: number lines, decode, unpack, mend half an emoji."""

import io
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from chirplab.core.compression import unpacked
from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_NESTING, MAX_RECORD_BYTES
from chirplab.ingest.readers.schema import Schema
from chirplab.ingest.readers.workbook import sheet_rows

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
    schema: Schema

    @property
    def unit(self) -> str:
        return {"parquet": "row", "workbook": "row", "array": "record"}.get(self.format, "line")

    def place(self, number: int) -> str:
        return f"{self.path}, {self.unit} {number}"

    def __iter__(self) -> Iterator[str]:
        number = 0
        if self.format == "workbook":
            lines = sheet_rows(self.path, self.schema)
        else:
            lines = self._array_items() if self.format == "array" else self._lines()
        try:
            for number, line in enumerate(lines, 1):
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
