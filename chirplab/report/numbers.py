"""Numbers as they are printed in sentences and tables."""

import math

BLANK = "–"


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


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}".replace("-", "−")
    return number(value) if value is None or isinstance(value, float) else str(value)
