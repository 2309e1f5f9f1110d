"""An author's own words, without quotations, code, formulas or markup."""

import re

import cmarkgfm
from selectolax.lexbor import LexborHTMLParser

_NOT_OWN_WORDS = "blockquote, q, pre, code, kbd, script, style, .math-container"
_STARTS_A_WORD = re.compile(r"<(?=(?:br|hr|/?(?:p|li|ul|ol|div|h\d|td|th|dd|dt|pre|blockquote))\b)", re.I)
# Pandoc's rule tells $x$ from prices: no space inside either sign, and no digit after the second.
_FORMULA = re.compile(
    r"\$\$(?:[^$]|\$(?!\$)){1,5000}+\$\$|\$(?!\s)[^$]{1,1000}+(?<!\s)\$(?!\d)"
    r"|\\begin\{([a-z]{1,20}\*?)\}(?:(?!\\(?:begin|end)\{\1\}).){0,5000}+\\end\{\1\}",
    re.S,
)
_WEB_ADDRESS = re.compile(r"https?://\S+")
_MARKDOWN_SIGNS = re.compile(r"[*_`\[<>#&\\~|\n]")


def from_html(html: str) -> str:
    """Return the words of an HTML fragment."""
    page = LexborHTMLParser(_STARTS_A_WORD.sub(" <", html))
    for node in page.css(_NOT_OWN_WORDS):
        node.decompose(recursive=False)
    return from_plain(page.text())


def from_markdown(markdown: str) -> str:
    """Return the words of a Markdown text."""
    if not _MARKDOWN_SIGNS.search(markdown):
        return from_plain(markdown)
    # Formulas go first, because their stars and underscores would be read as emphasis.
    markdown = _FORMULA.sub(" ", markdown) if "$" in markdown and "`" not in markdown else markdown
    # These platforms show a tag as typed; and half an emoji cannot be encoded.
    source = markdown.replace("<", "&lt;").encode(errors="replace").decode()
    return from_html(cmarkgfm.markdown_to_html_with_extensions(source, extensions=["table", "strikethrough"]))


def from_plain(text: str) -> str:
    """Return a text without formulas, web addresses or runs of space."""
    if "$" in text or "\\begin" in text:
        text = _FORMULA.sub(" ", text)
    return " ".join((_WEB_ADDRESS.sub(" ", text) if "://" in text else text).split())
