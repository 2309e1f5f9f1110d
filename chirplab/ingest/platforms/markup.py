"""An author's own words, without quotations, code, formulas or markup."""

import re

import cmarkgfm
from cmarkgfm.cmark import Options
from selectolax.lexbor import LexborHTMLParser

_OTHERS_TAGS = ["blockquote", "q", "pre", "code", "kbd", "script", "style"]
_OTHERS_CLASSES = ".math-container, .gmail_quote"
_STARTS_A_LINE = re.compile(r"<(?=(?:br|hr|/?(?:p|li|ul|ol|div|h\d|td|th|dd|dt|pre|blockquote))\b)", re.I)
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
    return from_plain(html_lines(html))


def html_lines(html: str) -> str:
    """Return the text of an HTML fragment without quotations or code, with each block on a new line."""
    page = LexborHTMLParser(_STARTS_A_LINE.sub("\n<", html))
    page.strip_tags(_OTHERS_TAGS)
    for node in page.css(_OTHERS_CLASSES) if "class" in html.lower() else ():  # a selector is slow to set up
        node.decompose(recursive=False)
    return page.text()


def from_markdown(markdown: str, has_html: bool = False) -> str:
    """Return the words of a Markdown text. Unless it `has_html`, a tag is shown as it was typed."""
    if not _MARKDOWN_SIGNS.search(markdown):
        return from_plain(markdown)
    # Formulas go first, because their stars and underscores would be read as emphasis.
    markdown = _FORMULA.sub(" ", markdown) if "$" in markdown and "`" not in markdown else markdown
    source = (markdown if has_html else markdown.replace("<", "&lt;")).encode(errors="replace").decode()
    return from_html(
        cmarkgfm.markdown_to_html_with_extensions(
            source, Options.CMARK_OPT_UNSAFE, ["table", "strikethrough"]
        )
    )


def from_plain(text: str) -> str:
    """Return a text without formulas, web addresses or runs of space."""
    if "$" in text or "\\begin" in text:
        text = _FORMULA.sub(" ", text)
    return " ".join((_WEB_ADDRESS.sub(" ", text) if "://" in text else text).split())
