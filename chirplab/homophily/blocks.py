"""The communities of one week's network."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from chirplab.core.errors import check_count
from chirplab.core.kernels import task_rng
from chirplab.core.results import Result
from chirplab.core.tables import Table
from chirplab.homophily.mixing.attribute import Attribute
from chirplab.homophily.mixing.tables import COLUMNS, pair_rows
from chirplab.network.graph import COUNTED_ONCE
from chirplab.network.nulls.blocks import fit_blocks
from chirplab.network.nulls.models import ALL_NULL_MODELS
from chirplab.network.source import one_week, weekly_network

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class BlockResult(Result):
    """One row for each agent, with the ties between blocks in "pairs".

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> result = chirplab.fit_block_model(nx.barbell_graph(20, 0))
    >>> isinstance(result, chirplab.BlockResult)
    True

    References
    ----------
    `fit_block_model` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Degree-corrected block model"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the ratio of observed to expected ties for each pair of blocks."""
        from chirplab.plots.mixing import plot_pairs

        return plot_pairs(self.tidy("pairs"), self.settings["directed"], ax)


def fit_block_model(
    follows: Table, week: int | None = None, seed: int = 0, *, directed: bool | None = None
) -> BlockResult:
    """Find the blocks that describe a network most briefly, given its degrees. Needs graph-tool.

    Each tie counts once, whatever its weight.

    Parameters
    ----------
    follows
        A weekly follows table, an edge table or a networkx graph.
    week
        By default the last.
    seed
        Fixes the search, which is random and can end in a local optimum.
    directed
        As in `measure_structure`.

    Returns
    -------
    BlockResult
        `agent` and `block`, named from the largest down. The table can serve as the `attributes` of
        `measure_mixing` and `draw_network`.

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> chirplab.fit_block_model(nx.barbell_graph(20, 0)).tidy()["block"].n_unique()
    2

    References
    ----------
    Karrer and Newman (2011), "Stochastic blockmodels and community structure in networks".
    """
    network = weekly_network(follows, directed)
    chosen = one_week(week, max(network.n_weeks, 1))
    graph = network.graph(chosen).unweighted
    # The block null's generator, so that on the same network these are the blocks that it keeps.
    rng = task_rng(check_count("seed", seed), chosen, ALL_NULL_MODELS.index("block"))
    block = fit_blocks(graph, rng, network.directed)
    count = len(np.unique(block))
    names = [f"{number:0{len(str(count))}}" for number in range(1, count + 1)]
    table = network.agents.head(graph.n_nodes).to_frame("agent")
    table = table.with_columns(
        block=pl.Series(names, dtype=pl.String).gather(block),
        note=pl.lit(network.weighted and COUNTED_ONCE, pl.String),
    )
    pairs = pl.DataFrame(pair_rows(graph, Attribute(block, names), network.directed), COLUMNS["pairs"])
    settings = {"week": chosen, "seed": int(seed)} | network.tie_settings(uses_weights=False)
    return BlockResult(table, settings, network.dropped, {"pairs": pairs})
