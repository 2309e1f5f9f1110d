"""The report's sections on robustness and calibration, and their sentences in Findings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from chirplab.core.results import Result
from chirplab.core.verdicts import LEVEL
from chirplab.report.context import Context, Row
from chirplab.report.numbers import BLANK, interval
from chirplab.report.page import Block, Figure, Finding, Table
from chirplab.sensitivity.wording import estimators_in, name_of, share_text, unit_of

ROW_INCHES = 0.17


def with_checks(finding: Finding, context: Context, analysis: str) -> Finding:
    """Each check gets a line of its own, so that its numbers are not taken for another estimator's."""
    checks = {}
    for name, heading in (("calibration", "Power"), ("robustness", "Robustness")):
        if (check := context.get(name)) and analysis in check.table["analysis"]:
            said = re.split(r"(?<=\.) ", check.conclusion(analysis))
            checks[heading] = " ".join(text for text in said if text not in finding.evidence)
    return replace(finding, checks=checks)


def false_positives(context: Context, analysis: str, method: str) -> str:
    """How often one estimator errs on this study's own ties, if that was measured and is too often."""
    calibration, errs = context.get("calibration"), pl.col("false_positives_low") > LEVEL
    rows = calibration.table.filter(errs, analysis=analysis, method=method).to_dicts() if calibration else []
    return share_text(rows[0], "false_positives") if rows else ""


def robustness_section(context: Context) -> Iterator[Block]:
    if not (result := context.get("robustness")):
        return
    yield " ".join(
        [
            "The adjusted estimates were fitted again for every combination of the choices below, and for "
            "each other sample (Simonsohn, Simmons and Nelson 2020). "
            "A longer period merges the scores, weighted by posts, and asks about a slower "
            "response. In a placebo, agents of like activity exchange their scores, so any effect in it is "
            "false. The variants share their data, so they are not independent tests.",
            *(
                f"Not varied: {axis.replace('_', ' ')}. {reason}"
                for axis, reason in result.tidy("untried").rows()
            ),
        ]
    )
    single = result.table.filter(~pl.col("axis").is_in(["combined", "placebo"]))
    for analysis, method in estimators_in(result.table):
        rows = result.table.filter(analysis=analysis, method=method)
        if method == "adjusted" and rows["estimate"].count():
            yield Figure(
                f"robustness-{analysis}",
                f"Specification curve for {name_of(analysis, method).lower()}, with 95% intervals. The marks "
                "below an estimate show how it differs from the main analysis. "
                "Very wide intervals run off the axes.",
                partial(result.plot, analysis=analysis),
                height=2.3 + ROW_INCHES * single.filter(analysis=analysis, method=method).height,
            )
        yield f"{name_of(analysis, method)}: {result.conclusion(analysis, method)}"
    shown = [
        {
            "Estimator": name_of(row["analysis"], row["method"]),
            "Variant": row["variant"],
            "Estimate": row["estimate"],
            "95% interval": interval(row["ci_low"], row["ci_high"]),
            "N": row["n_obs"],
            "Verdict": row["verdict"],
            "Outcome": (row["outcome"] or "")
            + (f": {row['note']}" if row["estimate"] is None and row["outcome"] else ""),
        }
        for row in single.to_dicts()
    ]
    caption = (
        f"The variants with one change each. The CSV has all of them, and the placebos. {_units(result)}"
    )
    yield Table(
        "robustness", caption, pl.DataFrame(shown, infer_schema_length=None), result.table, folded=True
    )


def calibration_section(context: Context) -> Iterator[Block]:
    if not (result := context.get("calibration")):
        return
    yield (
        "Scores were simulated on this study's own ties, threads and posting weeks, with the levels, "
        "movement and noise of its real scores. Effects of known size were then planted, to find the "
        "smallest that would be detected (Bloom 1995). These simulations hold no confounding, such as shocks "
        "that neighbours share, so they show what the data's size and shape allow. An unadjusted estimator "
        "with few false positives here may still be confounded in the real data."
    )
    if result.table["false_positives"].count():
        yield Figure(
            "calibration",
            "How often each estimator finds an effect in simulations, with 95% Monte Carlo intervals. The "
            "lines mark the aims of 5% and 80%. The effects are in the units of the table below.",
            result.plot,
            height=1.1 + 1.4 * ROW_INCHES * result.table.height,
        )
    shown = [
        {
            "Estimator": name_of(row["analysis"], row["method"]),
            "False positives": share_text(row, "false_positives"),
            "Detectable effect": _detectable(row),
            "Power": share_text(row, "power"),
            "Platforms": " + ".join(str(row[name]) for name in ("n_null", "n_check") if row[name]),
            "Note": row["note"] or "",
        }
        for row in result.table.to_dicts()
    ]
    caption = (
        "False positives with nothing planted, the smallest effect that would be detected with 80% power, "
        f"and that power on fresh simulations. Brackets hold 95% Monte Carlo intervals. {_units(result)}"
    )
    frame = pl.DataFrame(shown)
    yield Table(
        "calibration", caption, frame if result.table["note"].count() else frame.drop("Note"), result.table
    )


def _units(result: Result) -> str:
    analyses = result.table["analysis"].unique(maintain_order=True)
    units = (f"{name_of(one, 'adjusted').lower()}, {unit_of(one, result.settings)}" for one in analyses)
    return f"Units: {'; '.join(units)}."


def _detectable(row: Row) -> str:
    if row["checked"] is None:
        return BLANK
    return "none up to " * (row["detectable"] is None) + f"{row['checked']:#.2g}".replace("-", "−")
