"""What every method answers for one window, and the tables made of those answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from chirplab.core.kernels import Array
from chirplab.core.multiplicity import holm
from chirplab.core.verdicts import judge
from chirplab.core.windows import Window

KEYS = {"first_week": pl.Int64, "last_week": pl.Int64, "method": pl.String}
NUMBERS = ("estimate", "std_error", "ci_low", "ci_high", "p_value", "p_holm", "ratio")
ONE_WEEK = "A window of one week holds no step from one week to the next."


@dataclass(frozen=True, eq=False)
class Inference:
    """Each field has a value for each term. Intervals are 95%."""

    estimate: Array
    std_error: Array
    ci_low: Array
    ci_high: Array
    p_value: Array


@dataclass(frozen=True, eq=False)
class WindowFit:
    """`inference` is None if there is no answer; `faults` says why terms have none.

    `gap_unit` is the unit of `absdiff`, in standard deviations of the score. `shortage` says what the answer
    rests on, in case that is too little.
    """

    terms: Sequence[str]
    inference: Inference | None = None
    faults: Mapping[int, str] = field(default_factory=dict)
    n_events: int | None = None
    at_risk: int | None = None
    log_likelihood: float | None = None
    aic: float | None = None
    note: str | None = None
    gap_unit: float = 1.0
    shortage: str = "More new ties would help."


Fits = Mapping[str, Mapping[Window, WindowFit]]  # by method, then window, the whole period last


def wald(estimates: Array, errors: Array, degrees_of_freedom: float = np.inf) -> Inference:
    margin = stdtrit(degrees_of_freedom, 0.975) * errors
    z = np.divide(estimates, errors, out=np.zeros(len(errors)), where=errors > 0)
    p_values = 2 * stdtr(degrees_of_freedom, -np.abs(z))
    return Inference(estimates, errors, estimates - margin, estimates + margin, p_values)


def coefficient_table(fits: Fits) -> pl.DataFrame:
    """Holm's family is one method's term across the windows."""
    rows = []
    for method, by_window in fits.items():
        families: dict[tuple[str, bool], list[dict]] = {}
        gaps = []
        for place, (window, fit) in enumerate(by_window.items(), 1):
            for number, term in enumerate(fit.terms):
                row = dict(zip(KEYS, (*window, method), strict=True)) | {"term": term} | _cells(fit, number)
                rows.append(row)
                if "p_value" in row:
                    families.setdefault((term, place == len(by_window)), []).append(row)
                if term == "absdiff":
                    gaps.append((row, fit))
        for family in families.values():
            for row, p_holm in zip(family, holm(np.array([row["p_value"] for row in family])), strict=True):
                row["p_holm"] = p_holm
        for row, fit in gaps:
            row |= _verdict(row, fit)
    schema = KEYS | {"term": pl.String} | dict.fromkeys(NUMBERS, pl.Float64)
    return pl.DataFrame(rows, schema=schema | {"n_events": pl.Int64, "verdict": pl.String, "note": pl.String})


def fit_table(fits: Fits) -> pl.DataFrame:
    """One row for each window and method, with its counts, log-likelihood and AIC."""
    columns = {
        "n_events": pl.Int64,
        "at_risk": pl.Int64,
        "log_likelihood": pl.Float64,
        "aic": pl.Float64,
        "note": pl.String,
    }
    rows = [
        (*window, method, *(getattr(fit, column) for column in columns))
        for method, by_window in fits.items()
        for window, fit in by_window.items()
    ]
    return pl.DataFrame(rows, schema=KEYS | columns, orient="row")


def _cells(fit: WindowFit, term: int) -> dict[str, object]:
    cells: dict[str, object] = {"n_events": fit.n_events, "note": fit.faults.get(term, fit.note)}
    if fit.inference is None or term in fit.faults:
        return cells
    estimate = fit.inference.estimate[term]
    ratio = np.exp(estimate) if estimate < np.log(np.finfo(float).max) else None
    return cells | {name: values[term] for name, values in vars(fit.inference).items()} | {"ratio": ratio}


def _verdict(row: dict, fit: WindowFit) -> dict[str, str | None]:
    if "estimate" not in row:
        return {"verdict": judge(None, None, row["note"]).verdict}
    ends = row["ci_low"] / fit.gap_unit, row["ci_high"] / fit.gap_unit
    verdict, reason = judge(*ends, fit.shortage, row["p_holm"])
    return {"verdict": verdict, "note": " ".join(filter(None, [reason, row["note"]])) or None}
