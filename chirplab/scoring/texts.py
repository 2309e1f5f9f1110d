"""What every scorer accepts."""

from collections.abc import Iterable

from chirplab.core.errors import InputError

NO_WORDS = "no words to score"


def check_texts(texts: Iterable[str | None]) -> list[str | None]:
    """Return the texts as a list, in which None stands for a gap."""
    if isinstance(texts, str):
        raise InputError("texts must be a list of texts. Put a single text in square brackets.")
    texts = list(texts)
    for place, text in enumerate(texts):
        if not isinstance(text, str | None):
            raise InputError(f"texts, item {place}: {text!r} is not text. Use None for a gap.")
    return texts
