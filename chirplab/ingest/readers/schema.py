"""The tables described in data_schema/, and how a file's columns are matched to them."""

import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.resources import files

from chirplab.core.errors import InputError


@dataclass(frozen=True)
class Column:
    """`aliases` are read as this column; names it `resembles` are only suggested. `blank` allows gaps.

    `choices` lists each choice's other spellings. A blank stands for the first choice.
    """

    name: str
    type: str
    description: str
    required: bool = False
    blank: bool = False
    aliases: Sequence[str] = ()
    resembles: Sequence[str] = ()
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Schema:
    name: str
    description: str
    columns: Sequence[Column]
    key: Sequence[str] = ()
    other_columns: str = "ignore"
    mapping: Mapping[str, str] = field(default_factory=dict)  # the user's names for our columns

    @classmethod
    def named(
        cls, name: str, mapping: Mapping[str, str] | None = None, required: Collection[str] = ()
    ) -> "Schema":
        """Read a schema, and also require the columns in `required`."""
        stored = json.loads((files("chirplab.data_schema") / f"{name}.json").read_bytes())
        columns = [Column(**column) for column in stored.pop("columns")]
        columns = [
            replace(column, required=True, blank=True)
            if column.name in required and not column.required
            else column
            for column in columns
        ]
        known = {column.name for column in columns}
        columns += [
            Column(extra, "any", "", required=True, blank=True) for extra in required if extra not in known
        ]
        return cls(name, columns=columns, mapping=mapping or {}, **stored)

    @property
    def keeps_others(self) -> bool:
        return self.other_columns == "keep"

    def match(self, header: Sequence[str]) -> dict[str, int]:
        """The place in `header` of each of our columns that it has, whatever the case and spacing."""
        keys = [name_key(name) for name in header]
        claimed = {name_key(theirs) for theirs in self.mapping.values()}
        places = {}
        for column in self.columns:
            names = [name for name in map(name_key, [column.name, *column.aliases]) if name not in claimed]
            if column.name in self.mapping:
                names.insert(0, name_key(self.mapping[column.name]))
            if found := [name for name in names if name in keys]:
                places[column.name] = keys.index(found[0])
        return places

    def missing(self, header: Sequence[str]) -> list[Column]:
        places = self.match(header)
        return [column for column in self.columns if column.required and column.name not in places]

    def check_header(self, name: str, header: Sequence[str]) -> None:
        """Refuse a header that lacks a required column, or has one of our columns twice."""
        keys = [name_key(theirs) for theirs in header]
        used = range(len(header)) if self.keeps_others else self.match(header).values()
        if twice := [header[place] for place in used if keys[place] and keys.count(keys[place]) > 1]:
            raise InputError(f"{name} has two columns named {twice[0]!r}. Rename or remove one.")
        if patterns := [header[place] for place in used if re.fullmatch(r"\*|\^.*\$", header[place])]:
            raise InputError(
                f"{name} has a column named {patterns[0]!r}, which is a pattern to polars. Rename it."
            )
        if not (missing := self.missing(header)):
            return
        wanted = ", ".join(repr(self.mapping.get(column.name, column.name)) for column in missing)
        found = ", ".join(theirs[:40] for theirs in header[:30]) or "none"
        pairs = shlex.join(f"{column.name}={likely_name(column, header) or 'NAME'}" for column in missing)
        raise InputError(
            f"{name} has no column {wanted}. Its columns are: {found}. "
            f"Name the columns in its header, or map yours with --columns {pairs}"
        )


@lru_cache(10_000)
def name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def likely_name(column: Column, header: Sequence[str]) -> str | None:
    """The name in `header` that may be meant as `column`."""
    return next((name for like in column.resembles for name in header if name_key(name) == like), None)
