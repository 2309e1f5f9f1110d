"""Accommodation slopes, overall and by group, and the terms of reply choice."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from chirplab.plots.colours import shortened
from chirplab.plots.style import BLUE, GREEN, GREY, ORANGE, SKY, axes_or_new, ratio_ticks, say_empty, styled

STYLES = {
    "adjusted": ("Adjusted", BLUE, "o"),
    "within-thread": ("Within thread (includes drift)", SKY, "D"),
    "instrumented": ("Instrumented", GREEN, "^"),
    "naive": ("Naive (includes the subject)", ORANGE, "s"),
}
TERMS = {
    "absdiff": "Gap to own usual score, per SD",
    "recency": "Post is more recent, per log step",
    "contact": "Has answered its author before",
    "reciprocity": "Its author has answered the replier",
    "addressed": "Post answers the replier",
    "opening": "First post, per SD of usual score",
}
MOST_PAIRS = 9  # of groups; those with the most replies are drawn


@styled
def plot_accommodation(table: pl.DataFrame, groups: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each method's slope with its 95% interval, for all replies and for each pair of groups."""
    ax = axes_or_new(ax)
    if table["estimate"].null_count() == table.height:
        return say_empty(ax, "No slope could be estimated.")
    pairs = [rows for _, rows in groups.group_by("replier", "parent", maintain_order=True)]
    pairs = [rows for rows in pairs if rows["estimate"].is_not_null().any()]
    largest = sorted(range(len(pairs)), key=lambda pair: -pairs[pair]["n_obs"][-1])[:MOST_PAIRS]
    pairs = [pairs[pair] for pair in sorted(largest)]
    places, top, marks = [], 0.0, {}
    for rows in [table, *pairs]:
        for step, row in enumerate(rows.iter_rows(named=True)):
            if row["estimate"] is not None:
                marks[row["method"]] = _draw(ax, top + step, row, *STYLES[row["method"]][1:])
        places.append(top + (rows.height - 1) / 2)
        top += rows.height + 1.5
    names = [f"{shortened(rows['replier'][0])} → {shortened(rows['parent'][0])}" for rows in pairs]
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_yticks(places, ["All replies", *names])
    ax.tick_params(axis="y", length=0)
    ax.set(ylim=(top - 1.5, -1), xlabel="Change in a reply's score for each point of its parent's")
    ax.set_ylabel("Replier → parent's author" if pairs else "")
    shown = [method for method in STYLES if method in marks]
    ax.legend(
        [marks[method] for method in shown],
        [STYLES[method][0] for method in shown],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        borderaxespad=0.2,
    )
    return ax


@styled
def plot_reply_choice(table: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each term's rate ratio with its 95% interval. For `absdiff`, below 1 is a taste for like posts."""
    ax = axes_or_new(ax)
    rows = table.drop_nulls("estimate").with_columns(
        pl.col("estimate", "ci_low", "ci_high").clip(-20, 20).exp()
    )
    if rows.is_empty():
        return say_empty(ax, "No term could be estimated.")
    for place, row in enumerate(rows.iter_rows(named=True)):
        _draw(ax, place, row, BLUE if row["term"] == "absdiff" else GREY, "o")
    ax.axvline(1, color=GREY, linewidth=0.8, zorder=0)
    ax.set_yticks(range(rows.height), [TERMS[term] for term in rows["term"]])
    ax.tick_params(axis="y", length=0)
    ax.set(ylim=(rows.height - 0.5, -0.5), xscale="log", xlabel="Rate ratio of answering a post")
    ratio_ticks(ax.xaxis, *ax.get_xlim())
    return ax


def _draw(ax: Axes, place: float, row: dict, colour: str, marker: str) -> Line2D:
    ax.hlines(place, row["ci_low"], row["ci_high"], color=colour)
    return ax.plot(row["estimate"], place, marker, color=colour)[0]
