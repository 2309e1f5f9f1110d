"""A study's inputs, with the changes that a load names."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from chirplab.core.errors import InputError
from chirplab.core.files import located, relative_path
from chirplab.core.options import Named
from chirplab.ingest.columns import column_maps
from chirplab.ingest.inputs import DUMP, TABLES, UNNAMED_TRAIT, Input, Owners
from chirplab.ingest.readers.reader import check_encoding
from chirplab.ingest.readers.schema import Schema
from chirplab.ingest.reload import Key
from chirplab.ingest.sources import staged_frame
from chirplab.store.folder import StudyFolder

OF_READING = ("columns", "encoding", "time_format", "skip_bad_rows", "update", "subreddits")
OF_INPUTS = (*TABLES, DUMP, *OF_READING)  # what --unset can name


def changed_inputs(
    folder: StudyFolder, inputs: Sequence[Input], named: Named, unset: Sequence[str]
) -> tuple[list[Input], list[Key], dict[str, Path]]:
    """Return all inputs, the keys of those that the load names, and a file for each of its frames.

    Options for reading go to the named inputs, or to all files if none is named.
    """
    earlier, held = list(inputs), {one.key: one for one in _without_unset(folder, inputs, unset)}
    owners = Owners(list(held.values()))
    columns = column_maps(named.get("columns") or {}, TABLES)
    keys, frames = [], {}
    for table, given in _named_items(named):
        trait = named.get("scores_trait", UNNAMED_TRAIT) if table == "scores" else UNNAMED_TRAIT
        is_file = isinstance(given, str | os.PathLike)
        if is_file and given == "":  # an unset shell variable, which would mean the current folder
            raise InputError("A path is empty. Name a file, folder or pattern.")
        path = relative_path(given, folder.path) if is_file else ""
        covering = owners.of_file(table, trait, path) if is_file else None
        one = replace(covering or _like_the_last(earlier, table), trait=trait, path=path)
        one = _read_as_named(one, named, columns.get(table, {}), unset)
        if table == DUMP:
            one = replace(one, platform=str(named.get("platform") or one.platform or "").lower() or None)
        if not is_file:
            name, file = staged_frame(folder.scratch, given, Schema.named(table, one.columns))
            bound = held.get((table, trait, name), one)
            one, frames[name] = (
                replace(one, path=name, start=bound.start, period=bound.period, time_zone=bound.time_zone),
                file,
            )
        elif covering and covering.path != path and replace(one, path=covering.path) == covering:
            one = covering  # a file that its folder or pattern already brings
        if is_wide := is_file and not located(one.path, folder.path).is_file():
            one = _absorb(one, held)
        held.pop(one.key, None)  # so that it comes last
        held[one.key] = one
        if is_wide:  # it may bring the files that are named after it
            owners = Owners(list(held.values()))
        keys.append(one.key)
    inputs = list(held.values())
    if not keys:
        inputs = [
            one if one.is_frame else _read_as_named(one, named, columns.get(one.table, {}), unset)
            for one in inputs
        ]
    return sorted(inputs, key=lambda one: (DUMP, *TABLES).index(one.table)), keys, frames


def _named_items(named: Named) -> Iterator[tuple[Any, Any]]:
    if ("platform" in named) != ("dump" in named):
        raise InputError("Give --dump together with --platform, such as --platform stackexchange.")
    for table in (DUMP, *TABLES):
        given = named.get(table, [])
        yield from ((table, item) for item in (given if isinstance(given, list | tuple) else [given]))


def _without_unset(folder: StudyFolder, inputs: Sequence[Input], unset: Sequence[str]) -> list[Input]:
    """--unset posts removes every input of that table, and --unset posts=PATH one."""
    for table, _, path in (word.partition("=") for word in unset):
        if table in (*TABLES, DUMP):
            names = (path, relative_path(path, folder.path))
            left = [one for one in inputs if one.table != table or (path and one.path not in names)]
            if path and len(left) == len(inputs):
                raise InputError(
                    f"The study has no input --{table} {path}. `chirplab status` lists its inputs."
                )
            inputs = left
    return list(inputs)


def _like_the_last(inputs: Sequence[Input], table: Any) -> Input:
    """A further file of a table is read as the last one was."""
    last = next((one for one in reversed(inputs) if one.table == table), Input(table=table, path=""))
    return Input(
        table=table,
        path="",
        columns=last.columns,
        encoding=last.encoding,
        time_format=last.time_format,
        subreddits=last.subreddits,
    )


def _read_as_named(one: Input, named: Named, columns: dict[str, str], unset: Sequence[str]) -> Input:
    blank = Input(table=one.table, path="")
    one = replace(one, **{name: getattr(blank, name) for name in OF_READING if name in unset})
    changes: dict[str, Any] = {"skip_bad_rows": bool(named.get("skip_bad_rows", one.skip_bad_rows))}
    if one.table != DUMP:
        changes |= {
            "columns": one.columns | columns,
            "time_format": named.get("time_format", one.time_format),
        }
        changes["encoding"] = check_encoding(named.get("encoding", one.encoding))
    elif subreddits := named.get("subreddits"):
        changes["subreddits"] = sorted([subreddits] if isinstance(subreddits, str) else subreddits)
    return replace(one, **changes)


def _absorb(one: Input, held: dict[Key, Input]) -> Input:
    """A folder or pattern takes over the files that it covers, unless they have settings of their own."""
    for old in list(held.values()):
        if old.key[:2] == one.key[:2] and old.key != one.key and one.covers(old.path):
            if not one.start:  # its further files go on with their numbering
                one = replace(one, start=old.start, period=old.period, time_zone=old.time_zone)
            if replace(old, path=one.path, update=old.update or one.update) == one:
                del held[old.key]
    return one
