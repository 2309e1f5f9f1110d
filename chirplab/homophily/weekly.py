"""Weekly assortativity against null networks."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.errors import check_choice, check_count
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, task_rng
from chirplab.core.results import Result
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.homophily.assortativity import score_correlation, why_undefined
from chirplab.network.graph import Graph
from chirplab.network.nulls.models import ALL_NULL_MODELS, NULL_MODELS, chosen_null_models, null_graphs
from chirplab.network.nulls.significance import null_summary
from chirplab.network.panel import ScoredNetwork
from chirplab.network.weekly import WeeklyNetwork

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HOMOPHILY_NULLS = (*ALL_NULL_MODELS, "permutation")
OFTEN_RETURNED = 0.2  # of contacts; rewiring then understates the spread of r by a tenth or more
TOO_NARROW = "this null ignores that many ties are returned, so p is too small; use the permutation null"
COLUMNS = pl.Schema(
    {
        "week": pl.Int64,
        "direction": pl.String,
        "null_model": pl.String,
        "observed": pl.Float64,
        "null_mean": pl.Float64,
        "null_sd": pl.Float64,
        "p_value": pl.Float64,
        "nodes": pl.Int64,
        "edges": pl.Int64,
        "draws": pl.Int64,
        "share_kept": pl.Float64,
        "note": pl.String,
    }
)


class HomophilyResult(Result):
    """One row for each week, direction and null model.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> result = chirplab.measure_homophily(platform.follows, platform.scores, nulls=5)
    >>> isinstance(result, chirplab.HomophilyResult)
    True

    References
    ----------
    `measure_homophily` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Homophily: assortativity of scores against null networks"
    shown_columns = ("week", "direction", "null_model", "observed", "null_mean", "null_sd", "p_value", "note")

    def plot(self, ax: "Axes | None" = None, direction: str | None = None) -> "Axes":
        """Draw the weekly assortativity with each null's mean and 95% band."""
        from chirplab.plots.homophily import plot_homophily

        measured = list(_directions(self.settings.get("directed", True)))
        return plot_homophily(self.table, ax, check_choice("direction", direction or measured[0], measured))


@dataclass(frozen=True)
class _Job:
    network: WeeklyNetwork
    scores: Array
    nulls: int
    seed: int


def measure_homophily(
    follows: Table,
    scores: Table,
    nulls: int = 100,
    seed: int = 0,
    weeks: Iterable[int] | None = None,
    *,
    directed: bool = True,
    null_models: Collection[str] = NULL_MODELS,
    executor: Executor | None = None,
) -> HomophilyResult:
    """Measure each week's assortativity, directed and undirected, against null networks.

    A gap in an agent's scores takes the last earlier score, and weeks before the first score take
    that score. Agents who never have one leave, with their ties. A week with no answer keeps its
    rows, with the reason in `note`. Ties count by their weight, as in `assortativity`, and each draw
    deals out the observed weights, as in `null_networks`.

    Parameters
    ----------
    follows
        `follower`, `followee`, the `week` in which the tie began, and optionally `end_week` and `weight`.
    scores
        `agent`, `week` and `score`.
    nulls
        Draws of each null model for each week; 0 gives observed values only.
    seed
        With the week and the null model, fixes the draws.
    weeks
        The weeks to measure; by default all.
    directed
        False is for ties without a direction, listed once or both ways. Only the undirected form is
        measured then, against undirected nulls.
    null_models
        Any of "configuration", "joint_degree", "block", which needs graph-tool, and "permutation", which
        keeps the ties and shuffles the scores. Only that one allows for ties that are returned, as
        replies often are.
    executor
        Where the work runs; by default on this machine's cores.

    Returns
    -------
    HomophilyResult
        `p_value` is (1 + draws at least as far from the null mean as `observed`) / (1 + draws).
        `share_kept` is the mean share of ties that a draw keeps after erasing.

    Examples
    --------
    >>> follows = {"follower": [1, 3, 2], "followee": [2, 4, 3], "week": [1, 1, 1], "weight": [9, 9, 1]}
    >>> scores = {"agent": [1, 2, 3, 4], "week": [1, 1, 1, 1], "score": [0, 0, 1, 1]}
    >>> round(measure_homophily(follows, scores, nulls=0, directed=False).tidy()["observed"][0], 3)
    0.895

    References
    ----------
    Newman, "Mixing patterns in networks".
    """
    nulls, seed = check_count("nulls", nulls), check_count("seed", seed)
    models = chosen_null_models(null_models, directed, HOMOPHILY_NULLS)
    data = ScoredNetwork.from_tables(follows, scores, directed)
    chosen = data.network.chosen_weeks(weeks)
    # Late weeks are the largest; starting with them keeps every worker busy to the end.
    tasks = [(week, model) for week in reversed(chosen) for model in reversed(models)]
    job = _Job(data.network, data.panel.filled, nulls, seed)
    parts = as_executor(executor).map(_week_rows, job, tasks, "Homophily", resumable=True)
    table = pl.DataFrame(list(chain.from_iterable(reversed(parts))), COLUMNS)
    settings = {
        "nulls": nulls,
        "seed": seed,
        "null_models": list(models),
        "weeks": None if weeks is None else chosen,
    } | data.network.tie_settings(uses_weights=True)
    return HomophilyResult(table.sort("week", "direction", maintain_order=True), settings, data.dropped)


