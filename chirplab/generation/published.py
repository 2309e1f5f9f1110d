"""Small tables of published figures. Each file in figures/ names its source."""

from importlib.resources import files

import polars as pl


def published(name: str) -> pl.DataFrame:
    return pl.read_csv(
        (files("chirplab.generation") / "figures" / f"{name}.csv").read_bytes(), comment_prefix="#"
    )
