"""A picture of one network, coloured by score or by group."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_choice, check_count
from chirplab.core.kernels import Array, task_rng
from chirplab.core.results import Result
from chirplab.core.tables import Table
from chirplab.network.attributes import attribute_table, is_quantity, may_be_codes
from chirplab.network.graph import COUNTED_ONCE, Graph
from chirplab.network.ids import align
from chirplab.network.source import has_weeks
from chirplab.structure.drawing.layout import force_layout, sfdp_layout, without_overlap
from chirplab.structure.snapshot import Snapshot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LAYOUTS = {"force": force_layout, "sfdp": sfdp_layout}
SHOWN_NODES = 3_000  # with more, a node's colour cannot be made out on a page
PLACED_NODES = 25_000  # agents who are not drawn still pull their communities together
HIDDEN_AGENTS, HIDDEN_LINES = "agents not drawn", "pairs of drawn agents without a line"
HIDDEN_PAIRS = "pairs with an agent not drawn"


class NetworkDrawing(Result):
    """One row for each node drawn, with its position; `tidy("ties")` has the lines.

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> result = chirplab.draw_network(nx.karate_club_graph())
    >>> isinstance(result, chirplab.NetworkDrawing)
    True

    References
    ----------
    `draw_network` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Network drawing"

    @property
    def caption(self) -> str:
        """What the picture shows, and what it leaves out."""
        nodes, lines = self.table.height, self.details["ties"].height
        hidden, undrawn = self.dropped[HIDDEN_AGENTS], self.dropped[HIDDEN_LINES]
        agents = (
            f"The {nodes:,} best-connected of {nodes + hidden:,} agents"
            if hidden
            else f"All {nodes:,} agents"
        )
        if hidden and not self.dropped[HIDDEN_PAIRS] and self.table["degree"].gt(0).all():
            agents = f"The {nodes:,} tied agents among {nodes + hidden:,}"
        pairs = f"a random {lines:,} of the {lines + undrawn:,}" if undrawn else f"all {lines:,}"
        weights = f" The picture {COUNTED_ONCE}." if "weights" in self.settings else ""
        return (
            f"{agents}, sized by degree and placed by their ties alone. "
            f"Lines show {pairs} tied pairs among them.{weights}"
        )

    @property
    def is_whole(self) -> bool:
        """Whether every agent and tie is drawn."""
        return not (self.dropped[HIDDEN_AGENTS] or self.dropped[HIDDEN_LINES])

    def plot(self, ax: "Axes | None" = None, limits: tuple[float, float] | None = None) -> "Axes":
        """Draw the network. `limits` fixes the ends of the colour scale, so that pictures can be compared."""
        from chirplab.plots.network import plot_network

        return plot_network(self.table, self.details["ties"], self.settings["by"] or "Score", limits, ax)

    def _footnotes(self) -> list[str]:
        return [self.caption, *super()._footnotes()]


def draw_network(
    follows: Table,
    attributes: Table | None = None,
    by: str | None = None,
    *,
    scores: Table | None = None,
    week: int | None = None,
    seed: int = 0,
    layout: str = "force",
    max_nodes: int | None = None,
    max_ties: int = 3_000,
) -> NetworkDrawing:
    """Lay out one network; `plot()` draws it. Colours never affect the positions.

    Parameters
    ----------
    follows
        A weekly follows table, an edge table or a networkx graph.
    attributes, by
        Colour by this column of `attributes`, or this node attribute of a networkx graph.
    scores
        Colour by the week's score instead, with gaps filled as they are for homophily.
    week
        By default the last.
    seed
        Fixes the picture.
    layout
        "force", or "sfdp", which needs graph-tool.
    max_nodes
        Draw only the best-connected agents; by default 3,000 with "force", and all with "sfdp".
    max_ties
        Draw only a random sample of the ties. The others still shape the layout.

    Examples
    --------
    >>> import chirplab
    >>> import networkx as nx
    >>> drawing = chirplab.draw_network(nx.karate_club_graph(), by="club")
    >>> drawing.tidy().height
    34
    >>> drawing.plot().figure.savefig("club.pdf")

    References
    ----------
    Noack (2007), "Energy models for graph clustering".
    """
    lay_out = LAYOUTS[check_choice("layout", layout, LAYOUTS)]
    if (by is None and attributes is not None) or (by is not None and scores is not None):
        raise InputError(
            "To colour the nodes, pass either scores, or attributes and the name of a column in by."
        )
    snapshot, rng = Snapshot.from_tables(follows, scores, week), task_rng(check_count("seed", seed))
    whole, agents = snapshot.graph.unweighted.undirected, snapshot.nodes["agent"]
    if by is None:
        value = snapshot.nodes.get_column("score", default=pl.Series([None] * len(agents), dtype=pl.Float64))
    else:
        value = align(attribute_table(follows, attributes, by), agents)[by]
        value = value.cast(pl.Float64 if is_quantity(value) and not may_be_codes(value) else pl.String)

    if max_nodes is None:
        max_nodes = SHOWN_NODES if layout == "force" else max(whole.n_nodes, 1)
    rank = np.argsort(np.argsort(-whole.out_degree, kind="stable"))
    # Where most ties have faded, the agents left without any would crowd out the network.
    is_tied = whole.out_degree > 0
    wanted = is_tied if has_weeks(follows) and 0 < 2 * is_tied.sum() < len(agents) else True
    shown = (rank < check_count("max_nodes", max_nodes, 1)) & wanted
    placed = (rank < max(max_nodes, PLACED_NODES)) & wanted
    graph = whole.subgraph(shown)
    points = np.empty((0, 2))
    if len(agents):
        points = without_overlap(lay_out(whole.subgraph(placed), rng)[shown[placed]], rng)
    nodes = pl.DataFrame(
        {
            "agent": agents.filter(shown),
            "x": points[:, 0],
            "y": points[:, 1],
            "degree": whole.out_degree[shown],
            "value": value.filter(shown),
        }
    ).with_columns(note=pl.lit(None, pl.String))
    lines = _some_pairs(graph, check_count("max_ties", max_ties), rng)
    ties = pl.DataFrame({"follower_row": graph.follower[lines], "followee_row": graph.followee[lines]})
    dropped = snapshot.dropped | {
        HIDDEN_AGENTS: whole.n_nodes - graph.n_nodes,
        HIDDEN_PAIRS: (whole.n_ties - graph.n_ties) // 2,
        HIDDEN_LINES: graph.n_ties // 2 - len(lines),
    }
    settings = {"week": snapshot.week, "by": by, "layout": layout, "seed": int(seed)}
    if snapshot.graph.weight is not None:
        settings["weights"] = "ignored"
    return NetworkDrawing(nodes, settings, dropped, {"ties": ties.with_columns(note=pl.lit(None, pl.String))})


def _some_pairs(graph: Graph, most: int, rng: np.random.Generator) -> Array:
    pairs = np.flatnonzero(graph.follower < graph.followee)
    return np.sort(rng.choice(pairs, min(most, len(pairs)), replace=False))
