"""Who is tied to whom, by group or by a numeric attribute."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from chirplab.core.errors import check_choice, check_count
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, task_rng
from chirplab.core.results import Result
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.homophily.mixing.attribute import Attribute
from chirplab.homophily.mixing.indices import MEASURES
from chirplab.homophily.mixing.tables import COLUMNS, Rows, group_rows, measure_rows, pair_rows
from chirplab.network.attributes import attribute_table
from chirplab.network.graph import Graph
from chirplab.network.ids import align
from chirplab.network.static import StaticNetwork
from chirplab.network.weekly import WeeklyNetwork

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MixingResult(Result):
    """One row for each measure, with the further tables "pairs" and "groups".

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> result = chirplab.measure_mixing(nx.karate_club_graph(), None, "club")
    >>> isinstance(result, chirplab.MixingResult)
    True

    References
    ----------
    `measure_mixing` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Mixing, against shuffles of the attribute"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the ratio of observed to expected ties for each pair of groups."""
        from chirplab.plots.mixing import plot_pairs

        return plot_pairs(self.tidy("pairs"), self.settings["directed"], ax)


class WeeklyMixingResult(Result):
    """The tables of `MixingResult`, for each week.

    Examples
    --------
    >>> import chirplab
    >>> follows = {"follower": ["a", "c"], "followee": ["b", "d"], "week": [1, 1]}
    >>> parties = {"agent": ["a", "b", "c", "d"], "party": ["left", "left", "right", "right"]}
    >>> result = chirplab.measure_weekly_mixing(follows, parties, "party")
    >>> isinstance(result, chirplab.WeeklyMixingResult)
    True

    References
    ----------
    `measure_weekly_mixing` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Weekly mixing, against shuffles of the attribute"

    def plot(self, ax: "Axes | None" = None, measure: str = "assortativity") -> "Axes":
        """Draw one measure by week, with the shuffles' mean and 95% band."""
        from chirplab.plots.mixing import plot_weekly_mixing

        return plot_weekly_mixing(
            self.table, check_choice("measure", measure, MEASURES), self.settings["by"], ax
        )

    def plot_pairs(self, ax: "Axes | None" = None, week: int | None = None) -> "Axes":
        """Draw the ratio for each pair of groups in one week; by default the last."""
        from chirplab.plots.mixing import plot_pairs

        pairs = self.tidy("pairs").filter(pl.col("week") == (week or pl.col("week").max()))
        return plot_pairs(pairs, self.settings["directed"], ax)


@dataclass(frozen=True)
class _Job:
    """`known` marks the agents who have a value, and `attribute` holds theirs."""

    network: WeeklyNetwork | Graph
    known: Array
    attribute: Attribute
    directed: bool
    permutations: int
    seed: int

    def settings(self, by: str) -> dict[str, Any]:
        attribute = self.attribute
        has_pair = attribute.numbers is None and len(attribute.names) > 1
        weights = self.network.weight if isinstance(self.network, Graph) else self.network.weighted
        return ({} if weights is None else {"weights": "used"}) | {
            "by": by,
            "directed": self.directed,
            "numeric": attribute.numbers is not None,
            "groups": [attribute.names[group] for group in attribute.compared] if has_pair else None,
            "permutations": self.permutations,
            "seed": self.seed,
        }


def measure_mixing(
    edges: Table,
    attributes: Table | None = None,
    by: str = "party",
    directed: bool = False,
    *,
    permutations: int = 1000,
    seed: int = 0,
    numeric: bool | None = None,
    groups: Sequence[object] | None = None,
    weighted: bool = True,
    executor: Executor | None = None,
) -> MixingResult:
    """Measure how the ties of one network fall within and between groups.

    Agents in `attributes` who have no tie count as isolates. Agents without a value (null, NaN,
    blank or the text NA) leave, with their ties, and are counted; a categorical column keeps "NA". A node's
    neighbours are those whom it follows. Ties count by their weight, except in polarization and degrees.

    - `cross_group_ratio`, `same_group_ratio`: the share among ties over the share among all pairs of
      nodes. For a number, the first is the mean gap on ties over the mean gap on all pairs.
    - `assortativity`: Newman's coefficient for groups, and Pearson's r for a number.
    - `isolation`: with share(j) the first group's share of j's followers from the two groups, and
      exposure the mean share over a node's neighbours, the first group's mean exposure minus the
      second's. Nodes without neighbours are left out.
    - `polarization`: the mean over nodes of 2 |½ − (1 + neighbours in the first group) / (2 +
      neighbours in either)|.
    - `diversity`: the mean Gini-Simpson index, 1 − Σ p², of the neighbours of nodes that have any.

    Parameters
    ----------
    edges
        A table of `follower`, `followee` and optionally `weight`, or a networkx graph.
    attributes
        `agent` and the column `by`; None takes the node attributes of a networkx graph.
    by
        The attribute.
    directed
        False ties two agents if either follows the other, with the larger of the two weights.
    permutations
        Shuffles of the attribute over the nodes, for the p-values; 0 gives values only.
    seed
        Fixes the shuffles.
    numeric
        By default a column with more than two different numbers is a quantity, unless its type is
        categorical. For a few whole numbers that agents share, you must say: False for codes of groups.
    groups
        The two groups for isolation and polarization; by default the two largest.
    weighted
        If false, every tie of positive weight counts once.
    executor
        Where the work runs; by default on this machine.

    Returns
    -------
    MixingResult
        `tidy("pairs")` has the ties from each group to each, their `rate` as a share of all weight, and
        their `ratio` to chance; an undirected tie adds half to the rate in each direction.
        `tidy("groups")` has degree, its Gini coefficient, and diversity. In both, a number is cut
        into fifths.

    Examples
    --------
    >>> edges = {"follower": [1, 3, 2], "followee": [2, 4, 3], "weight": [2, 2, 1]}
    >>> agents = {"agent": [1, 2, 3, 4], "party": ["left", "left", "right", "right"]}
    >>> round(measure_mixing(edges, agents, permutations=0).tidy().row(2, named=True)["value"], 3)
    0.6

    References
    ----------
    Chang et al., "LLMs Generate Structurally Realistic Social Networks But Overestimate Political Homophily".
    """
    table = attribute_table(edges, attributes, by)
    network = StaticNetwork.from_edges(edges, table["agent"], weighted)
    job = _job(network.graph, align(table, network.agents)[by], directed, permutations, seed, numeric, groups)
    (tables,) = as_executor(executor).map(_tables, job, [1], "Mixing")
    frames = {name: pl.DataFrame(rows, COLUMNS[name]) for name, rows in tables.items()}
    dropped = network.dropped | _without_value(job.known, network.graph, by)
    return MixingResult(frames.pop("measures"), job.settings(by), dropped, frames)


