"""Opening the study's copies of its logs for SQL."""

from collections.abc import Sequence

import polars as pl

from chirplab.ingest.database import Database, literal_path
from chirplab.ingest.readers.staging import scratch_file
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Copy
from chirplab.store.parquet import read_frame

COLUMNS: dict[str, dict[str, pl.DataType]] = {
    "posts": {
        "agent": pl.String(),
        "post_id": pl.String(),
        "text": pl.String(),
        "wanted": pl.Boolean(),
        "blank": pl.Boolean(),
    },
    "follows": {"follower": pl.String(), "followee": pl.String(), "action": pl.String()},
}
SOURCES = pl.Schema(
    {
        "log": pl.String(),
        **dict.fromkeys(["source", "copy", "part", "load"], pl.Int32()),
        "from_dump": pl.Boolean(),
        "spans": pl.List(pl.List(pl.Int64())),
    }
)


def open_copies(folder: StudyFolder, database: Database, sources: Sequence[Copy]) -> None:
    """Make the views `logged_posts` and `logged_follows`, and the table of agents known to be `active`."""
    rows = []
    for log, columns in COLUMNS.items():
        empty = scratch_file(database.scratch)  # so that a study without this log needs no other queries
        pl.DataFrame(schema={**columns, "time": pl.Int64(), "part": pl.Int32()}).write_parquet(empty)
        copies: dict[str, int] = {}
        for number, source in enumerate(sources):
            if source.table == log:
                copy = copies.setdefault(source.file, len(copies))
                rows.append((log, number, copy, source.part, source.load, source.from_dump, source.replaced))
        database.set(
            **{log: [literal_path(path) for path in [*(folder.store / file for file in copies), empty]]}
        )
    database.put("sources", pl.DataFrame(rows, SOURCES, orient="row"))
    database.run("logged")
    lists = {source.further_files["active"] for source in sources if "active" in source.further_files}
    active = [pl.DataFrame(schema={"agent": pl.String()}), *(read_frame(folder, file) for file in lists)]
    database.put("active", pl.concat(active).unique())
