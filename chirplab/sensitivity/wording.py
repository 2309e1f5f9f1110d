"""The estimators' names and units, and their rows in a result."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from chirplab.core.errors import InputError

METHODS = {"stergm": "published STERGM", "ols": "published OLS", "iv": "published IV"}


def name_of(analysis: str, method: str) -> str:
    name = analysis.replace("-", " ").capitalize()
    return name if method == "adjusted" else f"{name} ({METHODS.get(method, method)})"


def unit_of(analysis: str, settings: Mapping[str, Any]) -> str:
    unit = "point" if analysis in (*settings["score_units"], "accommodation") else "SD"
    return {
        "influence": f"{unit}s of change per {unit} of the peer mean",
        "accommodation": "points per point of the parent",
    }.get(analysis, f"log rate ratio per {unit} of gap")


def rows_of(table: pl.DataFrame, analysis: str, method: str) -> pl.DataFrame:
    if (rows := table.filter(analysis=analysis, method=method)).is_empty():
        choices = "; ".join(map(", ".join, estimators_in(table)))
        raise InputError(f"There is no {method} {analysis}. Choose an analysis and a method from: {choices}.")
    return rows


def estimators_in(table: pl.DataFrame) -> list[tuple[str, str]]:
    return table.select("analysis", "method").unique(maintain_order=True).rows()


def share_text(row: Mapping[str, Any], name: str) -> str:
    """A share with its interval."""
    if row[name] is None:
        return "–"
    share, low, high = (100 * row[name + end] for end in ("", "_low", "_high"))
    digits = int(share < 10)  # near 5%, whole numbers would hide which side it is on
    return f"{share:.{digits}f}% ({low:.{digits}f}–{high:.{digits}f}%)"
