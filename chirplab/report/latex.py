"""Tables for LaTeX, which compile with pdfLaTeX's standard packages whatever text they hold."""

import re
import unicodedata
from collections.abc import Sequence
from math import ceil

from chirplab.report.numbers import LONG_CELL, is_numeric

PREAMBLE = r"\usepackage{booktabs,graphicx,longtable}"
LINES_A_PAGE = 40  # a longer table would run off the page as a float
LINE_CHARACTERS = 78  # of \footnotesize, in the article class
GAP_CHARACTERS = 2  # between columns
NARROWEST_WRAPPED = 16  # characters

SYMBOLS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "±": r"$\pm$", "×": r"$\times$", "∞": r"$\infty$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "→": r"$\to$", "χ": r"$\chi$", "²": "$^2$", "…": r"\dots{}"}
    | {"–": "--", "—": "---", "“": "{``}", "”": "{''}", "’": "'", "\N{NO-BREAK SPACE}": "~"}
    | {"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"}
)
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
# pdfLaTeX stops at a letter that it has no font for, so there such a letter is shown as its code.
# The command is not robust on purpose: a list of tables is read before it is defined.
OTHER_LETTER = r"\chirplabletter"
OTHER_LETTERS = (
    "% XeLaTeX and LuaLaTeX print other scripts in your font; pdfLaTeX prints their letters' codes.",
    rf"\providecommand{{{OTHER_LETTER}}}[2]{{\ifdefined\Umathcode#1\else{{\tiny[U+#2]}}\hspace{{0pt}}\fi}}",
)


def latex_text(name: str, header: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> str:
    """A booktabs table that fits the line, with the label tab:`name`."""
    columns = [column[1:] for column in zip(header, *rows, strict=True)]
    widths, wrapped = _widths(header, columns)
    alignment = "".join(
        rf"p{{{width / LINE_CHARACTERS:.2f}\linewidth}}" if wraps else "r" if is_numeric(column) else "l"
        for column, width, wraps in zip(columns, widths, wrapped, strict=True)
    )
    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (header, *rows))
    label = re.sub(r"[^A-Za-z0-9-]", lambda match: f"+{ord(match[0]):x}", name)
    title, heading = rf"\caption{{{escaped(caption)}}}\label{{tab:{label}}}", [r"\toprule", head, r"\midrule"]
    lines = sum(max(ceil(len(text) / width) for text, width in zip(row, widths, strict=True)) for row in rows)
    if lines > LINES_A_PAGE:
        size = (
            r"\footnotesize"
            if sum(widths) + GAP_CHARACTERS * len(widths) <= LINE_CHARACTERS
            else r"\scriptsize"
        )
        opening = [rf"{{{size}\setlength{{\tabcolsep}}{{3pt}}", rf"\begin{{longtable}}{{{alignment}}}"]
        opening += [title + r" \\", *heading, r"\endfirsthead", *heading, r"\endhead"]
        closing = [r"\end{longtable}}"]
    else:
        opening = [
            r"\begin{table}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            title,
            r"\smallskip",
        ]
        opening += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        opening += [rf"\begin{{tabular}}{{{alignment}}}", *heading]
        closing = [r"\end{tabular}}", r"\end{table}"]
    table = "\n".join([*opening, *body, r"\bottomrule", *closing, ""])
    return "\n".join([f"% Needs {PREAMBLE}", *(OTHER_LETTERS if OTHER_LETTER in table else ()), table])


def escaped(text: str) -> str:
    runs_of_hyphens_apart = re.split(r"(?<=-)(?=-)", unicodedata.normalize("NFC", text))
    return "{}".join("".join(map(_character, part)) for part in runs_of_hyphens_apart)


def _character(character: str) -> str:
    if character in SYMBOLS:
        return SYMBOLS[character]
    if character.isspace() or unicodedata.category(character) == "Cc":
        return " "
    if character.isascii():
        return character
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and marks in ACCENTS:
        return f"\\{ACCENTS[marks]}{{{letter}}}"
    return f"{OTHER_LETTER}{{{character}}}{{{ord(character):04X}}}"


def _widths(header: Sequence[str], columns: Sequence[Sequence[str]]) -> tuple[list[int], list[bool]]:
    """Each column's width in characters, and whether it wraps. Those that do share what the others leave."""
    widths = [
        max(1, len(heading), *map(len, column)) for heading, column in zip(header, columns, strict=True)
    ]
    wrapped = [width > LONG_CELL for width in widths]
    taken = sum(GAP_CHARACTERS + width * (not wraps) for width, wraps in zip(widths, wrapped, strict=True))
    share = max((LINE_CHARACTERS - taken) // max(sum(wrapped), 1), NARROWEST_WRAPPED)
    return [
        min(share, width) if wraps else width for width, wraps in zip(widths, wrapped, strict=True)
    ], wrapped
