"""A small font for the exported figures."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from matplotlib.font_manager import findfont, fontManager

WHOLE_FONT, SMALL_FONT = "DejaVu Sans", "Chirplab Sans"
COMMON = "".join(map(chr, range(0x20, 0x7F))) + "±×–−’“”…→⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
NAMES = {1: SMALL_FONT, 2: "Regular", 4: SMALL_FONT, 6: SMALL_FONT.replace(" ", "")}  # by OpenType's numbers
WINDOWS_ENGLISH, COPYRIGHT = (3, 1, 0x409), 0


def font_families() -> list[str]:
    """The common characters of matplotlib's font, and then the whole font for any others.

    Each PDF embeds the characters that it uses. Cutting them from the whole font takes longer than drawing.
    """
    _small_font()
    return [SMALL_FONT, WHOLE_FONT]


@cache
def _small_font() -> TemporaryDirectory[str]:
    """Its folder lasts as long as the process."""
    options = subset.Options(hinting=False, legacy_kern=True, notdef_outline=True, name_IDs=[COPYRIGHT])
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    folder = TemporaryDirectory(prefix="chirplab-", ignore_cleanup_errors=True)
    path = Path(folder.name, "small.ttf")
    with subset.load_font(findfont(WHOLE_FONT), options) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=COMMON)
        subsetter.subset(font)
        for number, name in NAMES.items():
            font["name"].setName(name, number, *WINDOWS_ENGLISH)
        font.save(path)
    fontManager.addfont(path)
    return folder
