"""Tells whether a page or a figure would come out as it did before."""

import hashlib
import pickle
from functools import cache
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any

SOURCES = (".py", ".html", ".css")


def fingerprint(recipe: object) -> str:
    """A digest of the code, and of all that `recipe` holds. A closure hides what it holds, and is refused."""
    pickled = BytesIO()
    pickler = _ByValue(pickled)
    pickler.fast = True  # so that equal values look alike, whether or not they are one object
    pickler.dump(recipe)
    return hashlib.sha256(_code() + pickled.getvalue()).hexdigest()[:24]


class _ByValue(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if hasattr(value, "iter_rows"):  # a table's own pickle shows how it happens to lie in memory
            return tuple, ([value.columns, value.rows()],)
        return NotImplemented


@cache
def _code() -> bytes:
    digest = hashlib.sha256(version("matplotlib").encode())
    for file in sorted(Path(__file__).parents[1].rglob("*")):
        if file.suffix in SOURCES:
            digest.update(file.read_bytes())
    return digest.digest()
