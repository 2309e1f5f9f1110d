"""Figures and tables in the forms that journals take."""

from collections.abc import Callable, Sequence
from io import BytesIO

import polars as pl
from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure

from chirplab.plots.style import FIGURE_INCHES, STYLE, cjk_texts

DOTS_PER_INCH = 300
ROWS_A_PAGE = 40  # a longer table would run off the page as a float
LONG_CELL = 28  # characters; a column with a longer cell wraps

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "±": r"$\pm$", "×": r"$\times$", "∞": r"$\infty$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "→": r"$\to$", "–": "--", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def figure_files(draw: Callable[..., object], grid: tuple[int, int], height: float) -> tuple[bytes, bytes]:
    """Return a PNG and a PDF, two journal columns wide."""
    png, pdf = BytesIO(), BytesIO()
    with rc_context(STYLE):
        figure = Figure((FIGURE_INCHES[0], height), layout="constrained")
        draw(*figure.subplots(*grid, squeeze=False).flat)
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


def latex_text(header: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> str:
    """A booktabs table."""
    widest = [max(map(len, column[1:]), default=0) for column in zip(header, *rows, strict=True)]
    alignment = "".join("p{4cm}" if width > LONG_CELL else "l" for width in widest)
    head, *body = (" & ".join(text.translate(_LATEX) for text in row) + r" \\" for row in (header, *rows))
    title, heading = rf"\caption{{{caption.translate(_LATEX)}}}", [r"\toprule", head, r"\midrule"]
    if len(rows) > ROWS_A_PAGE:
        opening = [r"{\footnotesize", rf"\begin{{longtable}}{{{alignment}}}", title + r" \\"]
        opening += [*heading, r"\endfirsthead", *heading, r"\endhead"]
        closing = [r"\end{longtable}}"]
    else:
        opening = [
            r"\begin{table}",
            r"\centering\footnotesize",
            title,
            rf"\begin{{tabular}}{{{alignment}}}",
            *heading,
        ]
        closing = [r"\end{tabular}", r"\end{table}"]
    return "\n".join(
        [r"% Needs \usepackage{booktabs,longtable}", *opening, *body, r"\bottomrule", *closing, ""]
    )
