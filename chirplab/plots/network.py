"""A network that is already laid out, coloured by a number or by group."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.lines import Line2D

from chirplab.plots.colours import SCORES, Limits, add_colour_bar, score_scale, shortened
from chirplab.plots.style import BLUE, GREY, PALETTE, axes_or_new, say_empty, styled

GROUP_COLOURS = PALETTE[:6]
NO_VALUE = "#D9D9D9"
INKED_SHARE = 0.22  # of the drawing's area, covered by nodes
LARGEST_MEAN_NODE = 60  # square points
MOST_VECTOR_NODES = 2_000


@styled
def plot_network(
    nodes: pl.DataFrame, ties: pl.DataFrame, label: str, limits: Limits = None, ax: Axes | None = None
) -> Axes:
    """Draw `nodes` (x, y, degree, value) and `ties`, whose two columns are row numbers of `nodes`."""
    is_new, ax = ax is None, axes_or_new(ax)
    if nodes.is_empty():
        return say_empty(ax, "The network has no agents")
    if is_new and (figure := ax.get_figure(root=True)):
        figure.set_figheight(5.5)
    points, degree, value = nodes.select("x", "y").to_numpy(), nodes["degree"].to_numpy(), nodes["value"]
    as_image = nodes.height > MOST_VECTOR_NODES
    segments = points[ties.select("follower_row", "followee_row").to_numpy()]
    length = np.hypot(*(segments[:, 0] - segments[:, 1]).T).sum()  # the drawing's radius is about 1
    opacity = float(np.clip(5 / np.sqrt(length + 1), 0.05, 0.7))
    ax.add_collection(
        LineCollection(
            list(segments),
            colors=GREY,
            linewidths=0.2 + opacity / 2,
            alpha=opacity,
            rasterized=as_image,
            zorder=1,
        )
    )

    side = 72 * min(ax.bbox.size) / ax.figure.dpi
    weight = np.sqrt(degree + 1.0)
    area = weight / weight.mean() * min(INKED_SHARE * side**2 / nodes.height, LARGEST_MEAN_NODE)
    has_value = value.is_not_null().to_numpy()
    order = np.lexsort((degree, has_value))  # hubs on top
    known, unknown = order[has_value[order]], order[~has_value[order]]

    def scatter(rows: np.ndarray, **look: Any) -> PathCollection:
        style = {"edgecolors": "white", "linewidths": np.sqrt(area[rows]) / 16, "rasterized": as_image} | look
        return ax.scatter(points[rows, 0], points[rows, 1], s=area[rows], zorder=2, **style)

    if not len(known):
        scatter(unknown, color=BLUE)
    else:
        scatter(unknown, color="white", edgecolors=GREY)
        if value.dtype.is_float():
            numbers = value.to_numpy()[known]
            dots = scatter(known, c=numbers, cmap=SCORES, norm=score_scale(numbers, limits))
            add_colour_bar(ax, dots, numbers, label + " (hollow: none)" * (len(unknown) > 0), shrink=0.55)
        else:
            scatter(known, c=_colour_groups(ax, value, label)[known])
    ax.set_aspect("equal")
    ax.margins(0.03)
    ax.set_axis_off()
    return ax


def _colour_groups(ax: Axes, groups: pl.Series, label: str) -> np.ndarray:
    """Give the largest groups a colour each, in the order of their names, and add the legend."""
    sizes = groups.drop_nulls().value_counts().sort("count", groups.name, descending=[True, False])
    colours = dict(zip(sizes[groups.name].head(len(GROUP_COLOURS)).sort(), GROUP_COLOURS, strict=False))
    entries = [(shortened(name), colour) for name, colour in colours.items()]
    if others := sizes.height - len(colours):
        entries.append((f"{others} more", NO_VALUE))
    if groups.has_nulls():
        entries.append(("No value", "white"))
    handles = [
        Line2D(
            [],
            [],
            marker="o",
            markersize=6,
            linestyle="",
            color=colour,
            mec=GREY if colour == "white" else colour,
        )
        for _, colour in entries
    ]
    names = [name for name, _ in entries]
    ax.legend(handles, names, title=label, loc="center left", bbox_to_anchor=(1, 0.5), alignment="left")
    return groups.replace_strict(colours, default=NO_VALUE).to_numpy()
