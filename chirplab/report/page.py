"""One offline HTML page of sections, whose figures and tables are also exported."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from chirplab.core.progress import track
from chirplab.plots.style import FIGURE_INCHES
from chirplab.report.exports import csv_text, figure_files, latex_text
from chirplab.report.numbers import cell
from chirplab.store.published import PAGE


@dataclass(frozen=True)
class Figure:
    """`draw` is given one axes for each of `grid`'s cells, row by row. `name` is the files' stem."""

    name: str
    caption: str
    draw: Callable[..., object]
    grid: tuple[int, int] = (1, 1)
    height: float = FIGURE_INCHES[1]


@dataclass(frozen=True)
class Table:
    """`shown` goes on the page and into LaTeX; the CSV holds `full` where given, unrounded."""

    name: str
    caption: str
    shown: pl.DataFrame
    full: pl.DataFrame | None = None
    folded: bool = False

    @property
    def cells(self) -> list[list[str]]:
        return [[cell(value) for value in row] for row in self.shown.iter_rows()]


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str
    evidence: str


Block = str | Figure | Table | Finding  # a string is a paragraph of plain text


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = field(default_factory=list)


def page_files(title: str, subtitle: str, sections: Sequence[Section]) -> dict[str, bytes]:
    """The page, each figure (PDF, PNG) and each table (CSV, LaTeX), by file name."""
    sections = [section for section in sections if section.blocks]
    blocks = [block for section in sections for block in section.blocks]
    figures = [block for block in blocks if isinstance(block, Figure)]
    tables = [block for block in blocks if isinstance(block, Table)]
    files: dict[str, bytes] = {}
    with track("Figures", len(figures)) as advance:
        for figure in figures:
            files[f"{figure.name}.png"], files[f"{figure.name}.pdf"] = figure_files(
                figure.draw, figure.grid, figure.height
            )
            advance()
    for table in tables:
        files[f"{table.name}.csv"] = csv_text(table.shown if table.full is None else table.full).encode()
        files[f"{table.name}.tex"] = latex_text(table.shown.columns, table.cells, table.caption).encode()

    environment = Environment(
        loader=PackageLoader("chirplab.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    helpers: dict[str, Any] = {
        "kind": lambda block: type(block).__name__,
        "number": {id(block): place for group in (figures, tables) for place, block in enumerate(group, 1)},
        "id": id,
        "png": lambda figure: base64.b64encode(files[f"{figure.name}.png"]).decode(),
    }
    html = environment.get_template("page.html").render(
        title=title, subtitle=subtitle, sections=sections, **helpers
    )
    return files | {PAGE: html.encode()}
