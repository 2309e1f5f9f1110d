"""Ties between groups."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import NullLocator

from chirplab.plots.colours import shortened
from chirplab.plots.homophily import plot_against_nulls
from chirplab.plots.structure import label_of
from chirplab.plots.style import INK, axes_or_new, say_empty, styled

MOST_GROUPS = 20
MOST_GROUPS_WITH_NUMBERS = 10
WIDEST_RATIO = 8


@styled
def plot_pairs(pairs: pl.DataFrame, directed: bool, ax: Axes | None = None) -> Axes:
    """Draw `ratio` for each `from_group` and `to_group`; of many groups, those with the most ties."""
    ax = axes_or_new(ax)
    if pairs["ratio"].null_count() == pairs.height:
        return say_empty(ax, "No ties between agents who have a value")
    totals = pairs.group_by("from_group", maintain_order=True).agg(pl.col("ties").sum())
    kept = np.sort(np.argsort(-totals["ties"].to_numpy(), kind="stable")[:MOST_GROUPS])
    names = [shortened(name) for name in totals["from_group"].gather(kept)]
    ratios = pairs["ratio"].to_numpy().reshape(totals.height, -1)[np.ix_(kept, kept)]

    # Half and twice as many ties as by chance are equally far from 1.
    doublings = np.abs(np.log2(np.clip(np.nan_to_num(ratios, nan=1), 1 / WIDEST_RATIO, WIDEST_RATIO)))
    reach = max(int(np.ceil(doublings.max())), 1)
    scale = LogNorm(2.0**-reach, 2.0**reach)
    image = ax.imshow(np.clip(ratios, scale.vmin, scale.vmax), "RdBu_r", scale)
    if len(names) <= MOST_GROUPS_WITH_NUMBERS:
        for (row, column), ratio in np.ndenumerate(ratios):
            colour = "white" if doublings[row, column] > 0.6 * reach else INK
            text = "–" if np.isnan(ratio) else f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"
            ax.text(column, row, text, ha="center", va="center", color=colour, size=min(50 / len(names), 8.5))

    size = min(130 / len(names), 8.5)
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = len(names) * max(map(len, names)) > 32 and max(map(len, names)) > 2
    ax.set_xticks(range(len(names)), names, fontsize=size, **(slanted if is_crowded else {}))
    ax.set_yticks(range(len(names)), names, fontsize=size)
    subset = f" (the {len(names)} of {totals.height} groups with most ties)" * (len(names) < totals.height)
    ax.set(xlabel=("Receiver" if directed else "") + subset, ylabel="Sender" if directed else "")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ticks = 2.0 ** np.arange(-reach, reach + 1)
    bar = ax.figure.colorbar(image, ax.inset_axes((1.04, 0, 0.04, 1)), label="Ties, as a multiple of chance")
    bar.set_ticks(ticks.tolist(), labels=[f"{tick:g}" for tick in ticks])
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.ax.spines["outline"].set_visible(False)
    ax.set_anchor("C")
    return ax


def plot_weekly_mixing(table: pl.DataFrame, measure: str, by: str, ax: Axes | None = None) -> Axes:
    """Draw one measure by week, with the shuffles' mean and 95% band."""
    rows = table.filter(measure=measure).with_columns(observed="value", null_model=pl.lit("permutation"))
    return plot_against_nulls(rows, f"{label_of(measure)} by {shortened(by)}", ax)
