"""Bias, coverage and false positives, against their targets."""

import polars as pl

from chirplab.core.verdicts import LEVEL

EFFECTS = {
    "absdiff": 0.3,
    "peer": 0.2,
    "parent": 0.2,
}  # what bias is measured against where nothing is planted
MOST_FALSE_POSITIVES, LEAST_COVERAGE, MOST_BIAS = 0.07, 0.92, 0.10


def summarize(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each term, method and scenario. A fit with no estimate neither covers nor rejects."""
    truth, error = pl.col("truth"), pl.col("estimate") - pl.col("truth")
    summary = rows.group_by("term", "method", "scenario", maintain_order=True).agg(
        truth.first(),
        platforms=pl.len(),
        bias=error.mean(),
        bias_error=error.std() / error.count().sqrt(),
        width=(pl.col("ci_high") - pl.col("ci_low")).median(),
        coverage=truth.is_between("ci_low", "ci_high").fill_null(False).mean(),
        rejections=(pl.col("p_value") < LEVEL).fill_null(False).mean(),
    )
    effect = pl.when(truth == 0).then(pl.col("term").replace_strict(EFFECTS, default=1)).otherwise(truth)
    misses = {
        "bias": (pl.col("bias").abs() >= MOST_BIAS * effect.abs()).fill_null(True),
        "coverage": pl.col("coverage") < LEAST_COVERAGE,
        "false positives": (truth == 0) & (pl.col("rejections") > MOST_FALSE_POSITIVES),
    }
    named = [pl.when(missed).then(pl.lit(target)) for target, missed in misses.items()]
    return summary.with_columns(misses=pl.concat_str(named, separator=", ", ignore_nulls=True))


def markdown(summary: pl.DataFrame) -> str:
    """A table for each term and method."""
    head = ["Scenario", "Truth", "Bias", "Width", "Coverage", "False positives", "Power", "Misses"]
    summary = summary.with_columns(pl.col("bias", "bias_error", "width").fill_null(float("nan")))
    lines = []
    for (term, method), rows in summary.group_by("term", "method", maintain_order=True):
        lines += ["", f"### `{term}`, `{method}`", "", f"| {' | '.join(head)} |", "|---" * len(head) + "|"]
        for row in rows.to_dicts():
            cells = [row["scenario"], f"{row['truth']:.1f}", f"{row['bias']:+.3f} ± {row['bias_error']:.3f}"]
            cells += [f"{row['width']:.2f}", f"{row['coverage']:.1%}"]
            cells += ["", f"{row['rejections']:.0%}"] if row["truth"] else [f"{row['rejections']:.1%}", ""]
            lines.append(f"| {' | '.join([*cells, row['misses']])} |")
    return "\n".join(lines)
