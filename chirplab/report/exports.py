"""Figures as PNG and PDF, and tables as CSV."""

from collections.abc import Callable
from io import BytesIO

import polars as pl
from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure

from chirplab.plots.style import FIGURE_INCHES, STYLE, cjk_texts
from chirplab.report.vocabulary import Vocabulary

DOTS_PER_INCH = 300


def figure_files(
    draw: Callable[..., object], grid: tuple[int, int], height: float, words: Vocabulary
) -> tuple[bytes, bytes]:
    """Return a PNG and a PDF, two journal columns wide."""
    png, pdf = BytesIO(), BytesIO()
    with rc_context(STYLE):
        figure = Figure((FIGURE_INCHES[0], height), layout="constrained")
        draw(*figure.subplots(*grid, squeeze=False).flat)
        words.figure(figure)
        figure.savefig(png, format="png", dpi=DOTS_PER_INCH)
        figure.set_layout_engine("none")  # the layout is settled, and is half the cost of saving
        if cjk_texts(figure):  # their font is no TrueType, and some viewers show nothing if embedded as one
            rcParams["pdf.fonttype"] = 3
        figure.savefig(pdf, format="pdf", dpi=DOTS_PER_INCH, metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def csv_text(table: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    header = _defused(pl.Series(table.columns, dtype=pl.String))
    columns = [_defused(column) if column.dtype == pl.String else column for column in table]
    return pl.DataFrame(dict(zip(header, columns, strict=True))).write_csv(include_bom=True)


def _defused(text: pl.Series) -> pl.Series:
    return text.str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
