"""One colour-blind-safe style, applied without touching the user's matplotlib settings."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec

import numpy as np
from cycler import cycler
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import FigureBase
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator
from noto_cjk_sans_otc import FONT_PATH

Arguments = ParamSpec("Arguments")

# Okabe and Ito's palette.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY = "#222222", "#8A8A8A"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY, INK)
FIGURE_INCHES = (6.7, 3.3)  # a journal's two columns
MOST_MARKERS = 60  # on one line; more would run together
NULL_BAND = 1.96  # standard deviations either side of a null's mean, to hold 95% of its draws
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
FIRST_CJK_CHARACTER = "\u2e80"

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "font.size": 8.5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a "$" in a name is text
}


def styled(draw: Callable[Arguments, Axes]) -> Callable[Arguments, Axes]:
    """Run a drawing function in the project's style."""

    @wraps(draw)
    def draw_in_style(*args: Arguments.args, **keywords: Arguments.kwargs) -> Axes:
        # rc_context would also undo what a notebook sets up at its first figure, and hide all later ones.
        users = {name: rcParams[name] for name in STYLE}
        rcParams.update(STYLE)
        try:
            ax = draw(*args, **keywords)
        finally:
            rcParams.update(users)
        for axis in (ax.xaxis, ax.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatter):  # its labels need math text
                axis.set_major_formatter(_plain_number)
                axis.set_minor_formatter(NullFormatter())
        for text in cjk_texts(ax.figure):
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), _cjk_family()])))
        return ax

    return draw_in_style


def _plain_number(value: float, _: float) -> str:
    """Small powers of ten have too many zeros to count."""
    if 0 < value < 0.001 and f"{value:.0e}".startswith("1"):
        return "10" + str(round(np.log10(value))).translate(RAISED)
    return f"{value:.12f}".rstrip("0").rstrip(".")


def cjk_texts(figure: FigureBase) -> list[Text]:
    return [text for text in figure.findobj(Text) if max(text.get_text(), default="") >= FIRST_CJK_CHARACTER]


@cache
def _cjk_family() -> str:
    """A font for Chinese, Japanese and Korean names, which matplotlib's own would draw as boxes."""
    fontManager.addfont(str(FONT_PATH))
    return FontProperties(fname=str(FONT_PATH)).get_name()


def axes_or_new(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new pyplot figure, which a notebook shows."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=FIGURE_INCHES, layout="constrained")[1]


def week_axis(ax: Axes) -> None:
    """Mark x as week numbers; a report relabels them with dates."""
    ax.set_xlabel("Week")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def ratio_ticks(axis: Axis, low: float, high: float) -> None:
    """Put round numbers on a logarithmic axis that runs from `low` to `high`."""
    axis.set_major_locator(
        MaxNLocator(7, steps=[1, 2, 5, 10])
        if high < 5 * low
        else LogLocator(subs=(1, 2, 5) if high < 1e3 * low else (1,))
    )
    axis.set_minor_locator(NullLocator())


def line_look(values: np.ndarray) -> dict[str, Any]:
    """Dots on a short series. A long one is a thin line, with dots only where a value has no neighbour."""
    if len(values) <= MOST_MARKERS:
        return {"marker": "o", "markersize": 2.5}
    missing = np.pad(np.isnan(values), 1, constant_values=True)
    return {"marker": "o", "markersize": 1.5, "markevery": missing[:-2] & missing[2:], "linewidth": 0.7}


def say_empty(ax: Axes, reason: str) -> Axes:
    """Put the reason where a plot would have been."""
    ax.text(0.5, 0.5, reason, ha="center", va="center", color=GREY, transform=ax.transAxes, wrap=True)
    ax.set(xticks=[], yticks=[])
    return ax
