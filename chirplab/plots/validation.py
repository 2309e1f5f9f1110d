"""How well a scorer does: against labels, against another scorer, and against itself."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from chirplab.plots.style import BLUE, GREY, ORANGE, PURPLE, axes_or_new, say_empty, styled

MOST_POINTS = 5_000


@styled
def plot_labelled(scores: pl.DataFrame, poles: tuple[str, str], ax: Axes | None = None) -> Axes:
    """Draw the spread of `score` for the texts labelled with each `pole`."""
    ax = axes_or_new(ax)
    scored = scores.drop_nulls("score")
    if scored.is_empty():
        return say_empty(ax, "No text has a score")
    for pole, colour, dashes in zip(poles, (PURPLE, ORANGE), ("--", "-"), strict=True):
        counts, edges = np.histogram(scored.filter(pole=pole)["score"], np.arange(0, 101, 5))
        share = 100 * counts / max(counts.sum(), 1)
        ax.stairs(share, edges, color=colour, linestyle=dashes, linewidth=1.4, label=f"Labelled {pole}")
    ax.axvline(50, color=GREY, linewidth=0.6)
    ax.set(xlabel="Score", ylabel="Texts, %", xlim=(0, 100))
    ax.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    return ax


@styled
def plot_pairs(
    pairs: pl.DataFrame, labels: tuple[str, str], ax: Axes | None = None, same_scale: bool = True
) -> Axes:
    """Draw `second` against `first`; on the `same_scale`, with the line of agreement. Thin many rows."""
    ax = axes_or_new(ax)
    if pairs.is_empty():
        return say_empty(ax, "No document has both scores")
    shown = pairs.gather_every(-(-pairs.height // MOST_POINTS))
    opacity = float(np.clip(15 / np.sqrt(shown.height), 0.15, 0.9))
    ax.scatter(shown["first"], shown["second"], s=9, color=BLUE, alpha=opacity, linewidths=0)
    if same_scale:
        ax.axline((shown["first"][0],) * 2, slope=1, color=GREY, linewidth=0.8)
    ax.set(xlabel=labels[0], ylabel=labels[1])
    return ax
