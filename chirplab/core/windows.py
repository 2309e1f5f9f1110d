"""The runs of weeks that an estimator fits beside the whole period."""

from math import ceil
from typing import TYPE_CHECKING, Literal

from chirplab.core.errors import InputError, check_count

if TYPE_CHECKING:  # --help reads the setting, and must not wait for numba
    from chirplab.core.kernels import Array

Window = tuple[int, int]  # first and last week
WindowSetting = int | Literal["auto"] | None

USUAL_WEEKS = 8
MOST_WINDOWS = 13  # two years of eight-week windows


def check_window(window: object) -> WindowSetting:
    """Return the `window` setting as a plain JSON value."""
    if window is None:
        return None
    if not isinstance(window, str):
        return check_count("window", window, 1)
    if window != "auto":
        raise InputError(f"window must be a number of weeks or 'auto', not {window!r}.")
    return "auto"


def choose_windows(window: WindowSetting, weekly_data: "Array", enough: int) -> list[Window]:
    """The windows, then the whole period, which is listed once.

    `weekly_data` counts the rows that each week, from week 1 to the last, can give the estimator. An "auto"
    window ends as soon as it has `USUAL_WEEKS` weeks and `enough` rows. What is left at the end joins the
    last window, unless it has half the weeks and enough rows of its own.
    """
    n_weeks = max(len(weekly_data), 1)
    if window == "auto":
        firsts = _first_weeks(weekly_data, enough)
    else:
        firsts = list(range(1, n_weeks + 1, window or n_weeks))
    lasts = [*(first - 1 for first in firsts[1:]), n_weeks]
    return [*zip(firsts, lasts, strict=True), (1, n_weeks)] if len(firsts) > 1 else [(1, n_weeks)]


def _first_weeks(weekly_data: "Array", enough: int) -> list[int]:
    shortest = max(USUAL_WEEKS, ceil(len(weekly_data) / MOST_WINDOWS))
    firsts, rows = [1], 0
    for week, count in enumerate(weekly_data, start=1):
        rows += count
        weeks_left = len(weekly_data) - week
        is_full = week - firsts[-1] + 1 >= shortest and rows >= enough
        if is_full and 2 * weeks_left >= shortest and weekly_data[week:].sum() >= enough:
            firsts.append(week + 1)
            rows = 0
    return firsts
