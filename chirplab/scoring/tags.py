"""What a post's language tag says."""

import polars as pl

_ENGLISH = r"(?:^|[^a-z_-])(?:en|eng|english)(?:$|[^a-z])"
# Tags from qaa to qtz are for private use, as on X for posts of hashtags alone.
_NO_LANGUAGE = r"^(?:|und|unk|unknown|undefined|zxx|mul|mis|art|none|null|nan|na|n/a|other|xx|q[a-t][a-z])$"


def tagged_english(tags: pl.Expr) -> pl.Expr:
    """True or false by the tag, such as en-GB or ["de", "en"]; null where it names no language."""
    lower = tags.str.to_lowercase().str.strip_chars("[]'\" ")
    return pl.when(~lower.str.contains(_NO_LANGUAGE)).then(lower.str.contains(_ENGLISH))
