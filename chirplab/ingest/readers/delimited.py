"""Delimited text: where its table begins, and its rows one by one.

DuckDB's sniffer is of no use here: it takes a title for the header, and passes over a commented one.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise, product

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_RECORD_BYTES
from chirplab.ingest.readers.lines import TOO_LONG, Line, TextFile
from chirplab.ingest.readers.schema import HEAD_LINES

DELIMITERS = (",;\t|", " ")  # spaces are the last resort
MISSING = "NA"  # as R writes it, without quotes
_QUOTED_MISSING = re.compile(rf'(?<!")"{MISSING}"(?!")')
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


@dataclass(frozen=True)
class Layout:
    """Where a delimited file's table begins. `skip` counts the lines up to the end of the header."""

    header: tuple[str, ...]
    delimiter: str
    skip: int
    spaced: bool  # spaces follow, or are, the delimiter
    uneven: bool  # those lines have mixed ends or may share a quoted cell, so DuckDB would miscount them


def find_layout(text: TextFile) -> Layout | None:
    """The header is the first line in which some delimiter parts all the required columns. None if empty."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    head = [line[:100_000] for line in islice(text, HEAD_LINES)]
    if not "".join(head).strip():
        return None
    if "\0" in head[0]:
        raise InputError(
            f"{text.path} is not {text.encoding.upper()} text. Name its encoding, such as --encoding utf-16."
        )
    tried = []
    for marks, above in product(DELIMITERS, range(len(head))):
        layout = max((_layout(head, above, mark) for mark in marks), key=lambda layout: len(layout.header))
        if text.schema.fits(layout.header):
            return layout
        if any(layout.header):
            tried.append(layout)
    # With no names to go by, it is the first line that is as wide as the rows below it.
    return next((layout for layout in tried if _heads_a_table(layout, head)), tried[0] if tried else None)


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


def delimited_rows(text: TextFile, layout: Layout) -> Iterator[Line]:
    rows = csv.reader(
        _with_usual_quoting(text, layout),
        delimiter=layout.delimiter,
        skipinitialspace=layout.spaced,
        strict=True,
    )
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
                f"{text.place(line)} {problem}. Put the field in quotes, and double each quote inside it."
            ) from error
        if not any(map(str.strip, values)):
            continue
        if len(values) < named or any(map(str.strip, values[named:])):
            fault = f"does not have the header's {len(layout.header)} fields, but {len(values)}"
            yield line, fault, layout.delimiter.join(values), {}
        else:
            yield line, None, None, {place: value for place, value in enumerate(values) if value != MISSING}


def _with_usual_quoting(text: TextFile, layout: Layout) -> Iterator[str]:
    """The lines below the header, with quotes as the csv module expects them."""
    lines: Iterable[str] = islice(text, layout.skip, None)
    # Spark and R's write.table put a backslash before a quote. Elsewhere, such a quote would end its field.
    escaped = re.compile(rf'\\"[^"\r\n{layout.delimiter}]')
    if text.format == "csv" and any(map(escaped.search, text)):
        lines = (re.sub(r'\\(["\\])', lambda found: found[1].replace('"', '""'), line) for line in lines)
    if layout.delimiter == "\t":
        lines = _with_marks_quoted(lines, len(layout.header) - 1)
    # The csv module does not say which fields had quotes. The space is trimmed when the value is read.
    return (_QUOTED_MISSING.sub(f'"{MISSING} "', line) if MISSING in line else line for line in lines)


def _with_marks_quoted(lines: Iterable[str], tabs: int) -> Iterator[str]:
    """Many TSV files use no quoting, so a mark opens no field in a whole row that a whole row follows."""
    in_field = False
    for line, following in pairwise(chain(lines, ["end" + "\t" * tabs])):
        are_rows = line.count("\t") == following.count("\t") == tabs and not following.startswith("\t")
        if in_field or not are_rows:
            in_field ^= bool(line.count('"') % 2)
        elif '"' in line:
            line = "\t".join(
                '"' + field.replace('"', '""') + '"'
                if '"' in field and not _QUOTED.fullmatch(field)
                else field
                for field in line.rstrip("\r\n").split("\t")
            )
        yield line
