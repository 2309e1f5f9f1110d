"""The settings of a load, checked, with the preset and the defaults filled in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chirplab.core.errors import InputError, check_choice, check_count
from chirplab.ingest.calendar import check_zone
from chirplab.ingest.filters import Filters, check_date, with_preset

TIE_KINDS = ("follows", "interactions", "snapshots", "spells")
FOREVER = "forever"


@dataclass(frozen=True)
class LoadSettings:
    """Without a `start` or a kind of `ties`, the rows decide."""

    filters: Filters
    start: str | None
    time_zone: str
    period: int
    ties: str | None
    tie_memory: int | str | None
    undirected: bool

    @classmethod
    def of(cls, recipe: Mapping[str, Any]) -> "LoadSettings":
        given = recipe["calendar"] | recipe["filters"] | recipe["ties"]
        given = with_preset(given.get("preset"), given)
        if (memory := given.get("tie_memory")) not in (None, FOREVER):
            check_count(f"--tie-memory, unless it is {FOREVER},", memory, 1)
        if (
            (kind := given.get("ties"))
            and check_choice("kind of ties", kind, TIE_KINDS) != "interactions"
            and memory
        ):
            raise InputError(
                f"--tie-memory is for interactions, not {kind}. Leave it out, or give --unset tie-memory."
            )
        return cls(
            Filters().with_changes(given),
            check_date("--start", given["start"]) if "start" in given else None,
            check_zone(given.get("time_zone", "UTC")),
            check_count("--period", given.get("period", 7), 1),
            kind,
            memory,
            given.get("undirected", False),
        )

    def for_copy(self, table: str, form: str) -> dict[str, object]:
        """The settings that shape the copy of a table. If they change, its files are read again."""
        filters, zone = self.filters, {"time_zone": self.time_zone}
        wanted = {"kinds": filters.kinds, "languages": filters.languages, "min_posts": filters.min_posts}
        if table == "posts":
            return {**zone, **wanted}
        return {**zone} if form == "time" else {}
