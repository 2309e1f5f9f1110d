"""Sets of values side by side: their means, their distance from a reference set, and Welch's tests."""

from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from chirplab.core.errors import check_choice
from chirplab.core.kernels import Array
from chirplab.core.multiplicity import holm
from chirplab.core.results import Result
from chirplab.core.tables import Table, as_frame, check_numbers, refuse_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROUNDING = 1e-12  # values that agree this closely are equal

VALUE_COLUMNS = pl.Schema(
    {"set": pl.String, "network": pl.Int64, "measure": pl.String, "value": pl.Float64, "note": pl.String}
)


def _columns(first: dict[str, Any], *numbers: str) -> pl.Schema:
    return pl.Schema(first | dict.fromkeys(numbers, pl.Float64) | {"note": pl.String})


COLUMNS = _columns(
    {"set": pl.String, "measure": pl.String, "n": pl.Int64},
    "mean",
    "sd",
    "std_error",
    "difference",
    "ks_distance",
)
ANOVA_COLUMNS = _columns({"measure": pl.String}, "statistic", "df_between", "df_within", "p_value")
PAIRWISE_COLUMNS = _columns(
    dict.fromkeys(["measure", "first", "second"], pl.String),
    "difference",
    "statistic",
    "df",
    "p_value",
    "p_holm",
)


