"""Weekly assortativity against null networks."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.errors import check_choice, check_count
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, task_rng
from chirplab.core.parts import fingerprint
from chirplab.core.results import Result
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.homophily.assortativity import score_correlation, why_undefined
from chirplab.network.graph import Graph
from chirplab.network.nulls.models import ALL_NULL_MODELS, NULL_MODELS, chosen_null_models
from chirplab.network.nulls.significance import null_summary
from chirplab.network.nulls.weekly import NullStatistic, Values, null_values
from chirplab.network.panel import ScoredNetwork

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
class Assortativity(NullStatistic):
    """r in each direction, and then the number of ties."""

    scores: Array
    null_models: Sequence[str]  # with the permutation null, which draws no network
    dropped: dict[str, int]

    uses_weights = True

    @classmethod
    def from_tables(
        cls,
        follows: Table,
        scores: Table,
        nulls: int,
        seed: int,
        weeks: Iterable[int] | None,
        null_models: Collection[str],
        directed: bool = True,
    ) -> "Assortativity":
        counts = check_count("nulls", nulls), check_count("seed", seed)
        models = chosen_null_models(null_models, directed, HOMOPHILY_NULLS)
        data = ScoredNetwork.from_tables(follows, scores, directed)
        drawn = [model for model in models if model != "permutation"]
        chosen = data.network.chosen_weeks(weeks)
        return cls(data.network, chosen, drawn, *counts, data.panel.filled, models, data.dropped)

    @property
    def permutations(self) -> int:
        return self.nulls if "permutation" in self.null_models else 0

    def inputs(self, week: int) -> tuple[Array]:
        return (self.scores[week, : self.network.n_nodes(week)],)

    def of(self, draw: Graph, week: int) -> list[float]:
        return self.with_scores(draw, *self.inputs(week))

    def with_scores(self, graph: Graph, scores: Array) -> list[float]:
        forms = _directions(self.network.directed).values()
        return [*(score_correlation(graph, scores, form) for form in forms), graph.n_ties]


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
    job = Assortativity.from_tables(follows, scores, nulls, seed, weeks, null_models, directed)
    executor = as_executor(executor)
    drawn = null_values(job, executor, "Null networks")
    observed = executor.map(_observe, job, job.weeks[::-1], "Homophily", partial(_key, job))[::-1]
    rows = [
        row
        for seen in observed
        for model in job.null_models
        for row in _rows(job, seen, model, drawn.get((seen["week"], model), seen["permuted"]))
    ]
    settings = {
        "nulls": job.nulls,
        "seed": job.seed,
        "null_models": list(job.null_models),
        "weeks": None if weeks is None else job.weeks,
    } | job.network.tie_settings(uses_weights=True)
    table = pl.DataFrame(rows, COLUMNS).sort("week", "direction", maintain_order=True)
    return HomophilyResult(table, settings, job.dropped)


def _key(job: Assortativity, week: int) -> str:
    return fingerprint(week, job.network.fingerprint(week), *job.inputs(week), job.permutations, job.seed)


def _observe(job: Assortativity, week: int) -> dict[str, Any]:
    graph, (scores,) = job.network.graph(week), job.inputs(week)
    ties = graph if job.network.directed else graph.one_way
    *observed, edges = job.with_scores(ties, scores)
    rng = task_rng(job.seed, week, HOMOPHILY_NULLS.index("permutation"))
    return {
        "week": week,
        "nodes": graph.n_nodes,
        "edges": edges,
        "observed": observed,
        "why_undefined": why_undefined(graph, scores) if any(map(math.isnan, observed)) else None,
        "often_returned": 2 * len(ties.pairs.mutual) > OFTEN_RETURNED * edges,
        "permuted": [job.with_scores(ties, rng.permutation(scores)) for _ in range(job.permutations)],
    }


def _rows(job: Assortativity, seen: dict[str, Any], model: str, values: Values) -> Iterator[dict[str, Any]]:
    directions = _directions(job.network.directed)
    *draws, ties_kept = np.reshape(values, (-1, len(directions) + 1)).T
    is_tested = len(ties_kept) and not all(map(math.isnan, seen["observed"]))
    too_narrow = is_tested and model != "permutation" and job.network.contacts and seen["often_returned"]
    shared = {name: seen[name] for name in ("week", "nodes", "edges")} | {
        "null_model": model,
        "share_kept": ties_kept.mean() / seen["edges"] if is_tested else None,
    }
    for direction, r, nulls in zip(directions, seen["observed"], draws, strict=True):
        if math.isnan(r):
            yield shared | {"direction": direction, "draws": 0, "note": seen["why_undefined"]}
        else:
            note = TOO_NARROW if too_narrow else None
            yield shared | {"direction": direction} | _against_draws(r, nulls, note)


def _directions(directed: bool) -> dict[str, bool]:
    return {"directed": True, "undirected": False} if directed else {"undirected": False}


def _against_draws(observed: float, draws: Array, note: str | None) -> dict[str, Any]:
    defined = draws[~np.isnan(draws)]
    if len(defined) < len(draws):
        note = f"undefined in {len(draws) - len(defined)} of {len(draws)} draws, which are left out"
    elif len(defined) > 1 and np.allclose(defined, observed, rtol=0, atol=1e-12):
        note = "every draw gives the observed value, so this null can test nothing"
    return {"observed": observed, "draws": len(defined), "note": note} | null_summary(observed, defined)
