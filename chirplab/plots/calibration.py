"""Each estimator's false positives and power."""

from collections.abc import Sequence

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from chirplab.plots.style import BLUE, GREY, VERMILION, axes_or_new, say_empty, styled

SHARES = {
    "false_positives": ("Nothing planted", VERMILION, "s", 0.05),
    "power": ("With the effect on the right planted", BLUE, "o", 0.8),
}


@styled
def plot_calibration(table: pl.DataFrame, names: Sequence[str], ax: Axes | None = None) -> Axes:
    """Draw both shares with their Monte Carlo intervals, against lines at 5% and 80%."""
    ax = axes_or_new(ax)
    if not table["false_positives"].count():
        return say_empty(ax, "No simulated platform could be fitted.")
    for name, (label, colour, marker, aim) in SHARES.items():
        share, low, high = table.select(name, f"{name}_low", f"{name}_high").to_numpy().T
        ax.axvline(aim, color=GREY, linewidth=0.8, zorder=0)
        ax.hlines(range(table.height), low, high, color=colour)
        ax.plot(share, range(table.height), marker, color=colour, label=label, clip_on=False)
    effects = [
        ""
        if checked is None
        else f"{checked:#.2g}".replace("-", "−") + " (too little power)" * (detectable is None)
        for checked, detectable in table.select("checked", "detectable").rows()
    ]
    right = ax.secondary_yaxis("right")
    for axes, labels in ((ax, names), (right, effects)):
        axes.set_yticks(range(table.height), labels)
        axes.tick_params(axis="y", length=0)
    right.spines["right"].set_visible(False)
    ax.set(
        xlim=(0, 1), ylim=(table.height - 0.5, -0.5), xlabel="Simulated platforms on which an effect is found"
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)
    return ax
