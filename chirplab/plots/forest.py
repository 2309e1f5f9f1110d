"""One question's estimates, with a row for each set of scores."""

import textwrap

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from chirplab.plots.style import BLUE, GREY, NULL_BAND, axes_or_new, styled

WIDEST = 8  # times the typical reach of the intervals; a wider one runs off the axes
FARTHEST = 3.0  # far beyond a plausible effect, in any unit
LABEL_WIDTH = 38  # characters


@styled
def plot_forest(rows: pl.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """Draw each `set`'s `estimate` with its interval or its null band. "Cannot tell" is hollow."""
    ax = axes_or_new(ax)
    reach = _limits(rows)
    for place, row in enumerate(rows.to_dicts()):
        if row["estimate"] is None:
            at_left = {"va": "center", "transform": ax.get_yaxis_transform(), "backgroundcolor": "white"}
            ax.text(0.02, place, "no estimate", at_left, color=GREY)
            continue
        if row["null_sd"] is not None:
            half = NULL_BAND * row["null_sd"]
            ax.barh(place, 2 * half, 0.5, row["null_mean"] - half, color=GREY, alpha=0.3, linewidth=0)
        if row["ci_low"] is not None:
            ends = np.array([row["ci_low"], row["ci_high"]])
            ax.plot(ends.clip(*reach), [place] * 2, color=BLUE)
            for end, limit, arrow in zip(ends, reach, "<>", strict=True):
                if not reach[0] <= end <= reach[1]:
                    ax.plot(limit, place, arrow, color=BLUE, clip_on=False)
        face = "white" if row["verdict"] == "cannot tell" else BLUE
        ax.plot(row["estimate"], place, "o", color=BLUE, markerfacecolor=face, markersize=5)
    ax.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    labels = [
        f"{label}, given {given}" if given else label for label, given in rows.select("set", "given").rows()
    ]
    ax.set_yticks(range(rows.height), [textwrap.fill(label, LABEL_WIDTH) for label in labels])
    ax.set(title=title, xlim=reach, ylim=(rows.height - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    return ax


def _limits(rows: pl.DataFrame) -> tuple[float, float]:
    """Wide enough for 0, the null bands and all intervals but those that would flatten the rest."""
    half = NULL_BAND * pl.col("null_sd")
    bands = {"low": pl.col("null_mean") - half, "high": pl.col("null_mean") + half}
    values = rows.select("estimate", "ci_low", "ci_high", **bands).to_numpy().ravel()
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values):
        return -1.0, 1.0
    largest = np.abs(rows["estimate"].drop_nulls().to_numpy()).max(initial=0)
    bound = max(min(WIDEST * np.median(np.abs(values)), FARTHEST), largest)
    low, high = np.clip([values.min(initial=0), values.max(initial=0)], -bound, bound)
    return low - 0.06 * (high - low), high + 0.06 * (high - low)
