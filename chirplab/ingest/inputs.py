"""A study's inputs, as study.toml lists them."""

import re
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from fnmatch import fnmatchcase
from typing import Any, Literal

from chirplab.store.manifest import Calendar, Copy

TABLES = ("posts", "follows", "agents", "scores")
DUMP = "dump"
FRAME = "frame:"  # begins the name of a table that came from memory
UNNAMED_TRAIT = "score"

Update = Literal["add", "replace"]


@dataclass(frozen=True, kw_only=True)
class Input:
    """A file, folder, pattern or frame, and how to read it.

    `start`, `period` and `time_zone` are the calendar on which its weeks are numbered, if it numbers them.
    """

    table: Literal["posts", "follows", "agents", "scores", "dump"]
    path: str
    platform: str | None = None
    subreddits: list[str] = field(default_factory=list)
    trait: str = UNNAMED_TRAIT
    columns: dict[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    time_format: str | None = None
    skip_bad_rows: bool = False
    update: Update | None = None
    start: str | None = None
    period: int = 7
    time_zone: str = "UTC"

    def entry(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        return {
            one.name: value
            for one in fields(self)
            if (value := getattr(self, one.name))
            != (one.default if one.default_factory is MISSING else one.default_factory())
        }

    @property
    def key(self) -> tuple[str, str, str]:
        return self.table, self.trait, self.path

    @property
    def is_frame(self) -> bool:
        return self.path.startswith(FRAME)

    @property
    def calendar(self) -> Calendar | None:
        return Calendar(self.start, self.time_zone, self.period) if self.start else None

    @property
    def reading(self) -> dict[str, Any]:
        """All that decides how its rows are read, apart from the study's filters and zone."""
        if self.table == DUMP:
            return {"platform": self.platform} | ({"subreddits": self.subreddits} if self.subreddits else {})
        reading = {"columns": self.columns, "encoding": self.encoding, "time_format": self.time_format}
        return reading | ({"trait": self.trait} if self.table == "scores" else {})

    def covers(self, name: str) -> bool:
        """Whether the file with this path is, or once was, among this input's."""
        if name == self.path or self.table == DUMP:
            return name == self.path
        return _matches(self.path.split("/"), name.split("/"))


class Owners:
    """Finds the input that a file belongs to: the one that names it, or else the last that covers it."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._by_key = {one.key: one for one in inputs}
        self._latest_first = [one for one in reversed(inputs) if not one.is_frame]

    def of_file(self, table: str, trait: str, name: str) -> Input | None:
        covering = (one for one in self._latest_first if one.key[:2] == (table, trait) and one.covers(name))
        return self._by_key.get((table, trait, name)) or next(covering, None)

    def of(self, copy: Copy) -> Input | None:
        return self.of_file(*file_key(copy))


def file_key(copy: Copy) -> tuple[str, str, str]:
    """What all versions of one file share."""
    return DUMP if copy.from_dump else copy.table, copy.reading["file"].get("trait", UNNAMED_TRAIT), copy.name


def natural_order(name: str) -> list[Any]:
    """A sort key under which week9 comes before week10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]


def _matches(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether a pattern matches a path, or one of the folders above it."""
    if not pattern:
        return ".." not in parts
    if pattern[0] == "**":
        return any(
            _matches(pattern[1:], parts[skipped:])
            for skipped in range(len(parts) + 1)
            if ".." not in parts[:skipped]
        )
    is_same = bool(parts) and (
        parts[0] == pattern[0] or (parts[0] != ".." and fnmatchcase(parts[0], pattern[0]))
    )
    return is_same and _matches(pattern[1:], parts[1:])
