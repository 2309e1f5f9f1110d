"""Reading labelled texts, for validating or training a scorer."""

import os
from typing import Any

import polars as pl

from chirplab.study.settings.load import Pairs


def read_labelled(labelled: Any, columns: Pairs | None, encoding: str | None) -> tuple[pl.DataFrame, str]:
    """The table, and what messages call it."""
    from chirplab.ingest.columns import column_maps
    from chirplab.ingest.readers.reader import read_table  # DuckDB, which a study's checks do without

    [names] = column_maps(columns or {}, ["labelled_texts"]).values()
    table = read_table(labelled, "labelled_texts", columns=names, encoding=encoding)
    return table, str(labelled) if isinstance(labelled, str | os.PathLike) else "labelled"