def measure_weekly_mixing(
    follows: Table,
    attributes: Table,
    by: str,
    directed: bool = False,
    *,
    weeks: Iterable[int] | None = None,
    permutations: int = 100,
    seed: int = 0,
    numeric: bool | None = None,
    groups: Sequence[object] | None = None,
    executor: Executor | None = None,
) -> WeeklyMixingResult:
    """Apply `measure_mixing` to each week's network.

    A week's nodes are the agents who have had a tie by then and have a value. The two groups that
    isolation and polarization compare, and the bands of a number, are the same in every week.

    Parameters
    ----------
    follows
        `follower`, `followee`, the `week` in which the tie began, and optionally `end_week` and `weight`.
    weeks
        The weeks to measure; by default all.
    attributes, by, directed, permutations, seed, numeric, groups, executor
        As in `measure_mixing`.

    Examples
    --------
    >>> import chirplab
    >>> follows = {"follower": ["a", "c", "a"], "followee": ["b", "d", "c"], "week": [1, 1, 2]}
    >>> parties = {"agent": ["a", "b", "c", "d"], "party": ["left", "left", "right", "right"]}
    >>> table = chirplab.measure_weekly_mixing(follows, parties, "party").tidy()
    >>> table.filter(measure="cross_group_ratio")["value"].to_list()
    [0.0, 0.5]

    References
    ----------
    Chang et al., "LLMs Generate Structurally Realistic Social Networks But Overestimate Political
    Homophily".
    """
    table = attribute_table(follows, attributes, by)
    network = WeeklyNetwork.from_follows(follows)
    job = _job(network, align(table, network.agents)[by], directed, permutations, seed, numeric, groups)
    chosen = network.chosen_weeks(weeks)
    answers = as_executor(executor).map(_tables, job, chosen[::-1], f"Mixing by {by}", resumable=True)[::-1]
    frames = {
        name: pl.DataFrame(
            [
                {"week": week} | row
                for week, tables in zip(chosen, answers, strict=True)
                for row in tables[name]
            ],
            {"week": pl.Int64} | columns,
        )
        for name, columns in COLUMNS.items()
    }
    settings = job.settings(by) | {"weeks": None if weeks is None else chosen}
    dropped = network.dropped | _without_value(job.known, network, by)
    return WeeklyMixingResult(frames.pop("measures"), settings, dropped, frames)


def _job(
    network: WeeklyNetwork | Graph,
    values: pl.Series,
    directed: bool,
    permutations: int,
    seed: int,
    numeric: bool | None,
    groups: Sequence[object] | None,
) -> _Job:
    attribute = Attribute.from_values(values.drop_nulls(), numeric, groups)
    counts = check_count("permutations", permutations), check_count("seed", seed)
    return _Job(network, values.is_not_null().to_numpy(), attribute, bool(directed), *counts)


def _tables(job: _Job, week: int) -> dict[str, Rows]:
    graph = job.network if isinstance(job.network, Graph) else job.network.graph(week)
    graph = graph.subgraph(job.known[: graph.n_nodes])
    graph = graph if job.directed else graph.undirected
    attribute = job.attribute.of_first(graph.n_nodes)
    return {
        "measures": measure_rows(graph, attribute, job.permutations, task_rng(job.seed, week)),
        "pairs": pair_rows(graph, attribute, job.directed),
        "groups": group_rows(graph, attribute, job.directed),
    }


def _without_value(known: Array, ties: WeeklyNetwork | Graph, by: str) -> dict[str, int]:
    return {
        f"agents without {by}": int(np.count_nonzero(~known)),
        f"ties of agents without {by}": int(np.count_nonzero(~(known[ties.follower] & known[ties.followee]))),
    }
