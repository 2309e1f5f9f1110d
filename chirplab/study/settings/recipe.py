"""What the user wants of a study: the sections of study.toml, and how a command changes them."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any

from chirplab.core.errors import InputError
from chirplab.core.options import Named
from chirplab.study.settings.analyze import AnalyzeOptions
from chirplab.study.settings.load import LoadOptions
from chirplab.study.settings.report import ReportOptions
from chirplab.study.settings.score import ScoreOptions

Section = dict[str, Any]
Recipe = dict[str, Any]  # a Section under each name in SECTIONS, and a list of them under "inputs"

# These say how one call runs. Every other option of a step is a setting, and is remembered.
OF_ONE_CALL = {
    "unset",
    "weeks",
    "dry_run",
    "wait",
    "forget_batches",
    "scheduler",
    "workers",
    "only",
    "allow_unscored",
}
NONE = "none"  # TOML has no null


def _settings_of(options: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(options) if field.name not in OF_ONE_CALL)


SECTIONS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "calendar": (LoadOptions, ("start", "end", "time_zone", "period")),
    "filters": (
        LoadOptions,
        ("preset", "kinds", "languages", "agent_languages", "genders", "min_posts", "keep"),
    ),
    "ties": (LoadOptions, ("ties", "tie_memory", "undirected")),
    "scorer": (ScoreOptions, (*_settings_of(ScoreOptions), "embedded_traits")),
    "analysis": (AnalyzeOptions, _settings_of(AnalyzeOptions)),
    "report": (ReportOptions, _settings_of(ReportOptions)),
}
OF_LOAD = ("inputs", "calendar", "filters", "ties")


def whole(recipe: Mapping[str, Any]) -> Recipe:
    return {"inputs": [], **{name: {} for name in SECTIONS}, **recipe}


def load_part(recipe: Recipe) -> Recipe:
    return {name: whole(recipe)[name] for name in OF_LOAD}


def report_settings(recipe: Recipe) -> Section:
    return {name: value for name, value in recipe["report"].items() if value != getattr(ReportOptions, name)}


def unset_names(named: Named, known: Iterable[str]) -> list[str]:
    """The words given to `unset`, spelt as keywords. Whatever follows an = stays as it was typed."""
    given, known = named.get("unset") or (), list(known)
    words = [word.partition("=") for word in ([given] if isinstance(given, str) else given)]
    names = [(name.lstrip("-").replace("-", "_"), equals + value) for name, equals, value in words]
    if unknown := [name for name, _ in names if name not in known]:
        choices = ", ".join(name.replace("_", "-") for name in known)
        raise InputError(f"This command has no setting {unknown[0]!r} to unset. Choose from: {choices}.")
    return [name + value for name, value in names]


def changed(recipe: Recipe, section: str, named: Named, unset: Iterable[str]) -> Section:
    """A section with the named settings laid over it. `named` holds them as the file would."""
    settings = {name: value for name, value in recipe[section].items() if name not in unset}
    settings |= {name: named[name] for name in SECTIONS[section][1] if name in named}
    return {name: value for name, value in settings.items() if value is not None}


def of_this_call(options: Any, named: Named) -> Named:
    """The keywords of `options` that are not remembered."""
    once = OF_ONE_CALL | {"executor"}
    return {field.name: named[field.name] for field in fields(options) if field.name in once & named.keys()}


def describe(section: Mapping[str, Any]) -> str:
    """Settings as the options that would give them."""
    return " ".join(_flag(name, value) for name, value in section.items() if name != "embedded_traits")


def describe_input(entry: Mapping[str, Any]) -> str:
    reading = {name: value for name, value in entry.items() if name not in ("table", "path")}
    return describe(
        {entry["table"]: entry["path"]}
        | {name.replace("trait", "scores_trait"): value for name, value in reading.items()}
    )


def describe_changes(before: Recipe, after: Recipe) -> Iterator[str]:
    old, new = (
        {(one["table"], one["path"], one.get("trait", LoadOptions.scores_trait)): one for one in r["inputs"]}
        for r in (before, after)
    )
    for verb, entries in {
        "Added the input": [entry for key, entry in new.items() if key not in old],
        "Changed the input to": [entry for key, entry in new.items() if old.get(key, entry) != entry],
        "Removed the input": [entry for key, entry in old.items() if key not in new],
    }.items():
        for table in dict.fromkeys(entry["table"] for entry in entries):
            first, *others = (entry for entry in entries if entry["table"] == table)
            yield f"{verb} {describe_input(first)}" + f" (and {len(others):,} more)" * bool(others)
    for section in SECTIONS:
        was, now = before[section], after[section]
        for name in (name for name in was | now if name != "embedded_traits"):
            if name not in now:
                yield f"Unset {_flag(name, was[name])}"
            elif name not in was or was[name] != now[name]:
                yield f"Set {_flag(name, now[name])}" + (f" (was {_words(was[name])})" if name in was else "")


def _flag(name: str, value: Any) -> str:
    return f"--{name.replace('_', '-')}" + ("" if value is True else f" {_words(value)}")


def _words(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name}={one}" for name, one in value.items()]
    if isinstance(value, bool):
        return json.dumps(value)
    return shlex.join(map(str, value)) or "''" if isinstance(value, list) else shlex.quote(str(value))
