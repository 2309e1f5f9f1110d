"""What is legal in a study's tables but is more often a slip. A load points these out."""

import shlex
from collections.abc import Iterator
from itertools import combinations

import polars as pl

from chirplab.core.tables import text_among_numbers
from chirplab.ingest.readers.input_table import InputTable
from chirplab.ingest.readers.schema import likely_name
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, Manifest
from chirplab.store.parquet import read_frame, stream_frames
from chirplab.store.tables import stored_table

PLACEHOLDERS = r"^(na|n/a|nan|null|none|\[deleted\]|#(n/a|div/0!|value!|ref!|name\?))$"


def warnings(folder: StudyFolder, manifest: Manifest) -> Iterator[str]:
    agents = stored_table(folder, manifest, "agents")
    yield from _suspect_ids(agents["agent"])
    yield from _unrelated_tables(folder, manifest)
    for column in agents.drop("agent").select(pl.col(pl.String)):
        if example := text_among_numbers(column):
            yield f"The attribute {column.name!r} is read as text, not numbers, because of {example!r}."


def unread_columns(table: InputTable) -> Iterator[str]:
    """Columns that were passed over, although they may hold the kind, action or language."""
    header, log = table.shape.header, table.schema.name
    read = {
        ours: header[place]
        for ours, place in table.places.items()
        if header[place] not in table.shape.assumed
    }
    unused = [theirs for theirs in header if theirs not in read.values()]
    for column in table.schema.columns:
        if column.name not in (*read, *table.schema.unread) and (likely := likely_name(column, unused)):
            yield (
                f"The column {likely!r} of the {log} was not read as {column.name}. "
                f"If it should be, add --columns {shlex.quote(f'{log}.{column.name}={likely}')}"
            )


def _suspect_ids(ids: pl.Series) -> Iterator[str]:
    folded = ids.str.normalize("NFKC").str.to_lowercase()
    for placeholder in ids.filter(folded.str.contains(PLACEHOLDERS)):
        yield (
            f"The id {placeholder!r} counts as one agent. "
            "If it marks a missing id, blank it and add --skip-bad-rows."
        )
    folded = folded.str.replace_all(r"[\s.,]", "")
    if (twins := folded.filter(folded.is_duplicated())).len():
        first, second = ids.filter(folded == twins[0])[:2]
        yield (
            f"{len(twins):,} ids, such as {first!r} and {second!r}, differ only in case or spacing. "
            "They count as different agents."
        )


def _unrelated_tables(folder: StudyFolder, manifest: Manifest) -> Iterator[str]:
    columns = {"posts": ("documents", ["agent"]), "follows": ("follows", ["follower", "followee"])}
    stored = {
        name: (manifest.tables[table].file, ids)
        for name, (table, ids) in columns.items()
        if table in manifest.tables
    }
    for held in manifest.score_sets:
        if held.scorer == SUPPLIED and held.scored + held.missing:
            stored["scores"] = held.file, ["agent"]
    for one, other in combinations(stored, 2):
        # The first rows nearly always settle it.
        if _overlap(*(_ids(next(stream_frames(folder, *stored[name]))) for name in (one, other))):
            continue
        ids, others = (_ids(read_frame(folder, *stored[name])) for name in (one, other))
        if not _overlap(ids, others):
            yield (
                f"The {one} and the {other} have no agent in common: "
                f"their ids look like {ids.min()!r} and {others.min()!r}."
            )


def _ids(table: pl.DataFrame) -> pl.Series:
    return pl.concat(column.unique() for column in table)


def _overlap(ids: pl.Series, others: pl.Series) -> bool:
    return ids.is_in(others.implode()).any()
