"""Reading, checking and writing study.toml."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import date
from difflib import get_close_matches
from itertools import groupby
from typing import Any

from chirplab.core.errors import InputError
from chirplab.core.files import read_text, read_toml, write_together
from chirplab.ingest.inputs import Input
from chirplab.scoring.options import EMBEDDED
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, Manifest
from chirplab.study.settings.recipe import NONE, SECTIONS, Recipe, Section, describe_changes, whole

HEADING = """\
# This study's recipe. Commands change the settings that they name. You may edit it too, and then
# `chirplab run` brings everything up to date. Paths start at this folder.
"""
# Where the file holds something other than the keyword does.
OWN_TYPES: dict[str, Any] = {
    **dict.fromkeys(("trait", "prompt", "covariates", "parameters"), str),
    "embedded_traits": list[str],
    "measure_weeks": list[int] | str,
    "reliability": float | dict[str, float],
}


def read_recipe(folder: StudyFolder) -> Recipe:
    """The settings in the file; or, for a study that has none, those that its manifest shows."""
    if not folder.settings_path.exists():
        return _from_manifest(folder.manifest()) if folder.exists else whole({})
    stored = read_toml(folder.settings_path)
    try:
        _refuse_unknown(stored, ["inputs", *SECTIONS], "at the top")
        inputs = stored.get("inputs", [])
        if not isinstance(inputs, list):
            raise InputError("each input must be a section that starts with [[inputs]].")
        recipe = {name: _checked(stored.get(name, {}), _types(name), f"[{name}]") for name in SECTIONS}
        return {"inputs": [one for entry in inputs for one in _inputs(entry)], **recipe}
    except InputError as error:
        raise InputError(f"{folder.settings_path}: {error}") from None


def recipe_text(folder: StudyFolder, recipe: Recipe) -> str | None:
    """The file with these settings, and the user's comments in place; None if it says them already."""
    exists = folder.settings_path.exists()
    before = read_recipe(folder) if exists else whole({})
    if exists and before == recipe:
        return None
    import tomlkit

    document: Any = tomlkit.parse(read_text(folder.settings_path) if exists else HEADING)
    for name in SECTIONS:
        section = document.setdefault(name, tomlkit.table())
        for key in before[name].keys() - recipe[name].keys():
            del section[key]
        section.update(
            {key: _inline(value) for key, value in recipe[name].items() if before[name].get(key) != value}
        )
    if before["inputs"] != recipe["inputs"]:
        written = document.pop("inputs", [])
        entries = tomlkit.aot()
        for entry in _grouped(recipe["inputs"]):
            untouched = (old for old in written if _inputs(old.unwrap()) == _inputs(entry))
            entries.append(next(untouched, {key: _inline(value) for key, value in entry.items()}))
        document["inputs"] = entries
    return tomlkit.dumps(document)


@contextmanager
def remembering(folder: StudyFolder, **sections: Section) -> Iterator[None]:
    """Store these sections for the length of a step, and for good unless the step refuses them."""
    with folder.writing():
        before = read_recipe(folder)
        _write(folder, before | sections)
        try:
            yield
        except InputError:
            _write(folder, read_recipe(folder) | {name: before[name] for name in sections})
            raise
    for change in describe_changes(before, before | sections):
        print(change)


def _write(folder: StudyFolder, recipe: Recipe) -> None:
    if (text := recipe_text(folder, recipe)) is not None:
        write_together({folder.settings_path: text.encode()})


def _from_manifest(manifest: Manifest) -> Recipe:
    analysis = manifest.analyses[manifest.main]
    options = dict(analysis.settings or {})
    if "reliability" in options:
        options["reliability"] = {manifest.main: options["reliability"]}
    scorer: Section = {}
    sets = [held for held in manifest.score_sets if held.name == manifest.main] or manifest.score_sets
    if len(sets) == 1 and sets[0].scorer != SUPPLIED:
        scorer = {"trait": sets[0].trait} | ({} if sets[0].scorer == EMBEDDED else {"model": sets[0].scorer})
    report = analysis.report.settings if analysis.report else {}
    return whole(manifest.loaded | {"scorer": scorer, "analysis": options, "report": report})


def _types(section: str) -> dict[str, Any]:
    options, names = SECTIONS[section]
    types = {field.name: field.type for field in fields(options)} | OWN_TYPES
    return {name: types[name] for name in names}


def _inputs(entry: Any) -> list[Section]:
    """One entry of the file may list several paths."""
    types = {field.name: field.type for field in fields(Input)} | {"path": list[str]}
    settings = _checked(entry, types, "[[inputs]]")
    if not {"table", "path"} <= settings.keys():
        raise InputError('each of the [[inputs]] needs a table and a path, as in table = "posts".')
    return [Input(**settings | {"path": path}).entry() for path in settings["path"]]


def _grouped(inputs: list[Section]) -> Iterator[Section]:
    for _, alike in groupby(inputs, lambda entry: entry | {"path": None}):
        first, *others = alike
        yield first | {"path": [entry["path"] for entry in (first, *others)]} if others else first


def _checked(section: Any, types: Mapping[str, Any], place: str) -> Section:
    import msgspec

    if not isinstance(section, dict):
        raise InputError(f"{place} must be a section.")
    _refuse_unknown(section, list(types), f"under {place}")
    settings = {}
    for name, value in section.items():
        value = value.isoformat() if isinstance(value, date) else value
        if isinstance(value, str) and any(
            word in str(types[name]) for word in ("list[str]", "Sequence[str]")
        ):
            value = [value]
        try:
            settings[name] = (
                value if (name, value) == ("window", NONE) else msgspec.convert(value, types[name])
            )
        except msgspec.ValidationError as error:
            raise InputError(f"{name} under {place} cannot be {section[name]!r}. {error}.") from None
    return msgspec.to_builtins(settings)


def _refuse_unknown(section: Mapping[str, Any], known: list[str], place: str) -> None:
    for name in section:
        if name not in known:
            close = get_close_matches(name.lower(), known, 1)
            cure = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."
            raise InputError(f"unknown setting {name!r} {place}. {cure}")


def _inline(value: Any) -> Any:
    import tomlkit

    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table
