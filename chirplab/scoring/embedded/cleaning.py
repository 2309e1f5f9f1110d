"""What the embedded scorer leaves out of a post, and what it spells out."""

import re
import unicodedata

import polars as pl

_HOST = r"(?:[a-z0-9][a-z0-9-]*\.)+"
# Chinese and Japanese put no space after a link.
_PATH = r"[^\s\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef]*"
# Without a scheme or a path, only an ending that is no word tells a link from a full stop with no space.
_ENDING = r"(?:com|org|net|edu|gov|io|dev|app|social|info|xyz|co|uk|de|fr|eu|ca|au|nl|jp|ly|tv|gg|ai|fm)"
_LINK = (
    rf"(?:(?:https?|ftp|at)://|www\.){_PATH}"
    rf"|(?-u:\b){_HOST}(?:[a-z]{{2,}}/{_PATH}|{_ENDING}(?-u:\b)(?:[?#:][a-z0-9]{_PATH})?)"
)
_EMAIL = rf"(?:mailto:)?[a-z0-9._+-]+@{_HOST}[a-z]{{2,}}"
_HANDLE = rf"(?-u:\B)@\w+(?:[.-]\w+)*(?:@{_HOST}[a-z]{{2,}})?|/?(?-u:\b)u/[a-z0-9_-]{{3,}}"
_MARKDOWN_LINK = rf"(?i)!?\[([^\[\]]*)\]\((?:{_LINK})"
_LEFT_OUT = rf"(?i)^\s*\[(?:removed|deleted)\]\s*$|[<(](?:{_EMAIL}|{_LINK})[>)]|{_EMAIL}|{_HANDLE}|{_LINK}"
_SYMBOL = "[\u2190-\u2bff\U0001f000-\U0001faff]"


def without_links(texts: pl.Series) -> pl.Series:
    """Drop links, addresses, handles and the placeholders of deleted posts."""
    return texts.fill_null("").str.replace_all(_MARKDOWN_LINK, "$1 ").str.replace_all(_LEFT_OUT, " ")


def spell_emoji(texts: pl.Series) -> pl.Series:
    """Put their names in the place of emoji, which the model's vocabulary lacks."""
    places = texts.str.contains(_SYMBOL).arg_true()
    spelled = [re.sub(_SYMBOL, _name, text) for text in texts.gather(places)]
    return texts.clone().scatter(places, pl.Series(spelled, dtype=pl.String))


def _name(symbol: re.Match[str]) -> str:
    is_picture = unicodedata.category(symbol[0]) == "So"
    return f" {unicodedata.name(symbol[0], '')} " if is_picture else " "
