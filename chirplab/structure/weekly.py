"""The structure of each week's network, against null networks."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.errors import check_choice, check_count
from chirplab.core.executor import Executor
from chirplab.core.parts import fingerprint
from chirplab.core.results import Result
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.network.graph import COUNTED_ONCE, Graph
from chirplab.network.nulls.models import NULL_MODELS, chosen_null_models
from chirplab.network.nulls.significance import null_summary
from chirplab.network.nulls.weekly import NullStatistic, Values, null_values
from chirplab.network.source import weekly_network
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
class Structure(NullStatistic):
    """The fields of `Closure`, which are the measures that have nulls."""

    measures: tuple[str, ...]
    exact_up_to: int

    uses_weights = False

    @classmethod
    def from_tables(
        cls,
        follows: Table,
        nulls: int,
        seed: int,
        weeks: Iterable[int] | None,
        measures: str | Collection[str] | None,
        null_models: Collection[str],
        directed: bool | None = None,
        exact_up_to: int = EXACT_UP_TO,
    ) -> "Structure":
        network, named = weekly_network(follows, directed), chosen_measures(measures)
        counts = check_count("nulls", nulls), check_count("seed", seed)
        models = chosen_null_models(null_models, network.directed)
        drawn = models if nulls and set(named) & set(Closure._fields) else ()
        limit = check_count("exact_up_to", exact_up_to)
        return cls(network, network.chosen_weeks(weeks), drawn, *counts, named, limit)

    def of(self, draw: Graph, week: int) -> list[float]:
        return list(closure(draw))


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
    job = Structure.from_tables(follows, nulls, seed, weeks, measures, null_models, directed, exact_up_to)
    executor = as_executor(executor)
    drawn = null_values(job, executor, "Null networks")
    # Late weeks are the largest; starting with them keeps every worker busy to the end.
    observed = executor.map(_observe, job, job.weeks[::-1], "Structure", partial(_key, job))[::-1]

    rows = [
        row | against
        for week, seen in zip(job.weeks, observed, strict=True)
        for row in seen["rows"]
        for against in _against_nulls(row, {model: drawn[week, model] for model in job.models})
    ]
    details = {
        name: pl.DataFrame([row for seen in observed for row in seen[name]], columns, orient="row")
        for name, columns in (("degrees", DEGREE_COLUMNS), ("degree_fits", FIT_COLUMNS))
        if name == "degrees" or set(job.measures) & set(DEGREE_FITS)
    }
    settings = {
        "nulls": job.nulls,
        "seed": job.seed,
        "null_models": list(job.models),
        "weeks": None if weeks is None else job.weeks,
        "measures": list(job.measures),
        "exact_up_to": job.exact_up_to,
    } | job.network.tie_settings(uses_weights=False)
    table = pl.DataFrame(rows, COLUMNS)
    if job.network.weighted:
        table = table.with_columns(
            note=pl.concat_str("note", pl.lit(COUNTED_ONCE), separator="; ", ignore_nulls=True)
        )
    return StructureResult(table, settings, job.network.dropped, details)


def _key(job: Structure, week: int) -> str:
    return fingerprint(week, job.network.fingerprint(week), job.measures, job.exact_up_to, job.seed)


def _observe(job: Structure, week: int) -> dict[str, list[Any]]:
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


def _against_nulls(row: dict[str, Any], drawn: dict[str, Values]) -> list[dict[str, Any]]:
    measure, observed = row["measure"], row["observed"]
    if not drawn or measure not in Closure._fields:
        return [{}]
    if observed is None:
        return [{"null_model": model} for model in drawn]
    column = Closure._fields.index(measure)
    summaries = {
        model: null_summary(observed, [draw[column] for draw in values]) for model, values in drawn.items()
    }
    return [
        {"null_model": model, "note": "no draw kept a tie" if found["null_mean"] is None else None} | found
        for model, found in summaries.items()
    ]
