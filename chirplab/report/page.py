"""One offline HTML page of sections, whose figures and tables are also exported."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from chirplab.core.progress import track
from chirplab.plots.style import FIGURE_INCHES
from chirplab.report.exports import csv_text
from chirplab.report.figures import Recipe, draw_files
from chirplab.report.latex import latex_text
from chirplab.report.numbers import LONG_CELL, cell, is_numeric
from chirplab.report.vocabulary import Vocabulary
from chirplab.store.published import PAGE


@dataclass(frozen=True)
class Figure:
    """`draw` is given one axes for each of `grid`'s cells, row by row. `name` is the files' stem.

    In a study's report, `draw` is no closure: all that it holds decides whether it is drawn again.
    """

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

    @property
    def numeric(self) -> list[bool]:
        return [is_numeric([cell(value) for value in column]) for column in self.shown]


@dataclass(frozen=True)
class Finding:
    """Lines of the `evidence` after the first are set as smaller print. `checks` are by heading."""

    question: str
    answer: str
    evidence: str
    checks: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Summary:
    answer: str
    basis: str


@dataclass(frozen=True)
class Reference:
    text: str


Block = str | Figure | Table | Finding | Summary | Reference  # a string is a paragraph of plain text
USUAL_WORDS = Vocabulary()


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = field(default_factory=list)


def page_files(
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    words: Vocabulary = USUAL_WORDS,
    figure_files: Callable[[str, Recipe], dict[str, bytes]] = draw_files,
) -> dict[str, bytes]:
    """The page, each figure (PDF, PNG) and each table (CSV, LaTeX), by file name."""
    sections = [
        Section(section.title, [_worded(block, words) for block in section.blocks])
        for section in sections
        if section.blocks
    ]
    blocks = [block for section in sections for block in section.blocks]
    figures = [block for block in blocks if isinstance(block, Figure)]
    tables = [block for block in blocks if isinstance(block, Table)]
    files: dict[str, bytes] = {}
    with track("Figures", len(figures)) as advance:
        for figure in figures:
            files |= figure_files(figure.name, (figure.draw, figure.grid, figure.height, words))
            advance()
    for table in tables:
        files[f"{table.name}.csv"] = csv_text(table.shown if table.full is None else table.full).encode()
        files[f"{table.name}.tex"] = latex_text(
            table.name, table.shown.columns, table.cells, table.caption
        ).encode()

    environment = Environment(
        loader=PackageLoader("chirplab.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    helpers: dict[str, Any] = {
        "kind": lambda block: type(block).__name__,
        "number": {id(block): place for group in (figures, tables) for place, block in enumerate(group, 1)},
        "id": id,
        "long_cell": LONG_CELL,
        "png": lambda figure: base64.b64encode(files[f"{figure.name}.png"]).decode(),
    }
    html = environment.get_template("page.html").render(
        title=title, subtitle=subtitle, sections=sections, **helpers
    )
    return files | {PAGE: html.encode()}


def _worded(block: Block, words: Vocabulary) -> Block:
    match block:
        case str():
            return words(block)
        case Figure():
            return replace(block, caption=words(block.caption))
        case Table():
            full = None if block.full is None else words.table(block.full)
            return replace(block, caption=words(block.caption), shown=words.table(block.shown), full=full)
        case Finding():
            checks = {heading: words(text) for heading, text in block.checks.items()}
            return Finding(words(block.question), words(block.answer), words(block.evidence), checks)
        case Summary():
            return Summary(words(block.answer), words(block.basis))
        case Reference():
            return block
