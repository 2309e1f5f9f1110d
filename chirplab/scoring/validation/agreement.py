"""How closely two sets of scores of the same texts agree."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from chirplab.core.results import Result
from chirplab.core.tables import Table, check_scores, common_ids
from chirplab.scoring.documents import KEYS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MIDPOINT = 50
COLUMNS = pl.Schema({"measure": pl.String, "value": pl.Float64, "n": pl.Int64, "note": pl.String})


class AgreementResult(Result):
    """One row for each measure; `tidy("pairs")` has both scores of each document.

    Examples
    --------
    >>> import chirplab
    >>> first = {"agent": ["a", "b", "c", "d"], "week": [1] * 4, "score": [10, 30, 60, 90]}
    >>> result = chirplab.compare_scores(first, first)
    >>> isinstance(result, chirplab.AgreementResult)
    True

    References
    ----------
    `compare_scores` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Agreement between two scorers"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the second scorer's scores against the first's."""
        from chirplab.plots.validation import plot_pairs

        labels = f"Score by {self.settings['first']}", f"Score by {self.settings['second']}"
        return plot_pairs(self.details["pairs"], labels, ax)


def compare_scores(
    first: Table, second: Table, names: tuple[str, str] = ("first", "second")
) -> AgreementResult:
    """Compare two tables of `agent`, `week` and `score` on the documents that both have scored.

    `same_class` is the share on the same side of 50, with exactly 50 a class of its own, and `kappa` is
    Cohen's for those classes. `mean_difference` is the second minus the first. `within_correlation` is
    Pearson's r once each agent's means are removed: whether the two see the same weekly changes.

    Parameters
    ----------
    first, second
        The two tables.
    names
        What the result calls them.

    Examples
    --------
    >>> import chirplab
    >>> first = {"agent": ["a", "b", "c", "d"], "week": [1] * 4, "score": [10, 30, 60, 90]}
    >>> table = chirplab.compare_scores(first, first | {"score": [15, 35, 65, 95]}).tidy()
    >>> table.filter(measure="mean_difference")["value"].item()
    5.0

    References
    ----------
    Cohen (1960), "A coefficient of agreement for nominal scales".
    """
    one, other = (check_scores(table).drop_nulls("score") for table in (first, second))
    ids = common_ids(one["agent"], other["agent"])
    pairs = (
        one.select(ids[0], "week", first="score")
        .join(other.select(ids[1], "week", second="score"), on=KEYS)
        .sort(KEYS)
    )
    both = pl.col("first", "second")
    within = pairs.filter(pl.len().over("agent") > 1).select(
        # Shifting by the first score makes an agent who never changes exactly 0.
        (both - both.first().over("agent")) - (both - both.first()).mean().over("agent")
    )
    table = pl.concat(
        [agreement(pairs), _measures(within, {"within_correlation": pl.corr("first", "second")})]
    )
    dropped = {
        f"documents scored only by {names[0]}": one.height - pairs.height,
        f"documents scored only by {names[1]}": other.height - pairs.height,
    }
    return AgreementResult(table, {"first": names[0], "second": names[1]}, dropped, {"pairs": pairs})


def agreement(pairs: pl.DataFrame) -> pl.DataFrame:
    """Measures of how closely the columns `first` and `second`, without gaps, agree."""
    first, second = pl.col("first"), pl.col("second")
    classes = (first - MIDPOINT).sign(), (second - MIDPOINT).sign()
    same_class = (classes[0] == classes[1]).mean()
    by_chance = pl.sum_horizontal(
        (classes[0] == side).mean() * (classes[1] == side).mean() for side in (-1, 0, 1)
    )
    varies = (first.n_unique() > 1) & (second.n_unique() > 1)
    measures = {
        "same_class": same_class,
        "kappa": (same_class - by_chance) / (1 - by_chance),
        "same_score": (first == second).mean(),
        "correlation": pl.when(varies).then(pl.corr(first, second)),
        "rank_correlation": pl.when(varies).then(pl.corr(first, second, method="spearman")),
        "mean_difference": (second - first).mean(),
        "mean_absolute_difference": (second - first).abs().mean(),
    }
    return _measures(pairs, measures)


def _measures(pairs: pl.DataFrame, measures: dict[str, pl.Expr]) -> pl.DataFrame:
    reason = "the scores do not vary" if pairs.height else "too few texts have both scores"
    rows = [
        (name, None, pairs.height, reason)
        if value is None or np.isnan(value)
        else (name, value, pairs.height, None)
        for name, value in pairs.select(**measures).row(0, named=True).items()
    ]
    return pl.DataFrame(rows, COLUMNS, orient="row")
