"""Influence coefficients by window."""

import polars as pl
from matplotlib.axes import Axes

from chirplab.core.errors import check_choice
from chirplab.plots.style import BLUE, ORANGE, VERMILION
from chirplab.plots.windows import plot_by_window

STYLES = {
    "adjusted": ("Adjusted", BLUE, "o"),
    "ols": ("OLS (published)", ORANGE, "s"),
    "iv": ("IV (published)", VERMILION, "^"),
}


def plot_influence(
    table: pl.DataFrame, ax: Axes | None = None, term: str = "peer", standardized: bool = True
) -> Axes:
    """Draw one term's estimates with 95% intervals, by window and for the whole period."""
    check_choice("term", term, table["term"].unique(maintain_order=True).to_list())
    effect = "Effect of the partners' mean" if term == "peer" else f"Coefficient of {term}"
    label = f"{effect} ({'standardised' if standardized else 'score units'})"
    return plot_by_window(table.filter(term=term), STYLES, label, ax)
