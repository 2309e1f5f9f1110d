"""The first step: logs into a study."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from chirplab.core.errors import InputError, check_choice, check_count
from chirplab.core.options import Named
from chirplab.ingest.filters import Filters, check_date
from chirplab.ingest.inputs import Input
from chirplab.ingest.load import Request, load
from chirplab.ingest.readers.bad_rows import write_rejects
from chirplab.ingest.reload import Key
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Funnel, Manifest
from chirplab.study.inputs import OF_INPUTS, changed_inputs
from chirplab.study.settings.file import read_recipe, recipe_text
from chirplab.study.settings.recipe import (
    OF_LOAD,
    SECTIONS,
    changed,
    describe_changes,
    load_part,
    unset_names,
)
from chirplab.study.status import describe_data, describe_outdated

SETTINGS = [name for section in OF_LOAD[1:] for name in SECTIONS[section][1]]


@dataclass(frozen=True, repr=False)
class LoadSummary:
    """What the study holds after a load. `changed` is false if there was nothing to do.

    `changes` says which settings the load changed.
    """

    manifest: Manifest
    changed: bool
    notes: list[str]
    changes: list[str]

    @property
    def funnels(self) -> dict[str, Funnel]:
        """For each table, the rows that came in over all loads, those kept, and those dropped by reason."""
        return self.manifest.funnels

    def __repr__(self) -> str:
        lines = self.changes + ([] if self.changed else ["Nothing new to load."])
        for table in ("posts", "follows", "agents", "scores"):
            if funnel := self.funnels.get(table):
                lines.append(f"{table.capitalize()}: {funnel.rows_in:,} in, {funnel.kept:,} kept")
                width = len(f"{max(funnel.dropped.values(), default=0):,}")
                lines += [
                    f"  {count:>{width},} dropped: {reason}" for reason, count in funnel.dropped.items()
                ]
        if "posts" in self.funnels and "before the start" in self.funnels["posts"].dropped and self.changed:
            lines.append("An earlier --start would include the posts before it, and renumber the weeks.")
        return "\n".join(
            [*lines, *describe_data(self.manifest), *self.notes, *describe_outdated(self.manifest)]
        )


def load_step(folder: StudyFolder, named: Named) -> LoadSummary:
    return load_and_remember(folder, named, unset_names(named, [*OF_INPUTS, *SETTINGS]))


def load_and_remember(folder: StudyFolder, named: Named, unset: Sequence[str]) -> LoadSummary:
    """A keyword that is None is not named: a script that passes on its arguments clears no filter."""
    named = {name: value for name, value in named.items() if value is not None}
    with folder.writing(create=True):
        before, recipe = folder.manifest() if folder.exists else Manifest(), read_recipe(folder)
        afresh = bool(named.get("replace"))
        start = recipe | load_part({}) if afresh else recipe
        inputs, keys, frames = changed_inputs(
            folder, [Input(**entry) for entry in start["inputs"]], named, unset
        )
        if not inputs:
            raise InputError(
                "There is nothing to load. Give --posts and --follows, or --platform and --dump."
            )
        sections = {name: changed(start, name, _as_stored(named), unset) for name in OF_LOAD[1:]}
        wanted = {"inputs": [one.entry() for one in inputs]} | sections
        _refuse_renumbering(inputs, keys, named, before)
        update: Any = named.get("update") and check_choice("--update", named["update"], ("add", "replace"))
        manifest, notes = load(folder, before, Request(wanted, keys, frames, update, afresh))
        after = recipe | manifest.loaded
        text = recipe_text(folder, after)
        is_new = manifest != before
        if is_new or text:
            folder.commit(manifest, text)
        write_rejects(folder, manifest)
    return LoadSummary(manifest, is_new, notes, list(describe_changes(recipe, after)))


def _as_stored(named: Named) -> Named:
    filters = Filters().with_changes(named)
    stored = named | {name: getattr(filters, name) for name in vars(filters) if name in named}
    for name in ("period", "tie_memory"):
        if name in named and not isinstance(named[name], str):
            stored[name] = check_count(f"--{name.replace('_', '-')}", named[name], 1)
    return stored | ({"start": check_date("--start", named["start"])} if "start" in named else {})


def _refuse_renumbering(
    inputs: Sequence[Input], keys: Collection[Key], named: Named, before: Manifest
) -> None:
    """With numbered weeks and a new --start in one command, nobody can tell whether those weeks move."""
    if "start" not in named or not before.calendar:
        return
    start = check_date("--start", named["start"])
    for one in inputs:
        if one.key in keys and one.start and start not in (one.start, before.calendar.start):
            raise InputError(
                f"The {one.table} in {one.path} were loaded with week 1 on {one.start}. To keep their dates, "
                "give "
                f"--start without --{one.table}. If their week 1 is really {start}, also give --unset "
                f"{one.table}."
            )
