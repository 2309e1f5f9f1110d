"""JSON Lines: a file's keys, and its lines one by one. The values stay JSON, for DuckDB to read."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_NESTING
from chirplab.ingest.readers.lines import Line, lines
from chirplab.ingest.readers.schema import name_key

_ALL_BUT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++')


def is_too_deep(line: str) -> bool:
    if line.count("[") + line.count("{") <= MAX_NESTING:
        return False
    steps = (1 if bracket in "[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub("", line))
    return any(depth > MAX_NESTING for depth in accumulate(steps))


def json_header(path: Path, encoding: str, limit: int | None) -> list[str]:
    """The keys of the first `limit` objects, each in its first spelling."""
    keys: dict[str, str] = {}
    problem = "is empty. Export it again"
    for _, found in islice(_objects(path, encoding), limit):
        problem = "is not JSON Lines. Write one JSON object on each line"
        for key in found if isinstance(found, dict) else ():
            keys.setdefault(name_key(key), key)
    if not keys:
        raise InputError(f"{path} {problem}.")
    return list(keys.values())


def json_rows(path: Path, header: Sequence[str], used: Iterable[int], encoding: str) -> Iterator[Line]:
    wanted = {name_key(header[place]): place for place in used}
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for number, found in _objects(path, encoding):
        if isinstance(found, str):
            yield number, "is not one JSON object", found, {}
        else:
            places = ((wanted.get(name_key(key)), value) for key, value in found.items())
            yield number, None, None, {place: encode(value) for place, value in places if place is not None}


def _objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, object] | str]]:
    """Yield each line's object, or the line itself if it is not one."""
    decode = json.JSONDecoder(parse_constant=lambda name: None).decode
    for number, line in enumerate(lines(path, encoding), 1):
        if is_too_deep(line):
            raise InputError(
                f"{path}, line {number} is nested past the limit of {MAX_NESTING} levels. Flatten it."
            )
        try:
            found = decode(line)
        except ValueError:
            found = None
        if not line.isspace():
            yield number, found if isinstance(found, dict) else line.strip()
