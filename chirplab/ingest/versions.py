"""What an input has lost since it was last read."""

from collections.abc import Sequence

import polars as pl

from chirplab.core.wording import counted
from chirplab.ingest.calendar import local_date
from chirplab.ingest.copies import open_copies
from chirplab.ingest.database import Database
from chirplab.ingest.settings import LoadSettings
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Copy
from chirplab.store.parquet import read_frame

KEYS = ("agent", "week", "time", "post_id")


def lost_rows(
    folder: StudyFolder,
    database: Database,
    earlier: Sequence[Copy],
    present: Sequence[Copy],
    settings: LoadSettings,
) -> str | None:
    """Say which rows of the `earlier` copies the `present` ones lack. None if they only grew."""
    if earlier[0].table in ("agents", "scores"):
        old, new = (_cells(folder, copies) for copies in (earlier, present))
        lost = old.join(new, on=old.columns, how="anti").sort("row", "column")
        if lost.is_empty():
            return None
        return (
            f"{counted(lost['row'].n_unique(), 'row')}, such as the {lost['column'][0]} of {lost['row'][0]}"
        )
    open_copies(folder, database, [*earlier, *present])
    count, first = database.row("lost_rows", first_present=len(earlier))
    if count:
        time, agent = first
        when = (
            f"in week {time}" if earlier[0].form == "week" else f"on {local_date(time, settings.time_zone)}"
        )
        return f"{counted(count, 'row')}, such as that of {agent!r} {when}"
    # The copies leave out posts that the filters do not want, but those count towards --min-posts.
    fewer = sum(copy.rows_in for copy in earlier if copy.table == "posts") - sum(
        copy.rows_in for copy in present if copy.table == "posts"
    )
    return (
        f"{counted(fewer, 'row')} that --min-posts counts"
        if fewer > 0 and settings.filters.min_posts
        else None
    )


def _cells(folder: StudyFolder, copies: Sequence[Copy]) -> pl.DataFrame:
    """Each filled cell as text, so that a new column, or a gap that is filled in, is growth."""
    cells = [pl.DataFrame(schema=dict.fromkeys(["row", "column", "value"], pl.String))]
    for copy in copies:
        table = read_frame(folder, copy.file)
        keys = ["agent"] if copy.table == "agents" else [name for name in KEYS if name in table.columns]
        row = table.select(
            pl.concat_str([pl.format(f"{name} {{}}", name) for name in keys], separator=", ")
        ).to_series()
        for column in table.drop(keys if copy.table == "scores" else []):
            value = (column.cast(pl.Float64) if column.dtype.is_numeric() else column).cast(pl.String)
            cells.append(
                pl.DataFrame(
                    {
                        "row": row,
                        "column": pl.repeat(column.name, len(row), dtype=pl.String, eager=True),
                        "value": value,
                    }
                ).drop_nulls()
            )
    return pl.concat(cells)
