"""Which rows count."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from typing import Any

from chirplab.core.errors import InputError, check_choice, check_choices, check_count

KINDS = ("original", "comment", "repost")
PRESETS: dict[str, dict[str, Any]] = {
    "chirper": {
        "start": "2023-05-01",
        "end": "2024-04-28",
        "kinds": ["original"],
        "languages": ["en"],
        "agent_languages": ["en"],
        "genders": ["male", "female", "other", "none"],
        "min_posts": 100,
    }
}
PRESET_WINDOWS: dict[str | None, int] = {"chirper": 8}
REMOVALS = ("markup", "placeholders", "quotes", "retweets")  # what --keep can keep


@dataclass(frozen=True)
class Filters:
    """An empty list lets everything pass."""

    end: str | None = None
    kinds: list[str] = field(default_factory=lambda: ["comment", "original"])
    languages: list[str] = field(default_factory=list)
    agent_languages: list[str] = field(default_factory=list)
    genders: list[str] = field(default_factory=list)
    min_posts: int = 0
    keep: list[str] = field(default_factory=list)

    def with_changes(self, given: Mapping[str, Any]) -> "Filters":
        """Check and apply the filters that are in `given`."""
        changes: dict[str, Any] = {
            name: _words(given[name])
            for name in ("kinds", "languages", "agent_languages", "genders", "keep")
            if name in given
        }
        if "kinds" in changes:
            changes["kinds"] = sorted(check_choices("kind", changes["kinds"], KINDS))
        for removal in changes.get("keep", ()):
            check_choice("thing to keep", removal, REMOVALS)
        if "end" in given:
            changes["end"] = check_date("--end", given["end"])
        if "min_posts" in given:
            changes["min_posts"] = check_count("--min-posts", given["min_posts"])
        return replace(self, **changes)

    def chosen(self) -> dict[str, Any]:
        """The filters that differ from the defaults."""
        defaults = asdict(Filters())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}


def with_preset(preset: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """A preset's settings, under those that the user gave."""
    settings = PRESETS[check_choice("preset", preset, PRESETS)] if preset else {}
    return settings | {name: value for name, value in given.items() if value is not None}


def check_date(name: str, value: date | str) -> str:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError as error:
        raise InputError(f"{name} must be a date such as 2023-05-01, not {value!r}.") from error
    if moment.time() != datetime.min.time() or not 1000 < moment.year < 9999:
        raise InputError(f"{name} must be a date such as 2023-05-01, with no time of day, not {value!r}.")
    return moment.date().isoformat()


def describe(chosen: Mapping[str, Any]) -> str:
    """Filters as the options that would give them."""
    values = {name: " ".join(value) if isinstance(value, list) else value for name, value in chosen.items()}
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in values.items())


def _words(values: str | Iterable[str]) -> list[str]:
    text = values if isinstance(values, str) else ",".join(values)
    return sorted({word.strip().lower() for word in text.split(",")} - {""})
