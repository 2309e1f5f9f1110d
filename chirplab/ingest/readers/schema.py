"""The tables described in data_schema/, and how a file's columns are matched to them."""

import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.resources import files

from chirplab.core.errors import InputError

HEAD_LINES = 100  # a header is among these
NO_COLUMN = "none"  # as in --columns weight=none


@dataclass(frozen=True)
class Column:
    """A column of a table, as data_schema/ describes it.

    `aliases` are read as this column; names it `resembles` are only suggested. A `required` column may have
    gaps only if it is `blank`, or where the SQL `blank_if` holds; an optional one unless it must be `filled`.
    `at_least` is a number or another column. Each item of a list is a row of its own if the column `lists`.
    `choices` gives each choice's other spellings, and a blank is the first choice. A column whose name
    matches one of the `flags` says yes or no to that choice.
    """

    name: str
    type: str
    description: str
    required: bool = False
    blank: bool = False
    blank_if: str = ""
    filled: bool = False
    at_least: float | str | None = None
    lists: bool = False
    aliases: Sequence[str] = ()
    resembles: Sequence[str] = ()
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    flags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Schema:
    """A table needs all the columns of one of its `forms`. Columns that are `unread` are never matched."""

    name: str
    description: str
    columns: Sequence[Column]
    key: Sequence[str] = ()
    forms: Sequence[Sequence[str]] = ((),)
    other_columns: str = "ignore"
    mapping: Mapping[str, str] = field(default_factory=dict)  # the user's names for our columns
    unread: Collection[str] = ()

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
        unread = {ours for ours, theirs in (mapping or {}).items() if theirs.lower() == NO_COLUMN}
        mapping = {ours: theirs for ours, theirs in (mapping or {}).items() if ours not in unread}
        return cls(name, columns=columns, mapping=mapping, unread=unread, **stored)

    @property
    def form(self) -> Sequence[str]:
        return self.forms[0]

    def for_header(self, header: Sequence[str]) -> "Schema":
        """The schema in the first form that `header` fills."""
        found = self.match(header).keys()
        form = next((form for form in self.forms if found >= set(form)), self.form)
        others = {name for other in self.forms for name in other if name not in form}
        return replace(
            self,
            columns=[
                replace(column, required=column.required or column.name in form) for column in self.columns
            ],
            key=[name for name in self.key if name not in others],
            forms=[form],
            unread={*self.unread, *others},
        )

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
            if column.name not in self.unread and (found := [name for name in names if name in keys]):
                places[column.name] = keys.index(found[0])
        return places

    def fits(self, header: Sequence[str]) -> bool:
        return bool(self.match(header)) and not self.missing(header)

    def missing(self, header: Sequence[str]) -> list[Column]:
        places, columns = self.match(header), self.for_header(header).columns
        needed = (
            column
            for column in columns
            if column.required and not (column.blank and column.name in self.unread)
        )
        return [column for column in needed if column.name not in places]

    def check_header(self, name: str, header: Sequence[str], nested: Sequence[str] = ()) -> None:
        """Refuse a header that lacks a required column, or has one of ours twice. `nested` are its paths."""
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
        names = [*header, *nested]
        plain = [theirs for theirs in names if not any(path.startswith(f"{theirs}.") for path in nested)]
        wanted = ", ".join(repr(self.mapping.get(column.name, column.name)) for column in missing)
        if self.forms[1:] and any(column.name in form for column in missing for form in self.forms):
            wanted += f" (it needs {'; or '.join(' and '.join(form) for form in self.forms)})"
        pairs = shlex.join(f"{column.name}={likely_name(column, plain) or 'NAME'}" for column in missing)
        raise InputError(
            f"{name} has no column {wanted}. Its columns are: {listed(plain)}. "
            f"Name the columns in its header, or map yours with --columns {pairs}"
        )


def listed(names: Sequence[str]) -> str:
    return ", ".join(name[:60] for name in names[:40]) + ", …" * (len(names) > 40) or "none"


@lru_cache(10_000)
def name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def likely_name(column: Column, header: Sequence[str]) -> str | None:
    """The name in `header` that may be meant as `column`."""
    spelt = {name_key(name).replace(".", "_"): name for name in reversed(header)}
    return next((spelt[like] for like in column.resembles if like in spelt), None)


def words_of(name: str) -> str:
    """A column's name for patterns to search: is_retweet for isRetweet."""
    return name_key(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", name))
