"""Scores over time: the population's, and the most active agents'."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from chirplab.plots.colours import SCORES, Limits, add_colour_bar, score_scale, shortened
from chirplab.plots.style import BLUE, axes_or_new, line_look, say_empty, styled, week_axis

POINTS_A_ROW = 5.5  # for a name to be legible


@styled
def plot_mean_score(weekly: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw `mean` ± `sd` by `week`."""
    ax = axes_or_new(ax)
    if weekly["mean"].null_count() == weekly.height:
        return say_empty(ax, "No week has a score")
    week, mean, sd = (weekly[column].to_numpy() for column in ("week", "mean", "sd"))
    ax.plot(week, mean, color=BLUE, label="Mean", **line_look(mean))
    # The edge keeps the band of a lone week visible.
    ax.fill_between(week, mean - sd, mean + sd, color=BLUE, alpha=0.18, label="± 1 standard deviation")
    ax.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    ax.set_ylabel("Score")
    ax.margins(y=0.25)
    week_axis(ax)
    return ax


@styled
def plot_agent_scores(
    rows: pl.DataFrame, n_weeks: int, show_names: bool = True, limits: Limits = None, ax: Axes | None = None
) -> Axes:
    """Draw `score` by `rank` and `week`, white where there is none. Axes too low for names show ranks."""
    is_new, ax = ax is None, axes_or_new(ax)
    if rows.is_empty():
        return say_empty(ax, "No agent has a score")
    agents = rows.unique("rank").sort("rank")["agent"]
    if is_new and (figure := ax.get_figure(root=True)):
        figure.set_figheight(np.clip(len(agents) * POINTS_A_ROW / 72 + 0.8, 2.5, 9))
    scores = rows["score"].to_numpy()
    cells = np.full((len(agents), n_weeks), np.nan)
    cells[rows["rank"].to_numpy() - 1, rows["week"].to_numpy() - 1] = scores
    edges = np.arange(n_weeks + 1) + 0.5, np.arange(len(agents) + 1) + 0.5
    image = ax.pcolormesh(*edges, cells, cmap=SCORES, norm=score_scale(scores, limits), rasterized=True)
    ax.set_ylim(len(agents) + 0.5, 0.5)

    ax.tick_params(axis="y", length=0, left=False)
    points_a_row = 72 * (ax.figure.bbox.height / ax.figure.dpi - 0.6) / len(agents)
    if show_names and points_a_row >= 0.8 * POINTS_A_ROW:
        ax.set_yticks(range(1, len(agents) + 1), map(shortened, agents), fontsize=min(0.95 * points_a_row, 8))
        ax.set_ylabel("Agent, most active first")
    else:
        ax.set_yticks(sorted({1, *range(10, len(agents) + 1, 10 * (len(agents) // 150 + 1))}))
        ax.set_ylabel("Rank by activity")
    ax.spines["left"].set_visible(False)
    week_axis(ax)
    add_colour_bar(ax, image, scores, "Score (white: none that week)", shrink=0.6)
    return ax
