"""Batches of sorted rows, cut again so that no group lies in two."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
import pyarrow as pa


def whole_groups(
    batches: Iterable[pa.RecordBatch], keys: list[str]
) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
    """Yield rows with the bounds of their groups. A batch's last group waits for the next batch."""
    held: list[pa.RecordBatch] = []
    for batch in (batch for batch in batches if batch.num_rows):
        rows = pa.concat_batches([*held, batch])
        number = pl.DataFrame(rows.select(keys)).select(pl.struct(pl.all()).rle_id()).to_series()
        starts = np.flatnonzero(np.diff(number.to_numpy().astype(np.int64), prepend=-1))
        held = [rows.slice(starts[-1])]
        if len(starts) > 1:
            yield rows.slice(0, starts[-1]), starts
    for rows in held:
        yield rows, np.array([0, rows.num_rows])
