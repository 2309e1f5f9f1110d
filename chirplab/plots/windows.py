"""Estimates with their intervals, by window and for the whole period."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from chirplab.plots.style import GREY, axes_or_new, ratio_ticks, say_empty, styled, week_axis

WIDEST_SHOWN = 4  # times the median width; a wider interval runs off the axes rather than flatten the rest


@styled
def plot_by_window(
    rows: pl.DataFrame,
    looks: Mapping[str, tuple[str, str, str]],
    label: str,
    ax: Axes | None,
    as_ratios: bool = False,
) -> Axes:
    """Draw one term's rows; the whole period stands to the right of the windows.

    `looks` gives each method's name, colour and marker. A hollow marker on a dotted line has an unbounded
    interval. `as_ratios` draws the exponentials, on a logarithmic axis.
    """
    ax = axes_or_new(ax)
    last_week = int(rows["last_week"].to_numpy().max())
    is_whole = (pl.col("first_week") == 1) & (pl.col("last_week") == last_week)
    windows = rows.filter(~is_whole)
    width = int(windows["last_week"].to_numpy().min(initial=last_week))
    methods = [method for method in looks if method in rows["method"]]
    rows = rows.drop_nulls("estimate")
    if rows.is_empty():
        return say_empty(ax, "No window could be estimated.")

    def height(values: object) -> np.ndarray:
        return np.exp(np.clip(np.asarray(values), -100, 100)) if as_ratios else np.asarray(values)

    whole_at = last_week + 0.5 + max(0.6 * width, 0.08 * last_week)
    middle = pl.when(is_whole).then(whole_at).otherwise((pl.col("first_week") + pl.col("last_week")) / 2)
    step = pl.when(is_whole).then(max(width, 0.12 * last_week)).otherwise(width)
    bottom, top = height(estimate_limits(rows))
    ax.axhline(float(height(0)), color=GREY, linewidth=0.8)
    for place, method in enumerate(methods):
        name, colour, marker = looks[method]
        name += "" if method in rows["method"] else ": no estimate"
        shift = (place - (len(methods) - 1) / 2) * 0.14
        columns = middle + shift * step, "estimate", "ci_low", "ci_high"
        x, *values = rows.filter(pl.col("method") == method).select(columns).to_numpy().T
        bounded, (estimate, low, high) = np.isfinite(values[2] - values[1]), height(values)
        spans_all = (low <= bottom) & (high >= top)  # it says nothing, so it should not catch the eye
        ax.vlines(
            x[bounded],
            low[bounded],
            high[bounded],
            color=colour,
            linewidth=np.where(spans_all, 0.3, 1.4)[bounded],
        )
        ax.plot(x[bounded], estimate[bounded], marker, color=colour, label=name)
        ax.vlines(x[~bounded], bottom, top, color=colour, linestyles=":", linewidth=0.8)
        ax.plot(x[~bounded], estimate[~bounded], marker, color=colour, markerfacecolor="white")

    if as_ratios:
        ax.set_yscale("log")
        ratio_ticks(ax.yaxis, bottom, top)
    ax.set(ylim=(bottom, top), ylabel=label)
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


def estimate_limits(rows: pl.DataFrame) -> tuple[float, float]:
    """Limits that hold zero and every interval that is not far wider than the first method's."""
    width = pl.col("ci_high") - pl.col("ci_low")
    usual = width.median().over("method").first()
    shown = rows.filter(width.is_finite()).filter(width <= WIDEST_SHOWN * usual)
    ends = (rows.select("estimate") if shown.is_empty() else shown.select("ci_low", "ci_high")).to_numpy()
    low, high = ends.min(initial=0), ends.max(initial=0)
    margin = 0.06 * (high - low) or 1
    return low - margin, high + margin
