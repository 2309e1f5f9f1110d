"""Records streamed from XML and JSON files, within the limits on size and nesting."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn
from xml.parsers import expat

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_NESTING, MAX_RECORD_BYTES

CHUNK_BYTES = 2**20
TOO_LARGE = f"a record is past the limit of {MAX_RECORD_BYTES // 2**20} MB"
TOO_DEEP = f"a record is nested past the limit of {MAX_NESTING} levels"


def refuse(path: Path, place: str, problem: str, cure: str = "Mend or remove that record.") -> NoReturn:
    raise InputError(f"{path}{place and ', '}{place}: {problem}. {cure}") from None


@dataclass(slots=True)
class Record:
    """Named fields that know where they came from, so that a bad one can say so."""

    fields: Mapping[str, Any]
    path: Path
    number: int | None = None
    unit: str = "line"

    def refuse(self, problem: str) -> NoReturn:
        refuse(self.path, "" if self.number is None else f"{self.unit} {self.number}", problem)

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
    with path.open("rb") as file:
        while True:
            chunk = file.read(CHUNK_BYTES)
            read += len(chunk)
            try:
                parser.Parse(chunk, not chunk)
            except (expat.ExpatError, LookupError) as error:
                stop(f"the XML is damaged or cut short ({str(error).partition(': line')[0]})")
            if read - last_start > MAX_RECORD_BYTES:
                stop(TOO_LARGE, "Remove that record.")
            yield from rows
            rows.clear()
            if not chunk:
                return
