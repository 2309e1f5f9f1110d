"""A specification curve: estimates in order of size, above the choices that gave each."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from chirplab.plots.forest import FARTHEST
from chirplab.plots.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    axes_or_new,
    say_empty,
    styled,
)
from chirplab.plots.windows import estimate_limits

LOOKS = {
    None: ("Main analysis", INK, "D"),
    "agrees": ("Agrees", BLUE, "o"),
    "too thin": ("Too thin to tell", SKY, "s"),
    "fades": ("Fades at another period", GREEN, "P"),
    "vanishes": ("Vanishes", ORANGE, "v"),
    "appears": ("Appears", PURPLE, "^"),
    "reverses": ("Reverses", VERMILION, "X"),
    "nothing": ("Placebo", GREY, "."),
    "false positive": ("Placebo with an effect", VERMILION, "."),
}
CURVE_ROWS = 11  # the height of the curve, in rows of choices
LONGEST_LABEL = 36


@styled
def plot_specifications(rows: pl.DataFrame, unit: str, ax: Axes | None = None) -> Axes:
    """Draw one estimator's variants, with the placebos to their right. The curve is an inset of the axes."""
    ax, is_placebo = axes_or_new(ax), pl.col("axis") == "placebo"
    single = (
        rows.filter(~pl.col("axis").is_in(["main", "combined", "placebo"])).select("axis", "variant").rows()
    )
    rows = rows.drop_nulls("estimate").sort(is_placebo, "estimate", maintain_order=True)
    if rows.is_empty():
        return say_empty(ax, "No variant could be fitted.")
    gap = 1 + rows.height / 40
    rows = rows.with_columns(x=pl.int_range(pl.len()) + gap * is_placebo)
    height = len(single) + CURVE_ROWS
    curve = ax.inset_axes((0, 1 - (CURVE_ROWS - 0.5) / height, 1, (CURVE_ROWS - 0.5) / height), sharex=ax)
    size, marks = float(np.clip(220 / rows.height, 1.5, 4.5)), []
    reach = max(FARTHEST, 1.1 * np.abs(rows.filter(~is_placebo)["estimate"].to_numpy()).max(initial=0))
    limits = tuple(np.clip(estimate_limits(rows), -reach, reach))
    for outcome, (name, colour, marker) in LOOKS.items():
        if (own := rows.filter(pl.col("outcome").eq_missing(outcome))).is_empty():
            continue
        x, estimate, low, high = own.select("x", "estimate", "ci_low", "ci_high").to_numpy().T
        curve.vlines(x, low.clip(*limits), high.clip(*limits), color=colour, linewidth=size / 4)
        curve.plot(x, estimate, marker, color=colour, markersize=size + (outcome is None))
        for place, (axis, label) in enumerate(single):
            chosen = own.filter(pl.col(axis) == label)["x"]
            ax.plot(chosen, [place] * len(chosen), marker, color=colour, markersize=size)
        marks.append(Line2D([], [], linestyle="", marker=marker, color=colour, label=name))
    for place, (axis, _) in enumerate(single):
        if list(dict(single)).index(axis) % 2 == 0:
            ax.axhspan(place - 0.5, place + 0.5, color=GREY, alpha=0.1, linewidth=0)
    curve.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    curve.set(ylim=limits, ylabel=unit.replace(" per ", "\nper "))
    curve.spines["bottom"].set_visible(False)
    labels = [
        label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…" for _, label in single
    ]
    for place, (axis, label) in enumerate(single):
        if label not in rows[axis]:
            ax.text(0.01, place, "not fitted", color=GREY, va="center", transform=ax.get_yaxis_transform())
    if "main" not in rows["axis"]:
        marks.insert(0, Line2D([], [], linestyle="", label="The main analysis has no estimate"))
    ax.set_yticks(range(len(single)), labels)
    ax.set(ylim=(len(single) - 0.5, -0.5 - CURVE_ROWS), xlim=(-1, rows["x"][-1] + 1), xticks=[])
    ax.set_xlabel("Variants, in order of their estimates")
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.legend(
        handles=marks, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0.2, handletextpad=0
    )
    return ax
