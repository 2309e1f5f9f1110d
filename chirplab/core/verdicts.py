"""The one rule that turns an estimate's interval into a verdict."""

from math import isfinite
from typing import Literal, NamedTuple

LEVEL = 0.05

# In every estimator's own unit-free measure: a slope of one score on another, or a log rate ratio for each
# standard deviation of the scores.
SUBSTANTIAL_EFFECT = 0.2

TOO_WIDE = "The data cannot tell: they fit both no effect and a substantial one."
UNBOUNDED = "The data cannot tell: they put no bound on this effect."
FAILS_HOLM = "The data cannot tell: the effect is not significant after correcting for the number of windows."


class Verdict(NamedTuple):
    """The `verdict` of a result's row, and for "cannot tell" the reason, which opens the row's `note`."""

    verdict: Literal["positive", "negative", "none found", "cannot tell"]
    reason: str | None = None


def judge(low: float | None, high: float | None, shortage: str, p_holm: float | None = None) -> Verdict:
    """Judge a 95% interval, given in the unit-free measure whatever units the result is shown in.

    An effect is "positive" or "negative" if the interval leaves out 0, and a window's `p_holm` agrees. It is
    "none found" if the interval holds 0 and rules out a substantial effect in both directions. `shortage`
    says, in whole sentences, what the estimate rests on or why there is none, and what would help.
    """
    if low is None or high is None:
        return Verdict("cannot tell", shortage)
    if low > 0 or high < 0:
        if p_holm is not None and p_holm >= LEVEL:
            return Verdict("cannot tell", f"{FAILS_HOLM} {shortage}")
        return Verdict("positive" if low > 0 else "negative")
    if low > -SUBSTANTIAL_EFFECT and high < SUBSTANTIAL_EFFECT:
        return Verdict("none found")
    return Verdict("cannot tell", f"{TOO_WIDE if isfinite(high - low) else UNBOUNDED} {shortage}")
