"""Selection ratios by window, and the STERGM's goodness of fit."""

import polars as pl
from matplotlib.axes import Axes

from chirplab.plots.style import BLUE, GREEN, INK, ORANGE, SKY, axes_or_new, ratio_ticks, say_empty, styled
from chirplab.plots.windows import plot_by_window

WIDEST_RATIO = 10  # an interval that reaches further runs off the axes, so that the others can be read
STYLES = {
    "adjusted": ("Adjusted", BLUE, "o"),
    "association": ("Association", SKY, "D"),
    "stergm": ("STERGM (published)", ORANGE, "s"),
    "persistence": ("Persistence", GREEN, "^"),
}
GOODNESS_LABELS = {
    "out_degree": ("New ties sent in a week", "Agent-weeks"),
    "in_degree": ("New ties received in a week", "Agent-weeks"),
    "reciprocity": ("Kind of new tie", "New ties"),
    "score_gap": ("Score gap, in standard deviations", "New ties"),
}


def plot_selection(
    table: pl.DataFrame, term: str = "absdiff", ax: Axes | None = None, standardized: bool = True
) -> Axes:
    """Draw one term's ratios with 95% intervals. For `absdiff`, a ratio below 1 is homophily."""
    label = (
        f"Ratio per {'SD' if standardized else 'unit'} of score gap"
        if term == "absdiff"
        else f"Ratio for {term}"
    )
    ax = plot_by_window(table.filter(pl.col("term") == term), STYLES, label, ax, as_ratios=True)
    whole = table.filter(term=term).group_by("method").last()["ratio"].drop_nulls().to_numpy()
    if ax.get_yscale() == "log":  # else nothing was drawn
        low, high = ax.get_ylim()
        low = max(low, (whole / 2).min(initial=1 / WIDEST_RATIO))
        high = min(high, (whole * 2).max(initial=WIDEST_RATIO))
        ax.set_ylim(low, high)
        ratio_ticks(ax.yaxis, low, high)
    return ax


@styled
def plot_goodness(table: pl.DataFrame, statistic: str = "out_degree", ax: Axes | None = None) -> Axes:
    """Draw the whole period's observed counts over the mean and central 95% of the simulated ones."""
    ax = axes_or_new(ax)
    rows = table.filter(
        pl.col("statistic") == statistic,
        pl.col("first_week") == 1,
        pl.col("last_week") == pl.col("last_week").max(),
    )
    if rows["observed"].has_nulls():
        return say_empty(ax, rows["note"][0])
    place = range(rows.height)
    ax.bar(place, rows["simulated_mean"], 0.6, color=SKY, alpha=0.5, label="Simulated: mean and central 95%")
    ax.vlines(place, rows["simulated_low"], rows["simulated_high"], color=BLUE, linewidth=5)
    ax.plot(place, rows["observed"], "o", color=INK, label="Observed", clip_on=False)
    if statistic.endswith("degree"):
        ax.set_yscale("symlog", linthresh=1)
    ax.set_xticks(place, rows["bin"])
    ax.set(xlabel=GOODNESS_LABELS[statistic][0], ylabel=GOODNESS_LABELS[statistic][1], ylim=(0, None))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)
    return ax
