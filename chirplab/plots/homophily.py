"""Weekly assortativity with its null bands."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from chirplab.plots.style import (
    GREEN,
    INK,
    NULL_BAND,
    ORANGE,
    PURPLE,
    SKY,
    axes_or_new,
    line_look,
    say_empty,
    styled,
    week_axis,
)

NULL_STYLES = {
    "configuration": ("Configuration null", SKY, "--"),
    "joint_degree": ("Joint-degree null", ORANGE, ":"),
    "block": ("Block null", GREEN, "-."),
    "permutation": ("Shuffled among agents", PURPLE, "-"),
}


@styled
def plot_against_nulls(rows: pl.DataFrame, label: str, ax: Axes | None = None) -> Axes:
    """Draw `observed` by `week`, and each `null_model`'s mean with its 95% band."""
    ax = axes_or_new(ax)
    if rows["observed"].null_count() == rows.height:
        return say_empty(ax, f"{label}: no week has a value")
    observed = rows.unique("week").sort("week")
    look = line_look(observed["observed"].to_numpy())
    ax.plot(observed["week"], observed["observed"], color=INK, label="Observed", zorder=3, **look)
    for model, (name, colour, dashes) in NULL_STYLES.items():
        null = rows.filter(pl.col("null_model") == model).sort("week")
        if null["null_mean"].null_count() < null.height:
            week, mean, sd = (null[column].to_numpy() for column in ("week", "null_mean", "null_sd"))
            if len(week) == 1:
                week, mean, sd = week + np.array([-0.5, 0.5]), mean.repeat(2), sd.repeat(2)
            ax.fill_between(
                week, mean - NULL_BAND * sd, mean + NULL_BAND * sd, color=colour, alpha=0.25, linewidth=0
            )
            ax.plot(week, mean, color=colour, linestyle=dashes, label=name, linewidth=look.get("linewidth"))
    if len(ax.lines) > 1:
        ax.legend(ncols=4, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2, columnspacing=1.2)
    ax.set_ylabel(label)
    week_axis(ax)
    return ax


def plot_homophily(table: pl.DataFrame, ax: Axes | None = None, direction: str = "directed") -> Axes:
    return plot_against_nulls(
        table.filter(pl.col("direction") == direction), f"Assortativity, {direction}", ax
    )
