"""The two slopes within threads, and the adjusted estimate that is made of them.

The within-thread slope is precise, but a drifting subject raises it and scorer noise lowers it. The
instrumented slope uses only the part of a parent's score that is its author's usual one. Neither drift nor
noise moves that, but its interval is about three times as wide.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np

from chirplab.conversation.accommodation.drift import slope_from_drift
from chirplab.conversation.accommodation.predictors import first_stage, free_of_moods
from chirplab.conversation.accommodation.regression import Regression
from chirplab.conversation.accommodation.sample import Predictor, Sample
from chirplab.conversation.inference import Estimate, Row
from chirplab.conversation.threads import Threads
from chirplab.conversation.usual import UsualScores
from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, task_rng
from chirplab.core.verdicts import LEVEL

WITHIN, INSTRUMENTED = "within-thread", "instrumented"

DRIFT_LEVEL, CLEAR_DRIFT_LEVEL, AGREEMENT_LEVEL = 0.025, 0.001, 0.01
DRIFT_ALLOWANCE = 1.25  # times the slope that drift explains, since one that fades fast leaves less trace
LOWEST_RELIABILITY = 0.5

WEAK_INSTRUMENT = "Authors' usual scores tell too little about the posts that are answered."
DRIFTS = "Replies resemble their branch as well as their parent, as when a subject drifts."
DISAGREES = "The within-thread and instrumented slopes differ, as with a drifting subject or a noisy scorer."


class Slopes:
    """`fits` holds those that can be estimated, and `faults` says why the other cannot.

    `objection` says why the within-thread slope cannot be the adjusted one; it is None if it can.
    """

    def __init__(self, threads: Threads, replies: Array) -> None:
        self.fits: dict[str, Regression] = {}
        self.faults: dict[str, str] = {}
        self.drift: Estimate | None = None
        self.difference: Estimate | None = None
        departure = threads.score
        # Usual scores from one half of the threads are used in the other, so no error is on both sides.
        halves = task_rng(0).permutation(threads.thread.max(initial=0) + 1) % 2
        half = halves.astype(np.int32)[threads.thread]
        try:
            usual = UsualScores(threads).from_other_half(half)
            departure, self.faults[INSTRUMENTED] = threads.score - usual, WEAK_INSTRUMENT
            with suppress(NotEstimable):
                sample = Sample(threads, replies, (2 * threads.agent + half)[replies])
                self.fits[INSTRUMENTED] = Regression(
                    sample, first_stage(sample, usual)(usual), by_author=True
                )
        except NotEstimable as reason:
            self.faults[INSTRUMENTED] = str(reason)
        try:
            sample = Sample(threads, replies, threads.agent[replies])
            predict = free_of_moods(sample, first_stage(sample, threads.score))
            self.fits[WITHIN] = Regression(sample, predict(threads.score))
            self.objection = self._check(predict, departure)
        except NotEstimable as reason:
            self.objection = self.faults[WITHIN] = str(reason)
        self.basis = INSTRUMENTED if self.objection else WITHIN

    def _check(self, predict: Predictor, departure: Array) -> str | None:
        within = self.fits[WITHIN]
        if INSTRUMENTED in self.fits:
            self.difference = within.slope.plus(self.fits[INSTRUMENTED].slope, -1)
        self.drift = slope_from_drift(within, predict, departure)
        if self.drift.p_positive < DRIFT_LEVEL:
            return DRIFTS
        return DISAGREES if self.difference and self.difference.p_value < AGREEMENT_LEVEL else None

    def adjusted(self, slope: Estimate) -> Row:
        """The row of a slope from the `basis` fit, overall or in a group, with its interval widened."""
        row = slope.row()
        if self.drift is None or self.drift.p_positive < CLEAR_DRIFT_LEVEL:
            return row
        if self.objection:  # a check may fail narrowly by chance, so the within-thread slope keeps a say
            return _allowing(row, self.fits[WITHIN].slope) if slope is self.fits[INSTRUMENTED].slope else row
        if row["p_value"] < LEVEL:  # drift that went unseen
            doubted = slope.plus(self.drift, -np.sign(slope.value) * DRIFT_ALLOWANCE)
            far_end = "ci_high" if slope.value > 0 else "ci_low"
            row = _allowing(row, doubted) | {far_end: row[far_end]}
        plain = slope.row()  # noise that went unseen
        row["ci_low"] = min(row["ci_low"], plain["ci_low"] / self.lowest_reliability)
        row["ci_high"] = max(row["ci_high"], plain["ci_high"] / self.lowest_reliability)
        return row

    @cached_property
    def lowest_reliability(self) -> float:
        """The within-thread slope's far end as a share of the instrumented one's, which has no noise."""
        if INSTRUMENTED not in self.fits:
            return LOWEST_RELIABILITY
        within, instrumented = self.fits[WITHIN].slope, self.fits[INSTRUMENTED].slope
        far_end = abs(within.value) + within.spread.margin
        free_of_noise = np.copysign(1, within.value) * instrumented.value + instrumented.spread.margin
        return max(far_end / max(far_end, free_of_noise), LOWEST_RELIABILITY)


def _allowing(row: Row, other: Estimate) -> Row:
    """Widen a row's interval to hold another estimate's, and raise its p-value to match."""
    rival = other.row()
    return row | {
        "ci_low": min(row["ci_low"], rival["ci_low"]),
        "ci_high": max(row["ci_high"], rival["ci_high"]),
        "p_value": max(row["p_value"], other.p_value if other.value * row["estimate"] > 0 else 1.0),
    }
