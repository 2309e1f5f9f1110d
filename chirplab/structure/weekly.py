"""The structure of each week's network, against null networks."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.errors import check_choice, check_count
from chirplab.core.executor import Executor
from chirplab.core.kernels import task_rng
from chirplab.core.results import Result
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.network.graph import COUNTED_ONCE
from chirplab.network.nulls.models import ALL_NULL_MODELS, NULL_MODELS, chosen_null_models, null_graphs
from chirplab.network.nulls.significance import null_summary
from chirplab.network.source import weekly_network
from chirplab.network.weekly import WeeklyNetwork
from chirplab.structure.clustering import Closure, closure
from chirplab.structure.distances import EXACT_UP_TO
from chirplab.structure.measures import DEGREE_FITS, MeasuredNetwork, chosen_measures

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = pl.Schema(
    {"week": pl.Int64, "measure": pl.String, "null_model": pl.String}
    | dict.fromkeys(["observed", "null_mean", "null_sd", "p_value", "std_error"], pl.Float64)
    | {"note": pl.String}
)
DEGREE_COLUMNS = pl.Schema(
    {"week": pl.Int64, "direction": pl.String, "degree": pl.Int64, "nodes": pl.Int64, "note": pl.String}
)
FIT_COLUMNS = pl.Schema(
    {
        "week": pl.Int64,
        "direction": pl.String,
        "part": pl.String,
        "lowest_degree": pl.Int64,
        "nodes": pl.Int64,
    }
    | dict.fromkeys(
        ["exponent", "lognormal_mu", "lognormal_sigma", "log_likelihood_ratio", "p_value"], pl.Float64
    )
    | {"favours": pl.String, "note": pl.String}
)


class StructureResult(Result):
    """One row for each week and measure, and for each null model where the measure has nulls.

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> result = chirplab.measure_structure(nx.karate_club_graph(), nulls=5)
    >>> isinstance(result, chirplab.StructureResult)
    True

    References
    ----------
    `measure_structure` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Structure of the network"
    shown_columns = ("week", "measure", "observed", "null_model", "null_mean", "null_sd", "p_value", "note")

    def plot(self, ax: "Axes | None" = None, measure: str | None = None) -> "Axes":
        """Draw one measure by week, with its null bands; by default clustering."""
        from chirplab.plots.structure import plot_measure

        measured = self.settings["measures"]
        default = "clustering" if "clustering" in measured else measured[0]
        return plot_measure(self.table, check_choice("measure", measure or default, measured), ax)

    def plot_degrees(
        self, ax: "Axes | None" = None, direction: str = "in", weeks: Collection[int] | None = None
    ) -> "Axes":
        """Draw the distribution of "in" or "out" degree; by default for up to four weeks."""
        from chirplab.plots.structure import plot_degrees

        ax = plot_degrees(
            self.tidy("degrees"), check_choice("direction", direction, ("in", "out")), weeks, ax
        )
        if ax.get_xlabel() and not self.settings["directed"]:
            ax.xaxis.label.set_text("Degree")
        return ax


@dataclass(frozen=True)
class _Job:
    network: WeeklyNetwork
    measures: tuple[str, ...]
    nulls: int
    seed: int
    exact_up_to: int


