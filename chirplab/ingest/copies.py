"""Opening the study's copies of its logs for SQL."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from chirplab.core.files import atomic_write
from chirplab.ingest.database import Database, literal_path
from chirplab.ingest.inputs import FRAME, natural_order
from chirplab.ingest.readers.staging import scratch_file
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Copy
from chirplab.store.parquet import read_frame

COLUMNS: dict[str, dict[str, pl.DataType]] = {
    "posts": {
        **dict.fromkeys(["agent", "post_id", "parent_id", "kind", "language", "text"], pl.String()),
        **dict.fromkeys(["wanted", "blank"], pl.Boolean()),
    },
    "follows": {
        **dict.fromkeys(["follower", "followee", "action", "tie_id"], pl.String()),
        **dict.fromkeys(["week", "end_week", "end_time"], pl.Int64()),
        "weight": pl.Float64(),
    },
}
SOURCES = pl.Schema(
    {
        "log": pl.String(),
        **dict.fromkeys(["source", "copy", "part", "recency"], pl.Int32()),
        "is_file": pl.Boolean(),
        "from_dump": pl.Boolean(),
        "spans": pl.List(pl.List(pl.Int64())),
    }
)


def open_copies(folder: StudyFolder, database: Database, copies: Sequence[Copy]) -> None:
    """Make the views `logged_posts` and `logged_follows`, and the table of agents known to be `active`.

    A row's `source` is the place of its copy in `copies`.
    """
    rows, recency = [], _recency(copies)
    for log, columns in COLUMNS.items():
        empty = scratch_file(database.scratch)  # so that every column exists, whichever copies there are
        pl.DataFrame(schema={**columns, "time": pl.Int64(), "part": pl.Int32()}).write_parquet(empty)
        files: dict[str, int] = {}
        for place, copy in enumerate(copies):
            if copy.table == log:
                number, is_file = files.setdefault(copy.file, len(files)), not copy.name.startswith(FRAME)
                rows.append(
                    (log, place, number, copy.part, recency[place], is_file, copy.from_dump, copy.replaced)
                )
        database.set(
            **{log: [literal_path(path) for path in [*(folder.store / file for file in files), empty]]}
        )
    database.put("sources", pl.DataFrame(rows, SOURCES, orient="row"))
    database.run("logged")
    lists = {copy.further_files["active"] for copy in copies if "active" in copy.further_files}
    active = [pl.DataFrame(schema={"agent": pl.String()}), *(read_frame(folder, file) for file in lists)]
    database.put("active", pl.concat(active).unique())


def compacted(
    folder: StudyFolder, database: Database, copies: Sequence[Copy], gone: Sequence[Copy]
) -> list[Copy]:
    """Write again each stored file that also holds rows of copies that have `gone`, without those."""
    renamed = {}
    for file in {copy.file for copy in copies} & {copy.file for copy in gone}:
        path, parts = (
            folder.new_file(file.partition("-")[0]),
            [copy.part for copy in copies if copy.file == file],
        )
        with atomic_write(path) as scratch:
            database.run("keep_parts", file=literal_path(folder.store / file), parts=parts, path=str(scratch))
        renamed[file] = path.name
    return [replace(copy, file=renamed.get(copy.file, copy.file)) for copy in copies]


def _recency(copies: Sequence[Copy]) -> dict[int, int]:
    """Which copy has the later version of an edited post. For files, the order of loading plays no part."""
    reach: dict[tuple[str, str], int] = {}
    for copy in copies:
        if copy.last is not None:
            reach[copy.table, copy.name] = max(copy.last, reach.get((copy.table, copy.name), copy.last))

    def order(place: int) -> tuple[Any, ...]:
        copy = copies[place]
        if copy.name.startswith(FRAME):
            return True, 0, [], place
        return False, reach.get((copy.table, copy.name), 0), natural_order(copy.name), place

    return {place: rank for rank, place in enumerate(sorted(range(len(copies)), key=order))}
