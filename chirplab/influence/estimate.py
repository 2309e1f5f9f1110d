"""Does an agent's score move towards its followees'?"""

from collections.abc import Collection
from typing import Any

import polars as pl

from chirplab.core.errors import NotEstimable, check_choices
from chirplab.core.executor import Executor, as_executor
from chirplab.core.tables import Table
from chirplab.influence.panel import RegressionPanel, covariate_arrays
from chirplab.influence.published import fit_published
from chirplab.influence.result import SCHEMA, InfluenceResult
from chirplab.network.panel import ScoredNetwork

METHODS = ("ols", "iv")


def estimate_influence(
    follows: Table,
    scores: Table,
    window: int | None = 8,
    methods: str | Collection[str] = METHODS,
    standardize: bool = True,
    *,
    covariates: Table | None = None,
    fill: bool = True,
    executor: Executor | None = None,
) -> InfluenceResult:
    """Estimate influence in each window and in the whole period."""
    methods = check_choices("method", methods, METHODS)
    executor = as_executor(executor)
    data = ScoredNetwork.from_tables(follows, scores)
    panel = RegressionPanel.build(
        data, covariate_arrays(covariates, data.network), fill, "iv" in methods, executor
    )
    tasks = [(*weeks, method) for method in methods for weeks in data.network.windows(window)]
    fits = executor.map(_fit, (panel, standardize), tasks, "Influence")
    table = pl.DataFrame([row for rows in fits for row in rows], SCHEMA).fill_nan(None)
    settings = {"window": window, "methods": list(methods), "standardize": standardize, "fill": fill}
    return InfluenceResult(table, settings, data.dropped)


def _fit(shared: tuple[RegressionPanel, bool], task: tuple[int, int, str]) -> list[dict[str, Any]]:
    panel, standardize = shared
    first, last, method = task
    try:
        rows = fit_published(panel, first, last, method == "iv", standardize)
    except NotEstimable as reason:
        rows = {term: {"note": str(reason)} for term in panel.terms}
    return [
        {"first_week": first, "last_week": last, "method": method, "term": term} | row
        for term, row in rows.items()
    ]
