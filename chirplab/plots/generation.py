"""Generated networks: degree distributions, tie rates and the weights of a choice rule."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from chirplab.plots.colours import shortened
from chirplab.plots.structure import label_of, log_axes, log_binned
from chirplab.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALETTE,
    SKY,
    VERMILION,
    axes_or_new,
    say_empty,
    styled,
)

MARKERS = "os^Dv"
RATE_COLOURS = (BLUE, SKY, ORANGE, VERMILION)


@styled
def plot_pooled_degrees(degrees: pl.DataFrame, scaled: bool, ax: Axes | None = None) -> Axes:
    """Draw each `set`'s distribution of `scaled_degree`, or else of `degree` on log axes.

    The first is cumulative, because common bins would give networks of some sizes false peaks.
    """
    ax = axes_or_new(ax)
    for place, ((name,), nodes) in enumerate(degrees.group_by("set", maintain_order=True)):
        colour = PALETTE[place % len(PALETTE)]
        label = f" {name}"  # the space keeps a name that starts with "_" in the legend
        if scaled:
            dashes = "-" if place < len(PALETTE) else "--"
            ax.ecdf(nodes["scaled_degree"], color=colour, linestyle=dashes, label=label)
        else:
            points = log_binned(*np.unique(nodes["degree"], return_counts=True))
            marker = MARKERS[place % len(MARKERS)]
            ax.plot(*points, color=colour, marker=marker, markersize=3, linewidth=0.9, label=label)
    if scaled:
        ax.set(xlabel=label_of("scaled_degree"), ylabel="Cumulative share of nodes", ylim=(0, 1.02))
    else:
        ax.set(xlabel="Degree", ylabel="Share of nodes")
        log_axes(ax)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


@styled
def plot_tie_rates(rates: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each `set`'s mean `rate` ± `std_error` for the four kinds of tie between two groups."""
    ax, names = axes_or_new(ax), []
    for place, ((name,), rows) in enumerate(rates.group_by("set", maintain_order=True)):
        first, second = rows["from_group"].unique(maintain_order=True)
        names.append(f"{name}\nA: {shortened(first)}; B: {shortened(second)}")
        kinds = ["A to A", "A to B", "B to A", "B to B"] if place == 0 else None
        ax.barh(
            place + np.linspace(-0.3, 0.3, 4),
            rows["rate"],
            0.19,
            xerr=rows["std_error"].fill_null(0),
            color=RATE_COLOURS,
            label=kinds,
            error_kw={"linewidth": 0.7, "ecolor": INK},
        )
    ax.set_yticks(range(len(names)), names)
    ax.invert_yaxis()
    ax.set_xlabel("Share of all choices")
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.tick_params(axis="y", length=0)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), title="Chooser to chosen")
    return ax


@styled
def plot_weights(rule: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each `term`'s `estimate` with its interval."""
    ax = axes_or_new(ax)
    if rule["estimate"].null_count() == rule.height:
        return say_empty(ax, "No weight has a finite estimate")
    estimate = rule["estimate"].to_numpy()
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.errorbar(
        estimate,
        range(rule.height),
        xerr=rule["ci_high"].to_numpy() - estimate,
        fmt="o",
        color=BLUE,
        capsize=2,
    )
    for place in np.flatnonzero(np.isnan(estimate)):
        ax.annotate("no estimate", (0, place), (4, 0), textcoords="offset points", va="center", color=GREY)
    ax.set_yticks(range(rule.height), [shortened(term) for term in rule["term"]])
    ax.set(xlabel="Weight", ylim=(rule.height - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
    return ax
