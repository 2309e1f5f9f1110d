"""The colour scale of scores, and names short enough for an axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from chirplab.plots.style import FIRST_CJK_CHARACTER

# Purple to orange, as in the style, but through grey: a white middle would look like no score at all.
SCORES = LinearSegmentedColormap.from_list("scores", ["#3F1A6B", "#8073AC", "#CFCBC8", "#E8912D", "#9C4A06"])
LONGEST_NAME = 24  # letters; a Chinese character is as wide as two

Limits = tuple[float, float] | None


def score_scale(values: np.ndarray, limits: Limits) -> Normalize:
    """Without `limits`, centred on the median and wide enough for nearly all values."""
    if limits is not None:
        return Normalize(*limits)
    middle = np.median(values)
    reach = np.quantile(np.abs(values - middle), 0.95) or np.ptp(values) or 1
    return Normalize(middle - reach, middle + reach)


def add_colour_bar(ax: Axes, shown: ScalarMappable, values: np.ndarray, label: str, shrink: float) -> None:
    below, above = values.min() < shown.norm.vmin, values.max() > shown.norm.vmax
    extend = "both" if below and above else "min" if below else "max" if above else "neither"
    bar = ax.figure.colorbar(shown, ax=ax, label=label, extend=extend, shrink=shrink, aspect=25, pad=0.02)
    bar.ax.spines["outline"].set_visible(False)


def shortened(name: object) -> str:
    text = " ".join(str(name).split())
    width = np.cumsum([1 + (character >= FIRST_CJK_CHARACTER) for character in text])
    return text if (width <= LONGEST_NAME).all() else text[: (width < LONGEST_NAME).sum()] + "…"
