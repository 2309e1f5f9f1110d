"""How scores were made, in sentences for a summary or a report."""

from collections.abc import Mapping
from typing import Any


def describe_fast(check: Mapping[str, Any]) -> str:
    r = "undefined" if check["correlation"] is None else f"{check['correlation']:.3f}"
    return (
        f"The posts were scored by a table of word pieces, fitted to the full model on a sample of "
        f"{check['sample']:,}. On the {check['held_out']:,} held out, its correlation with the full model "
        f"is {r}."
    )
