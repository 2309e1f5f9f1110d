"""The words that go with high and low scores."""

import unicodedata

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from chirplab.core.verdicts import LEVEL
from chirplab.plots.colours import SCORES, shortened
from chirplab.plots.style import GREY, axes_or_new, say_empty, styled


@styled
def plot_words(words: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each `word`'s `z` as a bar, which is hollow unless its `p_holm` is small."""
    ax = axes_or_new(ax)
    if words.is_empty():
        return say_empty(ax, "No word to show")
    edges = [SCORES(0.8 if z > 0 else 0.2) for z in words["z"]]
    faces = [edge if p <= LEVEL else "white" for edge, p in zip(edges, words["p_holm"], strict=True)]
    ax.barh(range(words.height), words["z"], height=0.65, color=faces, edgecolor=edges, linewidth=0.8)
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.set_yticks(range(words.height), list(map(spelt_out, words["word"])))
    ax.set(xlabel="z: low scores to the left, high to the right", ylim=(words.height - 0.4, -0.6))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.tick_params(axis="y", length=0)
    return ax


def spelt_out(word: str) -> str:
    """An emoji by its name, since neither the figures' font nor LaTeX has it."""
    is_emoji = len(word) == 1 and not word.isalpha()
    return f"[{shortened(unicodedata.name(word, 'emoji').lower())}]" if is_emoji else word
