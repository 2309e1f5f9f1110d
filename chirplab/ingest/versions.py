"""What becomes of a file's earlier rows when the file has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from chirplab.ingest.database import Database, literal_path
from chirplab.ingest.sources import InputSource
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Copy
from chirplab.store.parquet import read_frame


def supersede(folder: StudyFolder, database: Database, earlier: Copy, later: Copy) -> Copy | None:
    """What is left of `earlier`, if anything, once `later` has been read from the same path.

    A corrected or grown file replaces its earlier version. One that has moved on to other dates, as a
    weekly export does, replaces it only over the dates they share. A few late rows replace nothing.
    """
    if earlier.stamp == later.stamp:
        return None
    if earlier.table == "agents":
        return earlier
    if earlier.first is None or earlier.last is None:
        return None
    if later.first is None or later.last is None:
        return earlier
    first, last = max(earlier.first, later.first), min(earlier.last, later.last)
    grown = (first, last) == (earlier.first, earlier.last)
    if first > last or (first == last and not grown and earlier.table != "scores"):
        return earlier
    held, covered, shared, offered = _compare(folder, database, earlier, later, first, last)
    # A rolling export with nothing new ends where the last one did, and does not disown the dates before it.
    rolled = later.first > earlier.first and later.last == earlier.last
    inside = (first, last) == (later.first, later.last) and not rolled
    is_subset = inside and 2 * shared > offered and (2 * covered > held or first == earlier.first)
    if 2 * offered < covered and not is_subset:
        return earlier
    if grown or is_subset or 2 * (covered - shared) > held:
        return None
    if earlier.table != "scores":  # an export may begin or end partway through the rows of one instant
        first, last = first + (first > earlier.first), last - (last < earlier.last)
    return replace(earlier, replaced=[*earlier.replaced, [first, last]])


def describe_versions(
    before: Sequence[Copy], after: Sequence[Copy], offers: Sequence[InputSource]
) -> Iterator[str]:
    """Say what became of the earlier versions of the offered files."""
    stamps = {offer.name: offer.stamp for offer in offers}
    held = {(source.name, source.stamp) for source in after}
    changed = [source for source in before if stamps.get(source.name, source.stamp) != source.stamp]
    added = {source.name for source in changed if (source.name, source.stamp) in held}
    fates = {
        "replaces its earlier version": {source.name for source in changed} - added,
        "adds to its earlier version; --replace would not": added,
    }
    for fate, names in fates.items():
        if names:
            others = f" (and {len(names) - 1:,} more)" if len(names) > 1 else ""
            yield f"{min(names)}{others} has changed, and {fate}."


def _compare(
    folder: StudyFolder, database: Database, earlier: Copy, later: Copy, first: int, last: int
) -> tuple[int, ...]:
    """Count the earlier rows: all, within the dates, and in both; then the later rows within the dates."""
    if earlier.table == "scores":
        old, new = (read_frame(folder, source.file, ["agent", "week"]) for source in (earlier, later))
        within = pl.col("week").is_between(first, last)
        shared = old.join(new, on=["agent", "week"]).height
        return old.height, old.filter(within).height, shared, new.filter(within).height
    paths = {
        "earlier": literal_path(folder.store / earlier.file),
        "later": literal_path(folder.store / later.file),
    }
    return database.row(
        "compare_versions", first=first, last=last, earlier_part=earlier.part, later_part=later.part, **paths
    )
