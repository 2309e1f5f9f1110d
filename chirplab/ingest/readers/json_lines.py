"""JSON: a file's keys, and its objects one by one. The values stay JSON, for DuckDB to read."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import Any

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_NESTING
from chirplab.ingest.readers.lines import TOO_DEEP, Line, TextFile
from chirplab.ingest.readers.schema import name_key

KeyTree = dict[str, "KeyTree"]

_ALL_BUT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++')


def is_too_deep(line: str) -> bool:
    if line.count("[") + line.count("{") <= MAX_NESTING:
        return False
    steps = (1 if bracket in "[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub("", line))
    return any(depth > MAX_NESTING for depth in accumulate(steps))


def json_keys(text: TextFile, limit: int | None) -> tuple[KeyTree, set[str]]:
    """The keys of the first `limit` objects, each in its first spelling, with the keys under them.

    Also the keys that hold a plain value in some object.
    """
    spellings: dict[str, str] = {}
    examples: dict[str, list[Any]] = {}
    plain: set[str] = set()
    is_empty = True
    for _, found in islice(_objects(text), limit):
        is_empty = False
        for key, value in found.items() if isinstance(found, dict) else ():
            spelling = spellings.setdefault(name_key(key), key)
            values = examples.setdefault(spelling, [])
            if isinstance(value, dict | list):
                values.append(value)
            elif value:
                plain.add(spelling)
    if not (examples or is_empty):
        raise InputError(
            f"{text.path} is neither JSON Lines nor an array of objects. Write it as one of these."
        )
    return {key: _keys_under(values) for key, values in examples.items()}, plain


def _keys_under(values: list[Any]) -> KeyTree:
    """A path passes through a list to each of its records."""
    inside: dict[str, list[Any]] = {}
    for value in values:
        for record in value if isinstance(value, list) else [value]:
            for key, inner in record.items() if isinstance(record, dict) else ():
                inside.setdefault(key, []).append(inner)
    return {key: _keys_under(inner) for key, inner in inside.items()}


def json_rows(text: TextFile, header: Sequence[str], used: Iterable[int]) -> Iterator[Line]:
    wanted = {name_key(header[place]): place for place in used}
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for number, found in _objects(text):
        if isinstance(found, str):
            yield number, "is not one JSON object", found, {}
        else:
            places = ((wanted.get(name_key(key)), value) for key, value in found.items())
            yield number, None, None, {place: encode(value) for place, value in places if place is not None}


def _objects(text: TextFile) -> Iterator[tuple[int, dict[str, object] | str]]:
    """Yield each line's object, or the line itself if it is not one."""
    decode = json.JSONDecoder(parse_constant=lambda name: None).decode
    for number, line in enumerate(text, 1):
        if is_too_deep(line):
            raise InputError(f"{text.place(number)} {TOO_DEEP}. Flatten it.")
        try:
            found = decode(line)
        except ValueError:
            found = None
        if line.strip():
            yield number, found if isinstance(found, dict) else line.strip()
