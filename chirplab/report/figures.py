"""Figures as PNG and PDF. One that has not changed is not drawn again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from matplotlib import rc_context, rcdefaults, rcParams
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from chirplab.plots.style import FIGURE_INCHES, STYLE, cjk_texts
from chirplab.report.fingerprint import fingerprint
from chirplab.report.fonts import font_families
from chirplab.report.vocabulary import Vocabulary

DOTS_PER_INCH = 300
FORMATS = ("png", "pdf")
QUICKER: dict[Any, Any] = {"text.hinting": "none", "axes.titley": 1.0}  # neither shows in print

Recipe = tuple[Callable[..., object], tuple[int, int], float, Vocabulary]  # draw, grid, height and words


def draw_files(name: str, recipe: Recipe) -> dict[str, bytes]:
    """A PNG and a PDF, two journal columns wide. The user's matplotlib settings play no part."""
    draw, grid, height, words = recipe
    png, pdf = BytesIO(), BytesIO()
    with rc_context():
        rcdefaults()
        rcParams.update(STYLE | QUICKER)
        rcParams["font.family"] = font_families()
        layout = ConstrainedLayoutEngine()
        figure = Figure((FIGURE_INCHES[0], height), DOTS_PER_INCH, layout=layout)
        draw(*figure.subplots(*grid, squeeze=False).flat)
        words.figure(figure)
        layout.execute(figure)
        figure.set_layout_engine(None)  # with any engine, even "none", each format is drawn twice
        figure.savefig(png, format="png", pil_kwargs={"compress_level": 2})
        if cjk_texts(figure):  # their font is no TrueType, and some viewers show nothing if embedded as one
            rcParams["pdf.fonttype"] = 3
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {f"{name}.png": png.getvalue(), f"{name}.pdf": pdf.getvalue()}


@dataclass
class EarlierFigures:
    """The `files` of an earlier page, and the fingerprints that they had `then`. It notes those of `now`."""

    files: Mapping[str, bytes]
    then: Mapping[str, str]
    now: dict[str, str] = field(default_factory=dict)

    def reuse_or_draw(self, name: str, recipe: Recipe) -> dict[str, bytes]:
        self.now[name] = fingerprint(recipe)
        wanted = [f"{name}.{suffix}" for suffix in FORMATS]
        if self.then.get(name) == self.now[name] and all(file in self.files for file in wanted):
            return {file: self.files[file] for file in wanted}
        return draw_files(name, recipe)