def _week_rows(job: _Job, task: tuple[int, str]) -> list[dict[str, Any]]:
    week, model = task
    graph = job.network.graph(week)
    scores = job.scores[week, : graph.n_nodes]
    directed, directions = job.network.directed, _directions(job.network.directed)
    ties = graph if directed else graph.one_way

    def correlations(network: Graph, values: Array) -> list[float]:
        return [score_correlation(network, values, form) for form in directions.values()]

    observed = correlations(ties, scores)
    count = 0 if all(map(math.isnan, observed)) else job.nulls
    draws, ties_kept = np.empty((count, len(directions))), 0
    if count:
        rng = task_rng(job.seed, week, HOMOPHILY_NULLS.index(model))
        graphs = (
            repeat(ties, count) if model == "permutation" else null_graphs(graph, model, count, rng, directed)
        )
        for place, draw in enumerate(graphs):
            draws[place] = correlations(draw, rng.permutation(scores) if model == "permutation" else scores)
            ties_kept += draw.n_ties
    is_rewired = count and directed and model != "permutation"
    too_narrow = is_rewired and job.network.contacts and graph.is_mutual.mean() > OFTEN_RETURNED
    shared = {
        "week": week,
        "null_model": model,
        "nodes": graph.n_nodes,
        "edges": ties.n_ties,
        "share_kept": ties_kept / (count * ties.n_ties) if count else None,
    }
    return [
        shared
        | {"direction": direction}
        | _against_draws(graph, scores, r, values, TOO_NARROW if too_narrow else None)
        for direction, r, values in zip(directions, observed, draws.T, strict=True)
    ]


def _directions(directed: bool) -> dict[str, bool]:
    return {"directed": True, "undirected": False} if directed else {"undirected": False}


def _against_draws(
    graph: Graph, scores: Array, observed: float, draws: Array, note: str | None
) -> dict[str, Any]:
    if math.isnan(observed):
        return {"draws": 0, "note": why_undefined(graph, scores)}
    defined = draws[~np.isnan(draws)]
    if len(defined) < len(draws):
        note = f"undefined in {len(draws) - len(defined)} of {len(draws)} draws, which are left out"
    elif len(defined) > 1 and np.allclose(defined, observed, rtol=0, atol=1e-12):
        note = "every draw gives the observed value, so this null can test nothing"
    return {"observed": observed, "draws": len(defined), "note": note} | null_summary(observed, defined)