def measure_structure(
    follows: Table,
    nulls: int = 100,
    seed: int = 0,
    weeks: Iterable[int] | None = None,
    measures: str | Collection[str] | None = None,
    *,
    directed: bool | None = None,
    null_models: Collection[str] = NULL_MODELS,
    exact_up_to: int = EXACT_UP_TO,
    executor: Executor | None = None,
) -> StructureResult:
    """Describe each week's network, or a single one.

    A week's nodes are the agents who have had a tie by then. Self-ties and repeats are left out and
    counted. A measure without a value keeps its row, with the reason in `note`. These measures describe
    which ties exist, so each counts a weighted tie once, and says so in `note`.

    - `nodes`, `edges`, and `density`, the share of possible ties that exist.
    - `reciprocity`: the share of ties that are returned. It has nulls.
    - `clustering`: the mean local value on the undirected graph, 0 below degree 2. It has nulls.
    - `mean_degree` and `degree_gini`, of ties sent plus received; `in_degree_gini`, `out_degree_gini`.
    - `degree_assortativity`: Pearson's r of the follower's out-degree and the followee's in-degree.
    - `largest_component_share`, ignoring direction, and `strong_component_share`.
    - `mean_distance` and `diameter` in the largest strongly connected component; `compactness`, their
      ratio; and `scaled_distance`, the mean over the natural log of the component's size.
    - Only when named: `modularity` of Louvain communities on the undirected graph, and
      `degree_fits`, which compares a power law with a lognormal, on the tail and on all positive degrees.

    Parameters
    ----------
    follows
        `follower`, `followee`, the `week` in which the tie began, and optionally `end_week`. A table
        without weeks, or a networkx graph, is measured as week 1.
    nulls
        Draws of each null model for each week; 0 gives observed values only.
    seed
        Fixes the draws and the sampled sources.
    weeks
        The weeks to measure; by default all.
    measures
        Names from the list above, "default" for all but the last two, or "all".
    directed
        False ties two agents if either follows the other. By default only an undirected networkx
        graph is taken as undirected.
    null_models
        Any of "configuration", "joint_degree" and "block", which needs graph-tool.
    exact_up_to
        In a component with more nodes than this, distances come from 2,048 sampled sources and have a
        `std_error`. The diameter stays exact unless its note gives bounds.
    executor
        Where the work runs; by default on this machine's cores.

    Returns
    -------
    StructureResult
        `tidy("degrees")` counts the nodes of each in- and out-degree, and `tidy("degree_fits")` holds
        the fits when they were asked for.

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> table = chirplab.measure_structure(nx.karate_club_graph(), nulls=0, measures="clustering").tidy()
    >>> round(table["observed"][0], 3)
    0.571

    References
    ----------
    Watts and Strogatz (1998), "Collective dynamics of small-world networks".
    """
    job = _Job(
        weekly_network(follows, directed),
        chosen_measures(measures),
        check_count("nulls", nulls),
        check_count("seed", seed),
        check_count("exact_up_to", exact_up_to),
    )
    models = chosen_null_models(null_models, job.network.directed)
    drawn = models if job.nulls and set(job.measures) & set(Closure._fields) else ()
    chosen = job.network.chosen_weeks(weeks)
    # Late weeks are the largest; starting with them keeps every worker busy to the end.
    tasks = [(week, model) for week in reversed(chosen) for model in (*reversed(drawn), None)]
    answers = dict(
        zip(tasks, as_executor(executor).map(_measure, job, tasks, "Structure", resumable=True), strict=True)
    )

    rows = [
        row | against
        for week in chosen
        for row in answers[week, None]["rows"]
        for against in _against_nulls(row, {model: answers[week, model] for model in drawn})
    ]
    details = {
        name: pl.DataFrame(
            [row for week in chosen for row in answers[week, None][name]], columns, orient="row"
        )
        for name, columns in (("degrees", DEGREE_COLUMNS), ("degree_fits", FIT_COLUMNS))
        if name == "degrees" or set(job.measures) & set(DEGREE_FITS)
    }
    settings = {
        "nulls": job.nulls,
        "seed": job.seed,
        "null_models": list(drawn),
        "weeks": None if weeks is None else chosen,
        "measures": list(job.measures),
        "exact_up_to": job.exact_up_to,
    } | job.network.tie_settings(uses_weights=False)
    table = pl.DataFrame(rows, COLUMNS)
    if job.network.weighted:
        table = table.with_columns(
            note=pl.concat_str("note", pl.lit(COUNTED_ONCE), separator="; ", ignore_nulls=True)
        )
    return StructureResult(table, settings, job.network.dropped, details)


def _measure(job: _Job, task: tuple[int, str | None]) -> dict[str, list[Any]]:
    week, model = task
    return _observe(job, week) if model is None else _draw(job, week, model)


def _observe(job: _Job, week: int) -> dict[str, list[Any]]:
    network = MeasuredNetwork(
        job.network.graph(week).unweighted, job.network.directed, job.exact_up_to, job.seed, week
    )
    rows = [{"week": week, "measure": name} | network.value(name)._asdict() for name in job.measures]
    degrees = [
        [week, direction, degree, nodes, None]
        for direction, values in network.degrees.items()
        for degree, nodes in np.transpose(np.unique(values, return_counts=True)).tolist()
    ]
    fits = [
        {"week": week, "direction": direction, "part": part}
        | ({"note": found} if isinstance(found, str) else asdict(found[part]))
        for direction, found in (network.degree_fits if set(job.measures) & set(DEGREE_FITS) else {}).items()
        for part in ("tail", "whole")
    ]
    return {"rows": rows, "degrees": degrees, "degree_fits": fits}


def _draw(job: _Job, week: int, model: str) -> dict[str, list[Any]]:
    """Each measure's values in the draws that define it."""
    graph = job.network.graph(week).unweighted
    rng = task_rng(job.seed, week, ALL_NULL_MODELS.index(model))
    draws = (
        null_graphs(graph, model, job.nulls, rng, job.network.directed)
        if graph.n_ties
        else [graph] * job.nulls
    )
    values = np.array([closure(draw) for draw in draws]).T
    return {name: row[~np.isnan(row)].tolist() for name, row in zip(Closure._fields, values, strict=True)}


def _against_nulls(row: dict[str, Any], draws: dict[str, dict[str, list[float]]]) -> list[dict[str, Any]]:
    measure, observed = row["measure"], row["observed"]
    if not draws or measure not in Closure._fields:
        return [{}]
    if observed is None:
        return [{"null_model": model} for model in draws]
    return [
        {"null_model": model, "note": None if values[measure] else "no draw kept a tie"}
        | null_summary(observed, values[measure])
        for model, values in draws.items()
    ]
