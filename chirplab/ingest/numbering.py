"""Numbered weeks belong to the calendar on which they were loaded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from chirplab.core.errors import InputError
from chirplab.ingest.inputs import Input, Owners
from chirplab.store.manifest import Calendar, Copy


def numbered_inputs(inputs: Sequence[Input], copies: Sequence[Copy]) -> list[Input]:
    owners = Owners(inputs)
    numbered = {
        owner.key for copy in copies if copy.form == "week" and copy.first and (owner := owners.of(copy))
    }
    return [one for one in inputs if one.key in numbered]


def bind(inputs: Sequence[Input], copies: Sequence[Copy], calendar: Calendar | None) -> list[Input]:
    """Note the calendar on each input that numbers its weeks and has none yet."""
    unbound = {one.key for one in numbered_inputs(inputs, copies) if not one.start}
    return [replace(one, **vars(calendar)) if calendar and one.key in unbound else one for one in inputs]


def week_shifts(inputs: Sequence[Input], copies: Sequence[Copy], calendar: Calendar | None) -> list[int]:
    """For each copy, what to add to its weeks to put them on `calendar`."""
    owners = Owners(inputs)
    return [_shift(owners.of(copy), calendar) if copy.form == "week" else 0 for copy in copies]


def check_inferred_start(
    inputs: Sequence[Input], copies: Sequence[Copy], calendar: Calendar, tie_weeks: tuple[int, int] | None
) -> None:
    """Stop unless the weeks that `inputs` number plainly count from an inferred week 1."""
    owners = Owners(inputs)
    spans: dict[tuple[str, str], list[tuple[int, Input]]] = defaultdict(list)
    for copy in copies:
        if copy.form == "week" and copy.first and copy.last and (owner := owners.of(copy)):
            shift = _shift(owner, calendar)
            spans[owner.key[:2]] += [(copy.first + shift, owner), (copy.last + shift, owner)]
    for (table, _), ends in spans.items():
        first, last = min(week for week, _ in ends), max(week for week, _ in ends)
        if table == "follows":
            problem = "The ties have numbered weeks, and other inputs have dates"
        elif tie_weeks and not (first <= tie_weeks[0] and tie_weeks[1] <= last):
            problem = "The scores would lie in weeks {} to {}, and the ties in weeks {} to {}".format(
                first, last, *tie_weeks
            )
        else:
            continue
        owner = ends[0][1]
        cure = "Give --start with the first day of the numbered week 1."
        if owner.start != calendar.start:
            cure = (
                f"Give --start {owner.start} to keep the week 1 on which they were loaded. If they count "
                "from "
                "another day, also change their start in study.toml."
            )
        raise InputError(
            f"{problem}, if week 1 begins on {calendar.start}, the Monday of the first event. {cure}"
        )


def _shift(one: Input | None, calendar: Calendar | None) -> int:
    if not (one and one.calendar and calendar):
        return 0
    shift, days_over = divmod(
        (date.fromisoformat(one.calendar.start) - date.fromisoformat(calendar.start)).days, calendar.period
    )
    if days_over or (one.period, one.time_zone) != (calendar.period, calendar.time_zone):
        raise InputError(
            f"The {one.table} in {one.path} are numbered in weeks of {one.period} days from {one.start} "
            f"({one.time_zone}), "
            "and those weeks do not fit the new calendar. Keep the period and zone and move --start by "
            "whole weeks; "
            f"or remove them with --unset {one.table}, and load them with a time column in place of week."
        )
    return shift
