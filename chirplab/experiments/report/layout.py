"""Figures of several panels, and tables of means, for an experiment's report."""

from collections.abc import Callable, Mapping, Sequence
from textwrap import fill

import polars as pl
from matplotlib.axes import Axes

from chirplab.plots.structure import label_of
from chirplab.report.numbers import number
from chirplab.report.page import Figure, Table

Block = str | Figure | Table
Draw = Callable[[Axes], object]

HEADINGS = {
    "set": "Condition",
    "p_value": "p",
    "p_holm": "p (Holm)",
    "p": "p",
    "t": "t",
    "std_error": "Standard error",
    "df_between": "df between",
    "df_within": "df within",
}
TALLEST_ROW = 9.0  # inches


def panels(name: str, caption: str, draws: Mapping[str, Draw], row_height: float) -> Figure:
    """Two titled panels to a row."""

    def draw(*axes: Axes) -> None:
        for ax, (title, one) in zip(axes, draws.items(), strict=False):
            one(ax)
            ax.set_title(fill(title, 36))
        for ax in axes[len(draws) :]:
            ax.remove()

    rows = -(-len(draws) // 2)
    return Figure(name, caption, draw, (rows, min(len(draws), 2)), rows * row_height)


def set_rows(name: str, caption: str, draws: Sequence[Draw], n_sets: int) -> Figure:
    """Panels that each have a row for every set, whose names stand once, on the left."""
    columns = min(len(draws), 3)
    rows = -(-len(draws) // columns)

    def draw(*axes: Axes) -> None:
        for place, (ax, one) in enumerate(zip(axes, draws, strict=False)):
            one(ax)
            names = [label.get_text() for label in ax.get_yticklabels()]
            if place % columns == 0:
                left = names
                ax.set_yticks(ax.get_yticks(), [fill(text, 32) for text in names])
            elif names == left:
                ax.tick_params(labelleft=False)
            ax.set_xlabel(fill(ax.get_xlabel(), 69 // columns))
            ax.locator_params("x", nbins=4 if max(map(abs, ax.get_xlim())) > 0.01 else 2)
        for ax in axes[len(draws) :]:
            ax.remove()

    return Figure(name, caption, draw, (rows, columns), rows * min(0.75 + 0.27 * n_sets, TALLEST_ROW))


def first_few(shown: int, total: int) -> str:
    return f"Only {shown} of {total} are drawn. " if shown < total else ""


def headed(table: pl.DataFrame) -> pl.DataFrame:
    """Headings in words, and no column of empty notes."""
    if "note" in table.columns and (table["note"] == "").all():
        table = table.drop("note")
    return table.rename(lambda name: HEADINGS.get(name) or (label_of(name) if name.islower() else name))


def mean_and_error(rows: pl.DataFrame, across: str, index: Sequence[str] = ("set",)) -> pl.DataFrame:
    """A wide table of "mean (standard error)"."""
    cells = [
        number(mean) + ("" if error is None else f" ({number(round(error, 3))})")
        for mean, error in rows.select("mean", "std_error").iter_rows()
    ]
    return headed(
        rows.with_columns(cell=pl.Series(cells, dtype=pl.String)).pivot(
            across, index=list(index), values="cell"
        )
    )
