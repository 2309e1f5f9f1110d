"""CSV and JSON Lines through the standard library: finding the header, and reading row by row.

DuckDB reads these files far faster, but cannot always name a bad line, and stops at mixed line ends,
other encodings and half an emoji.
"""

import csv
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_NESTING, MAX_RECORD_BYTES
from chirplab.ingest.readers.schema import Schema, name_key

COMPRESSIONS = {
    **dict.fromkeys([".gz", ".gzip"], "gzip"),
    **dict.fromkeys([".zst", ".zstd"], "zstd"),
    ".bz2": "bz2",
    ".xz": "xz",
    ".zip": "zip",
}
DELIMITERS = ",;\t|"
HEAD_LINES = 100
TOO_LONG = f"is longer than the limit of {MAX_RECORD_BYTES // 2**20} MB"
JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None)

# A line's number, its values, and what is wrong with it; a faulty line has its own text as the one value.
Record = tuple[int, Sequence[str | None], str | None]


@dataclass(frozen=True)
class Layout:
    """Where a delimited file's table begins. `skip` counts the lines up to the end of the header."""

    header: tuple[str, ...]
    delimiter: str
    skip: int
    spaced: bool  # spaces follow, or are, the delimiter
    uneven: bool  # those lines have mixed ends or may share a quoted cell, so DuckDB would miscount them


def compression(path: Path) -> str:
    """How a file is packed, by its name; empty if it is not."""
    return COMPRESSIONS.get(path.suffix.lower(), "")


def lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield a file's lines, unpacked and decoded, in bounded memory."""
    number = 0
    try:
        with io.TextIOWrapper(_unpacked(path), encoding, "surrogatepass", newline="") as text:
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
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}. If it is cut short, copy it again.") from error


def _unpacked(path: Path) -> IO[bytes]:
    if compression(path) == "xz":
        return lzma.open(path)
    if compression(path) != "zip":
        return pa.input_stream(path, compression(path) or None)
    with zipfile.ZipFile(path) as archive:  # the file stays open for as long as its member does
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/") and name[-1] != "/"]
        if len(names) != 1 or names[0].endswith((".parquet", ".xlsx")):
            raise InputError(f"{path} does not hold exactly one text file. Unpack it.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:
            raise InputError(f"{path} is locked, or packed in an unusual way. Unpack it.") from error


def find_layout(path: Path, schema: Schema, encoding: str) -> Layout:
    """The header is the first line in which some delimiter parts all the required columns."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    head = [line[:100_000] for line in islice(lines(path, encoding), HEAD_LINES)]
    if not "".join(head).strip():
        raise InputError(f"{path} is empty. Export it again, or leave it out.")
    if "\0" in head[0]:
        raise InputError(
            f"{path} is not {encoding.upper()} text. Name its encoding, such as --encoding utf-16."
        )
    tried = []
    for marks in (DELIMITERS, " "):
        for above in range(len(head)):
            layouts = [_layout(head, above, mark) for mark in marks]
            fitting = [
                layout
                for layout in layouts
                if schema.match(layout.header) and not schema.missing(layout.header)
            ]
            if fitting:
                return max(fitting, key=lambda layout: len(layout.header))
            tried += layouts
    # With no names to go by, it is the first line that is as wide as the rows below it.
    filled = [layout for layout in tried if any(layout.header)]
    return next((layout for layout in filled if _heads_a_table(layout, head)), filled[0])


def _layout(head: Sequence[str], above: int, delimiter: str) -> Layout:
    """The layout if the header comes after `above` lines."""
    line = head[above].removeprefix("# ")
    rows = csv.reader([line, *head[above + 1 :]], delimiter=delimiter, skipinitialspace=True)
    names = next(rows)
    spaced = delimiter == " " or line.count(delimiter + " ") >= max(len(names) - 1, 1)
    ends = {text[len(text.rstrip("\r\n")) :] for text in head[: above + 2]} - {""}
    uneven = len(ends) > 1 or rows.line_num > 1 or '"' in "".join(head[:above])
    return Layout(tuple(name.strip() for name in names), delimiter, above + rows.line_num, spaced, uneven)


def _heads_a_table(layout: Layout, head: Sequence[str]) -> bool:
    below = csv.reader(head[layout.skip : layout.skip + 5], delimiter=layout.delimiter, skipinitialspace=True)
    widths = {len(row) for row in below if any(row)}
    return sum(map(bool, layout.header)) > 1 and widths == {len(layout.header)}


def csv_records(path: Path, layout: Layout, encoding: str) -> Iterator[Record]:
    rows = csv.reader(
        islice(lines(path, encoding), layout.skip, None),
        delimiter=layout.delimiter,
        skipinitialspace=layout.spaced,
        strict=True,
    )
    width = len(layout.header)
    named = max((place + 1 for place, name in enumerate(layout.header) if name), default=0)
    while True:
        line = layout.skip + rows.line_num + 1
        try:
            values = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            # Past an open quote nobody can tell where rows end, so this is never just one bad row.
            problem = (
                TOO_LONG + ", or has an open quote" if "limit" in str(error) else "has a stray or open quote"
            )
            raise InputError(
                f"{path}, line {line} {problem}. Put the field in quotes, and double each quote inside it."
            ) from error
        if not any(map(str.strip, values)):
            continue
        if len(values) < named or any(map(str.strip, values[named:])):
            yield (
                line,
                [layout.delimiter.join(values)],
                f"does not have the header's {width} fields, but {len(values)}",
            )
        else:
            yield line, values, None


def json_objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Yield each line's object, with numbers as written, or the line itself if it is not one."""
    for number, line in enumerate(lines(path, encoding), 1):
        if line.isspace():
            continue
        if is_too_deep(line):
            raise InputError(
                f"{path}, line {number} is nested past the limit of {MAX_NESTING} levels. Flatten it."
            )
        try:
            found = JSON.decode(line)
        except ValueError:
            found = None
        yield number, found if isinstance(found, dict) else line.strip()


def is_too_deep(line: str) -> bool:
    try:
        return line.count("[") + line.count("{") > MAX_NESTING and _depth(JSON.decode(line)) > MAX_NESTING
    except ValueError:
        return False
    except RecursionError:
        return True


def json_header(path: Path, encoding: str, limit: int | None) -> list[str]:
    """The keys of the first `limit` objects, each in its first spelling."""
    keys: dict[str, str] = {}
    problem = "is empty. Export it again"
    for _, found in islice(json_objects(path, encoding), limit):
        problem = "is not JSON Lines. Write one JSON object on each line"
        for key in found if isinstance(found, dict) else ():
            keys.setdefault(name_key(key), key)
    if not keys:
        raise InputError(f"{path} {problem}.")
    return list(keys.values())


def json_records(path: Path, header: Sequence[str], used: Iterable[int], encoding: str) -> Iterator[Record]:
    """Yield the values at the `used` places of `header`; the other places stay empty."""
    wanted = {name_key(header[place]): place for place in used}
    places: dict[str, int | None] = {}
    for line, found in json_objects(path, encoding):
        if isinstance(found, str):
            yield line, [found], "is not one JSON object"
            continue
        values: list[str | None] = [None] * len(header)
        for key, value in found.items():
            if key not in places:
                places[key] = wanted.get(name_key(key))
            if (place := places[key]) is not None and value is not None:
                values[place] = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        yield line, values, None


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [inner for item in level for inner in (item.values() if isinstance(item, dict) else item)]
    return depth