class ComparisonResult(Result):
    """One row for each set and measure, with the further tables "values", "anova" and "pairwise".

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> result = chirplab.compare_networks({"rings": [nx.cycle_graph(8), nx.cycle_graph(9)]})
    >>> isinstance(result, chirplab.ComparisonResult)
    True

    References
    ----------
    `compare_networks` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Sets of networks compared"

    def plot(self, ax: "Axes | None" = None, measure: str | None = None) -> "Axes":
        """Draw each network's value of one measure, and each set's mean ± its standard error."""
        from chirplab.plots.comparison import plot_sets

        measures = self.table["measure"].unique(maintain_order=True).to_list()
        chosen = check_choice("measure", measure, measures) if measure else next(iter(measures), "")
        return plot_sets(self.table, self.tidy("values"), chosen, self.settings["reference"], ax)


class _SetValues(NamedTuple):
    values: Array
    undefined: int
    is_pooled: bool  # several values come from one network, so they are not independent

    @property
    def sd(self) -> float:
        return float(self.values.std()) if np.ptp(self.values) > ROUNDING * abs(self.values).max() else 0.0


def compare_values(values: Table, reference: str | None = None) -> ComparisonResult:
    """Compare sets of networks on measures that are already taken.

    Null values are left out, and the note counts them. A measure with several values for one network,
    such as degree, is pooled; it gets no standard error and no test.

    Parameters
    ----------
    values
        `set`, `network`, `measure` and `value`.
    reference
        The name of the set that the others should resemble.

    Returns
    -------
    ComparisonResult
        `sd` has ddof=0, and `std_error` is sd / √(n − 1). `difference` is |mean − the reference's mean|
        over the reference's `sd`, and `ks_distance` the two-sample Kolmogorov-Smirnov statistic.
        `tidy("anova")` has Welch's ANOVA over all sets. `tidy("pairwise")` has Welch's t-tests, with
        Holm's correction over the pairs of one measure in `p_holm`.
    """
    table = as_frame(values, "values", ["set", "network", "measure", "value"], ["note"])
    for column in table.select("set", "network", "measure"):
        refuse_rows(column, column.is_null(), "values", "is missing", "Fill it in, or drop the row.")
    table = table.with_columns(
        pl.col("set", "measure").cast(pl.String), check_numbers(table["value"], "values")
    )
    if reference is not None:
        check_choice("reference set", reference, table["set"].unique(maintain_order=True).to_list())

    rows, anova, pairwise = [], [], []
    for (measure,), of_measure in table.group_by("measure", maintain_order=True):
        samples = {
            str(name): _SetValues(
                part["value"].drop_nulls().sort().to_numpy(),
                part["value"].null_count(),
                part["network"].is_duplicated().any(),
            )
            for (name,), part in of_measure.group_by("set", maintain_order=True)
        }
        key = {"measure": measure}
        rows += [key | _summary(name, samples, reference) for name in samples]
        anova.append(key | _anova(samples))
        pairwise += [key | row for row in _pairwise(samples)]
    details = {
        "values": table,
        "anova": pl.DataFrame(anova, ANOVA_COLUMNS),
        "pairwise": pl.DataFrame(pairwise, PAIRWISE_COLUMNS),
    }
    return ComparisonResult(pl.DataFrame(rows, COLUMNS), {"reference": reference}, {}, details)


def _summary(name: str, samples: dict[str, _SetValues], reference: str | None) -> dict[str, Any]:
    sample, n = samples[name], len(samples[name].values)
    row: dict[str, Any] = {"set": name, "n": n}
    notes = [f"undefined in {sample.undefined} of the networks"] if sample.undefined else []
    if n:
        row |= {"mean": float(sample.values.mean()), "sd": sample.sd}
        if sample.is_pooled or n == 1:
            notes.append("pooled over nodes" if sample.is_pooled else "only one value")
        else:
            row["std_error"] = sample.sd / np.sqrt(n - 1)
    if n and reference not in (None, name):
        target = samples.get(str(reference))
        if target is None or not len(target.values):
            notes.append("the reference set has no value")
        else:
            row["ks_distance"] = _ks_distance(sample.values, target.values)
            if target.sd:
                row["difference"] = abs(row["mean"] - target.values.mean()) / target.sd
            else:
                notes.append("the reference set does not vary")
    return row | {"note": "; ".join(notes) or None}


def _ks_distance(first: Array, second: Array) -> float:
    """The largest gap between the distribution functions of two sorted samples."""
    points = np.concatenate([first, second])
    points += ROUNDING * abs(points)
    shares = [np.searchsorted(sample, points, side="right") / len(sample) for sample in (first, second)]
    return float(abs(shares[0] - shares[1]).max())


def _why_untestable(samples: dict[str, _SetValues]) -> str | None:
    if any(sample.is_pooled for sample in samples.values()):
        return "values from one network are not independent"
    if small := [name for name, sample in samples.items() if len(sample.values) < 2]:
        return f"fewer than two values in {', '.join(small)}"
    return None


def _anova(samples: dict[str, _SetValues]) -> dict[str, Any]:
    from statsmodels.stats.oneway import anova_oneway

    if reason := "only one set" if len(samples) < 2 else _why_untestable(samples):
        return {"note": reason}
    if constant := [name for name, sample in samples.items() if not sample.sd]:
        return {"note": f"no variation in {', '.join(constant)}; see the pairwise tests"}
    test = anova_oneway([sample.values for sample in samples.values()], use_var="unequal")
    return {
        "statistic": test.statistic,
        "df_between": test.df_num,
        "df_within": test.df_denom,
        "p_value": test.pvalue,
    }


def _pairwise(samples: dict[str, _SetValues]) -> list[dict[str, Any]]:
    from statsmodels.stats.weightstats import ttest_ind

    rows: list[dict[str, Any]] = []
    for (first, a), (second, b) in combinations(samples.items(), 2):
        note = _why_untestable({first: a, second: b}) or (None if a.sd or b.sd else "neither set varies")
        rows.append({"first": first, "second": second, "note": note})
        if len(a.values) and len(b.values):
            rows[-1]["difference"] = a.values.mean() - b.values.mean()
        if note is None:
            test = ttest_ind(a.values, b.values, usevar="unequal")
            rows[-1].update(zip(("statistic", "p_value", "df"), test, strict=True))
    for row, p_holm in zip(rows, holm(np.array([row.get("p_value", np.nan) for row in rows])), strict=True):
        row["p_holm"] = None if row["note"] else p_holm
    return rows
