"""Structural measures by week, and degree distributions."""

from collections.abc import Collection

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from chirplab.core.errors import InputError
from chirplab.plots.homophily import NULL_STYLES, plot_against_nulls
from chirplab.plots.style import INK, NULL_BAND, axes_or_new, say_empty, styled

LABELS = {
    "edges": "Ties",
    "clustering": "Mean clustering",
    "degree_gini": "Gini coefficient of degree",
    "in_degree_gini": "Gini coefficient of in-degree",
    "out_degree_gini": "Gini coefficient of out-degree",
    "largest_component_share": "Share in the largest component",
    "strong_component_share": "Share in the largest strong component",
    "compactness": "Mean distance / diameter",
    "scaled_distance": "Mean distance / ln size",
    "scaled_degree": "Degree / (N − 1)",
    "in_degree_exponent": "Exponent of in-degree",
    "out_degree_exponent": "Exponent of out-degree",
    "cross_group_ratio": "Cross-group ratio",
    "same_group_ratio": "Same-group ratio",
}
WEEKS_SHOWN = 4
BINS_A_DECADE = 8


def label_of(measure: str) -> str:
    name, by, attribute = measure.partition(" by ")
    return LABELS.get(name, name.replace("_", " ").capitalize()) + by + attribute


@styled
def plot_measure(table: pl.DataFrame, measure: str, ax: Axes | None = None) -> Axes:
    """Draw one measure by week, with its null bands, and error bars where sources were sampled."""
    rows = table.filter(measure=measure)
    if rows["week"].n_unique() == 1 and not rows["observed"].has_nulls():
        return _plot_one_network(rows, label_of(measure), axes_or_new(ax))
    ax = plot_against_nulls(rows, label_of(measure), ax)
    if measure in ("clustering", "reciprocity"):  # a band may reach below what a share can be
        ax.set_ylim(bottom=max(ax.get_ylim()[0], -0.02 * ax.get_ylim()[1]))
    sampled = rows.drop_nulls("std_error")
    if sampled.height:
        ax.errorbar(sampled["week"], sampled["observed"], 1.96 * sampled["std_error"], fmt="none", color=INK)
    return ax


def _plot_one_network(rows: pl.DataFrame, label: str, ax: Axes) -> Axes:
    points = [("Observed", INK, *rows.select("observed", 1.96 * pl.col("std_error")).row(0))]
    for model, mean, sd in rows.drop_nulls("null_mean").select("null_model", "null_mean", "null_sd").rows():
        name, colour, _ = NULL_STYLES[model]
        points.append((f"{name}, 95% band", colour, mean, sd and NULL_BAND * sd))
    for place, (_, colour, value, spread) in enumerate(points):
        ax.errorbar(value, place, xerr=spread, fmt="o", color=colour, capsize=3)
    ax.set_yticks(range(len(points)), [name for name, *_ in points])
    ax.set(xlabel=label, ylim=(len(points) - 0.5, -0.5))
    return ax


@styled
def plot_degrees(
    degrees: pl.DataFrame, direction: str = "in", weeks: Collection[int] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the share of agents with each degree, on log axes and averaged in bins of growing width."""
    rows = degrees.filter(direction=direction)
    available = rows.filter(pl.col("degree") > 0)["week"].unique().sort().to_list()
    if weeks is None:
        # Young networks change fastest, so the weeks are spread evenly in their square root.
        places = np.ceil((np.arange(1, WEEKS_SHOWN + 1) / WEEKS_SHOWN) ** 2 * len(available)).astype(int)
        weeks = available if len(available) <= WEEKS_SHOWN else [available[place - 1] for place in places]
    if missing := set(weeks) - set(available):
        raise InputError(f"Week {min(missing)} was not measured, or has no ties. Choose other weeks.")
    ax, shown = axes_or_new(ax), sorted(set(weeks))
    if not shown:
        return say_empty(ax, "No week has ties")
    colours = colormaps["viridis"](np.linspace(0, 0.8, len(shown)))[::-1]
    for place, week in enumerate(shown):
        degree, nodes = rows.filter(week=week).select("degree", "nodes").to_numpy().T
        marker = "os^Dv"[place % 5]
        ax.plot(
            *log_binned(degree, nodes),
            marker=marker,
            markersize=3,
            linewidth=0.8,
            color=colours[place],
            label=f"Week {week}",
        )
    ax.set(xlabel=f"{direction.capitalize()}-degree", ylabel="Share of agents")
    log_axes(ax)
    if len(available) > 1:
        ax.legend(loc="lower left")
    return ax


def log_axes(ax: Axes) -> None:
    """Make both axes logarithmic. A short one is labelled at 2 and 5 too, as it may hold no power of ten."""
    ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_minor_locator(NullLocator())
        low, high = axis.get_view_interval()
        if high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def log_binned(degree: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each bin that has nodes, and the share of all nodes for each degree in it."""
    steps = np.arange(BINS_A_DECADE * np.log10(degree.max() + 1) + 2)
    edges = np.unique(np.floor(10 ** (steps / BINS_A_DECADE)))
    share = np.histogram(degree, edges, weights=nodes)[0] / np.diff(edges) / nodes.sum()
    return np.sqrt(edges[:-1] * (edges[1:] - 1))[share > 0], share[share > 0]
