"""Numbers as they are printed in sentences and tables."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

BLANK = "–"
WIDEST_RATIO = 1000
LONG_CELL = 28  # characters; a column with a longer cell wraps
NUMERIC = re.compile(r"([-−–<>\d.,∞%*()\s]|(?<=\d)e[−+]| to )*")


def number(value: float | None, digits: int = 3) -> str:
    """Fixed decimals with a true minus; very large and very small values keep their size."""
    if value is None or math.isnan(value):
        return BLANK
    if math.isinf(value):
        text = "∞"
    elif abs(value) >= 1e9 or 0 < abs(value) < 10.0**-digits:
        text = f"{abs(value):.2g}"
    else:
        text = f"{abs(value):,.{0 if abs(value) >= 1000 else digits}f}"
    return ("−" if value < 0 else "") + text.replace("e-", "e−")


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else number(value)


def p_phrase(value: float) -> str:
    return (f"p {p_value(value)}" if value < 0.001 else f"p = {p_value(value)}").replace(
        " ", "\N{NO-BREAK SPACE}"
    )


def interval(low: float | None, high: float | None, digits: int = 3) -> str:
    return BLANK if low is None and high is None else f"{number(low, digits)} to {number(high, digits)}"


def ratio_interval(row: Mapping[str, Any], digits: int = 3) -> str:
    """The interval of a log ratio, as ratios. An end beyond all meaning is given as a bound."""
    if row["ci_low"] is None:
        return BLANK
    bounds = {-1: f"< {1 / WIDEST_RATIO}", 1: f"> {WIDEST_RATIO:,}"}
    return " to ".join(
        bounds[1 if end > 0 else -1] if abs(end) > math.log(WIDEST_RATIO) else number(math.exp(end), digits)
        for end in (row["ci_low"], row["ci_high"])
    )


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}".replace("-", "−")
    return number(value) if value is None or isinstance(value, float) else str(value)


def with_error(value: float | None, error: float | None, stars: str = "") -> str:
    return number(value) + stars + ("" if value is None or error is None else f" ({number(error)})")


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether a column holds numbers, intervals or p-values, and so is set flush right."""
    return all(map(NUMERIC.fullmatch, cells))
