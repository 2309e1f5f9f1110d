"""Influence coefficients by window."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from chirplab.core.errors import check_choice
from chirplab.plots.style import BLUE, GREY, ORANGE, VERMILION, axes_or_new, say_empty, styled, week_axis

LOOKS = {
    "adjusted": ("Adjusted", BLUE, "o"),
    "ols": ("OLS (published)", ORANGE, "s"),
    "iv": ("2SLS (published)", VERMILION, "^"),
}
WIDEST_SHOWN = 4  # times the median width; a wider interval runs off the axes rather than flatten the rest


@styled
def plot_influence(
    table: pl.DataFrame, ax: Axes | None = None, term: str = "peer", standardized: bool = True
) -> Axes:
    """Draw one term's estimates with 95% intervals; the whole period stands to the right of the windows.

    A hollow marker on a dotted line has an unbounded interval.
    """
    check_choice("term", term, table["term"].unique(maintain_order=True).to_list())
    ax = axes_or_new(ax)
    last_week = int(table["last_week"].to_numpy().max())
    is_whole = (pl.col("first_week") == 1) & (pl.col("last_week") == last_week)
    windows = table.filter(~is_whole)
    width = int(windows["last_week"].to_numpy().min(initial=last_week))
    rows = table.filter(pl.col("term") == term, pl.col("estimate").is_not_null())
    if rows.is_empty():
        return say_empty(ax, "No window could be estimated.")

    whole_at = last_week + 0.5 + max(0.6 * width, 0.08 * last_week)
    middle = pl.when(is_whole).then(whole_at).otherwise((pl.col("first_week") + pl.col("last_week")) / 2)
    bottom, top = _limits(rows)
    methods = [method for method in LOOKS if method in rows["method"]]
    ax.axhline(0, color=GREY, linewidth=0.8)
    for place, method in enumerate(methods):
        label, colour, marker = LOOKS[method]
        shift = (place - (len(methods) - 1) / 2) * 0.14
        step = pl.when(is_whole).then(max(width, 0.12 * last_week)).otherwise(width)
        columns = middle + shift * step, "estimate", "ci_low", "ci_high"
        x, estimate, low, high = rows.filter(pl.col("method") == method).select(columns).to_numpy().T
        bounded = np.isfinite(high - low)
        ax.vlines(x[bounded], low[bounded], high[bounded], color=colour)
        ax.plot(x[bounded], estimate[bounded], marker, color=colour, label=label)
        ax.vlines(x[~bounded], bottom, top, color=colour, linestyles=":", linewidth=0.8)
        ax.plot(x[~bounded], estimate[~bounded], marker, color=colour, markerfacecolor="white")

    ax.set_ylim(bottom, top)
    ax.set_ylabel(f"{term} coefficient ({'standardised' if standardized else 'score units'})")
    if windows.is_empty():
        ax.set(xlim=(whole_at - width / 2, whole_at + width / 2), xticks=[], xlabel="Whole period")
    else:
        week_axis(ax)
        ax.set_xlim(0.5, 2 * whole_at - last_week - 0.5)
        ax.set_xticks([tick for tick in ax.get_xticks() if 1 <= tick <= last_week])
        ax.axvspan(last_week + 0.5, ax.get_xlim()[1], color=GREY, alpha=0.1, linewidth=0)
        ax.text(whole_at, -0.02, "Whole\nperiod", ha="center", va="top", transform=ax.get_xaxis_transform())
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(methods), borderaxespad=0.2)
    return ax


def _limits(rows: pl.DataFrame) -> tuple[float, float]:
    """Limits that hold zero and every interval of ordinary width."""
    width = pl.col("ci_high") - pl.col("ci_low")
    shown = rows.filter(width.is_finite()).filter(width <= WIDEST_SHOWN * width.median().over("method").max())
    ends = (rows.select("estimate") if shown.is_empty() else shown.select("ci_low", "ci_high")).to_numpy()
    low, high = ends.min(initial=0), ends.max(initial=0)
    margin = 0.06 * (high - low) or 1
    return low - margin, high + margin
