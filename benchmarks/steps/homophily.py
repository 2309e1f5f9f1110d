"""The last week's assortativity, directed and undirected, with 100 + 100 null draws."""

from functools import partial

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import platform
from benchmarks.harness import Comparison, Scaled

NULLS = 100
PEER_NULLS = 10


def week_arrays(follows, scores, week):
    """Ties among nodes 0 … n−1, and filled scores, made without chirplab."""
    ties = follows.filter(pl.col("week") <= week).select("follower", "followee").to_numpy()
    agents, numbered = np.unique(ties, return_inverse=True)
    latest = pl.col("score").filter(pl.col("week") <= week).last().fill_null(pl.col("score").first())
    filled = dict(scores.sort("week").group_by("agent").agg(latest).rows())
    return numbered.reshape(-1, 2), np.array([filled[agent] for agent in agents], float)


def both_directions(ties, scores):
    """With numpy, which is faster here than building each draw again in igraph or graph-tool."""
    pairs = np.sort(ties.min(axis=1) * len(scores) + ties.max(axis=1))
    low, high = (scores[end] for end in np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(scores)))
    mean = (low.mean() + high.mean()) / 2
    low, high = low - mean, high - mean
    return np.corrcoef(scores[ties[:, 0]], scores[ties[:, 1]])[0, 1], 2 * low @ high / (
        low @ low + high @ high
    )


def igraph_configuration(ties, n_nodes):
    import igraph

    out_degree, in_degree = (np.bincount(end, minlength=n_nodes).tolist() for end in ties.T)
    while True:
        yield igraph.Graph.Degree_Sequence(out_degree, in_degree, method="configuration").simplify()


def igraph_both_directions(graph, scores):
    directed = graph.assortativity(scores)
    graph.to_undirected()
    return directed, graph.assortativity(scores, directed=False)


def graph_tool_sweeps(ties, n_nodes):
    """One sweep for each draw, which exchanges followees only: less mixing than chirplab does."""
    import graph_tool.generation

    graph = graph_tool.Graph(n_nodes)
    graph.add_edge_list(ties)
    degree = graph.degree_property_map("in")
    while True:
        # As many random attempts as ties; edge_sweep=True does the same work ten times more slowly.
        graph_tool.generation.random_rewire(
            graph, "constrained-configuration", len(ties), edge_sweep=False, block_membership=degree
        )
        yield graph.get_edges()


def burnt_in(ties, n_nodes):
    """Exchanging followees alone settles on another null, so the ties are turned round after each sweep."""
    for _ in range(8):
        ties = next(graph_tool_sweeps(ties, n_nodes))[:, ::-1]
    return ties


def ours(size, weeks):
    follows, scores = platform(size)
    chirplab.measure_homophily(follows.head(100), scores, nulls=1, weeks=[1])

    def call():
        table = chirplab.measure_homophily(follows, scores, NULLS, weeks=weeks).tidy()
        return table.filter(week=pl.col("week").max()).to_dicts()

    return call


def of_kind(kind):
    """The paper's ties with weights of mean 2.5, which last, or fade after 40 weeks; or without direction."""
    follows, scores = platform("paper")
    ties = follows.select("follower", "followee", "week")
    if kind in ("weighted", "fading"):
        ties = ties.with_columns(weight=np.random.default_rng(0).geometric(0.4, ties.height))

    def call(ties=ties):
        follows = chirplab.ties_from_interactions(ties, 40) if kind == "fading" else ties
        chirplab.measure_homophily(follows, scores, NULLS, weeks=[39, 40], directed=kind != "undirected")

    call(ties.sample(500, seed=0))
    return call


def igraph_and_graph_tool():
    ties, scores = week_arrays(*platform("paper"), 52)
    listed = scores.tolist()
    configuration = igraph_configuration(ties, len(scores))
    sweeps = graph_tool_sweeps(burnt_in(ties, len(scores)), len(scores))  # burn-in is left out of the time
    observed = both_directions(ties, scores)

    def call():
        draws = {
            "configuration": [igraph_both_directions(next(configuration), listed) for _ in range(PEER_NULLS)],
            "joint_degree": [both_directions(next(sweeps), scores) for _ in range(PEER_NULLS)],
        }
        return Scaled((observed, draws), NULLS / PEER_NULLS)

    return call


def agree(rows, peer):
    observed, draws = peer
    for row in rows:
        side = ("directed", "undirected").index(row["direction"])
        assert abs(row["observed"] - observed[side]) < 1e-9
        assert abs(row["null_mean"] - np.mean(draws[row["null_model"]], axis=0)[side]) < 2 * row["null_sd"]


def comparisons():
    peers = {"igraph and graph-tool": igraph_and_graph_tool}
    yield Comparison("Homophily, week 52, 100 + 100 draws", partial(ours, "paper", [52]), peers, agree, "20×")
    for kind in ("plain", "weighted", "fading", "undirected"):
        target = "2× the plain ties' time and memory" if kind in ("weighted", "fading") else ""
        yield Comparison(f"Homophily, weeks 39 and 40, {kind} ties", partial(of_kind, kind), target=target)
