"""Sets of networks side by side."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from chirplab.plots.structure import label_of
from chirplab.plots.style import BLUE, INK, VERMILION, axes_or_new, say_empty, styled

MOST_DOTS = 400  # for one set


@styled
def plot_sets(
    summary: pl.DataFrame, values: pl.DataFrame, measure: str, reference: str | None, ax: Axes | None = None
) -> Axes:
    """Draw a row for each set: its values as dots, and their mean ± its standard error."""
    ax = axes_or_new(ax)
    sets = summary.filter(measure=measure).drop_nulls("mean")
    if sets.is_empty():
        return say_empty(ax, f"{label_of(measure)}: no network has a value")
    rng = np.random.default_rng(0)
    for place, (name, mean) in enumerate(sets.select("set", "mean").iter_rows()):
        dots = rng.permutation(values.filter(measure=measure, set=name)["value"].drop_nulls().to_numpy())[
            :MOST_DOTS
        ]
        colour = VERMILION if name == reference else BLUE
        ax.scatter(
            dots, place + rng.uniform(-0.2, 0.2, len(dots)), s=10, color=colour, alpha=0.45, linewidths=0
        )
        if name == reference:
            ax.axvline(mean, color=colour, linewidth=0.8, linestyle="--", zorder=0)
    error = sets["std_error"].to_numpy()
    ax.errorbar(sets["mean"], range(sets.height), xerr=error, fmt="D", color=INK, markersize=3.5, capsize=2)
    ax.set_yticks(range(sets.height), sets["set"])
    ax.set(xlabel=label_of(measure), ylim=(sets.height - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
    return ax
