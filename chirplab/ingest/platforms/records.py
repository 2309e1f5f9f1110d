"""Records streamed from XML and JSON files, within the limits on size and nesting."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn
from xml.parsers import expat

from chirplab.core.compression import unpacked
from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_NESTING, MAX_RECORD_BYTES

CHUNK_BYTES = 2**18
TOO_LARGE = f"a record is past the limit of {MAX_RECORD_BYTES // 2**20} MB"
# Posts hold control characters and halves of emoji, which XML forbids even as references.
_FORBIDDEN = re.compile(
    r"&#(?:x0*(?:[0-8BCEF]|1[\dA-F]|D[89A-F][\dA-F]{2}|FFF[EF])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", re.I
)
TOO_DEEP = f"a record is nested past the limit of {MAX_NESTING} levels"


def refuse(path: Path, place: str, problem: str, cure: str = "Remove that record.") -> NoReturn:
    """Stop at a fault past which the file cannot be read."""
    raise InputError(f"{path}{place and ', '}{place}: {problem}. {cure}") from None


class BadRecord(InputError):
    """A record that cannot be read, though those after it can."""

    def __init__(self, record: "Record", problem: str) -> None:
        place = "" if record.number is None else f", {record.unit} {record.number}"
        cure = "Mend it, or add --skip-bad-rows to leave such records out and list them."
        super().__init__(f"{record.path}{place}: {problem}. {cure}")
        self.record, self.problem = record, problem


@dataclass(slots=True)
class Record:
    """Named fields that know where they came from, so that a bad one can say so."""

    fields: Mapping[str, Any]
    path: Path
    number: int | None = None
    unit: str = "line"

    def refuse(self, problem: str) -> NoReturn:
        raise BadRecord(self, problem) from None

    def _bad(self, name: str, expected: str) -> NoReturn:
        value = self.fields.get(name)
        self.refuse(f"{name} is missing" if value is None else f"{name} {value!r:.60} is not {expected}")

    def text(self, name: str, default: str | None = None) -> str:
        value = self.fields.get(name)
        if isinstance(value, str):
            return value
        if value is None and default is not None:
            return default
        self._bad(name, "text")

    def id(self, name: str, default: str | None = None) -> str:
        """Text or a whole number, as text."""
        return str(self.fields[name]) if type(self.fields.get(name)) is int else self.text(name, default)

    def integer(self, name: str) -> int:
        value = self.fields.get(name)
        try:
            if type(value) in (str, int) and abs(number := int(self.fields[name])) < 2**63:
                return number
        except ValueError:
            pass
        self._bad(name, "a whole number")

    def time(self, name: str) -> datetime:
        try:
            return datetime.fromisoformat(self.text(name))
        except ValueError:
            self._bad(name, "an ISO time")

    def child(self, name: str) -> "Record":
        """A nested object; an absent one has no fields."""
        value = self.fields.get(name)
        if not isinstance(value, dict | None):
            self._bad(name, "an object")
        return Record(value or {}, self.path, self.number, self.unit)

    def children(self, name: str) -> list["Record"]:
        values = self.fields.get(name) or []
        if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
            self._bad(name, "a list of objects")
        return [Record(value, self.path, self.number, self.unit) for value in values]


def files_in(dump: Path, *patterns: str) -> list[Path]:
    """The file named, or the files under a folder that match, leaving out hidden ones."""
    if dump.is_file():
        return [dump]
    found = {path for pattern in patterns for path in dump.rglob(pattern) if path.is_file()}
    visible = [path for path in found if not any(part[0] == "." for part in path.relative_to(dump).parts)]
    return sorted(visible) or refuse(dump, "", f"found no {' or '.join(patterns)} file", "Check the path.")


def json_file(path: Path) -> Record:
    """Read a file that holds one object."""
    if path.stat().st_size > MAX_RECORD_BYTES:
        refuse(path, "", TOO_LARGE, "Remove that file.")
    return json_record(path.read_bytes(), path, None)


def blocks(path: Path, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Whole lines, about `size` bytes at a time, from a file that may be compressed.

    Only a line that is past the limit is cut, and then no sooner than that.
    """
    with unpacked(path) as file:
        while block := file.read(size):
            yield block + file.readline(MAX_RECORD_BYTES + 1)


def json_record(data: bytes, path: Path, line: int | None) -> Record:
    try:
        fields = json.loads(data.removeprefix(BOM_UTF8).decode())
        if isinstance(fields, dict):
            return Record(fields, path, line)
        problem = "expected a JSON object"
    except RecursionError:
        problem = TOO_DEEP
    except UnicodeDecodeError:
        problem = "the text is not UTF-8"
    except json.JSONDecodeError as error:
        problem = f"the JSON is damaged or cut short at character {error.pos + 1:,}"
    except ValueError:
        problem = "a number is too long"
    Record({"line": data.decode(errors="replace").strip()}, path, line).refuse(problem)


def xml_rows(path: Path, root: str) -> Iterator[Record]:
    """Yield the attributes of each <row> under `root`. A DOCTYPE is refused, so no entity is expanded."""
    parser = expat.ParserCreate()
    rows: list[Record] = []
    depth = read = last_start = 0

    def stop(problem: str, cure: str = "Unpack the dump again.") -> NoReturn:
        refuse(path, f"line {parser.CurrentLineNumber}", problem, cure)

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, last_start
        depth += 1
        last_start = read
        if depth > 2 or name != (root if depth == 1 else "row"):
            stop(f"found <{name:.40}> where only <row> elements directly inside <{root}> belong")
        if depth == 2:
            rows.append(Record(attributes, path, parser.CurrentLineNumber))

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = lambda *_: stop(
        "a DOCTYPE is not read, because its entities are never expanded", "Use the dump as published."
    )
    with path.open("rb") as start_of_file:
        encoding = json.detect_encoding(start_of_file.read(4))  # some dumps are UTF-16
    with path.open(encoding=encoding, newline="") as file:
        while True:
            try:
                chunk = file.read(CHUNK_BYTES) + file.readline(CHUNK_BYTES)
                read += len(chunk)
                parser.Parse(_FORBIDDEN.sub(" ", chunk), not chunk)
            except (expat.ExpatError, UnicodeDecodeError) as error:
                stop(f"the XML is damaged or cut short ({str(error).partition(': line')[0]})")
            if read - last_start > MAX_RECORD_BYTES:
                stop(TOO_LARGE, "Remove that record.")
            yield from rows
            rows.clear()
            if not chunk:
                return
