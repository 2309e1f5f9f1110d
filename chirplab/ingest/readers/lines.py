"""A text file line by line, for what DuckDB cannot do: number lines, decode, unpack, mend half an emoji."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

from chirplab.core.compression import unpacked
from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_RECORD_BYTES

TOO_LONG = f"is longer than the limit of {MAX_RECORD_BYTES // 2**20} MB"

# A line's number; what is wrong with it and its text, if anything is; and its values, by place.
Line = tuple[int, str | None, str | None, Mapping[int, str | None]]


def lines(path: Path, encoding: str) -> Iterator[str]:
    number = 0
    try:
        with unpacked(path) as file, io.TextIOWrapper(file, encoding, "surrogatepass", newline="") as text:
            while line := text.readline(MAX_RECORD_BYTES + 1):
                number += 1
                if len(line) > MAX_RECORD_BYTES:
                    raise InputError(f"{path}, line {number} {TOO_LONG}. Shorten or remove it.")
                yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{path} is not {encoding.upper()} text, near line {number + 1}. Save it as UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
