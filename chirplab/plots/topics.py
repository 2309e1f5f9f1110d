"""The trait among random directions of the embedding."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from chirplab.plots.style import GREY, VERMILION, axes_or_new, say_empty, styled


@styled
def plot_topics(directions: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each `direction`'s `assortativity` by rank; direction 0 is the trait."""
    ax = axes_or_new(ax)
    if directions["assortativity"].has_nulls():
        return say_empty(ax, "Assortativity is undefined in every week")
    ranked = directions.sort("assortativity", "direction", descending=True).with_row_index("rank", 1)
    for is_trait, label, colour, marker in (
        (True, "Trait", VERMILION, "D"),
        (False, "Random direction", GREY, "o"),
    ):
        rows = ranked.filter((pl.col("direction") == 0) == is_trait)
        ax.plot(
            rows["rank"],
            rows["assortativity"],
            marker,
            color=colour,
            label=label,
            markersize=4 + 2 * is_trait,
        )
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set(xlabel="Rank", ylabel="Assortativity, whole period", xlim=(0.2, ranked.height + 0.8))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 5, 10]))
    ax.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    return ax
