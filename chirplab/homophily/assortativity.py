"""Scalar assortativity of one network."""

import math
import warnings
from collections.abc import Hashable, Mapping

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.core.tables import Table, check_numbers
from chirplab.network.correlation import tie_correlation, undirected_correlation
from chirplab.network.graph import Graph
from chirplab.network.ids import positions
from chirplab.network.static import StaticNetwork, id_series


def assortativity(
    edges: Table, scores: Mapping[Hashable, float | None], directed: bool = True, *, weighted: bool = True
) -> float:
    """Pearson's r of the scores at the two ends of each tie.

    r = Σ w (x − x̄)(y − ȳ) / √(Σ w (x − x̄)² Σ w (y − ȳ)²), over ties with weight w, follower's score x and
    followee's score y; the means are weighted too. Repeated ties count once, or add up if they have weights.
    Self-ties, and ties with an end whose score is absent, None or NaN, are left out.

    Parameters
    ----------
    edges
        A table of `follower`, `followee` and optionally `weight`, or a networkx graph.
    scores
        Each agent's score.
    directed
        If false, a mutual pair counts once, with its larger weight, and each pair enters both ways.
    weighted
        If false, every tie of positive weight counts once.

    Returns
    -------
    float
        NaN, with a warning that gives the reason, where r is undefined.

    Examples
    --------
    >>> edges = {"follower": [0, 1, 2, 3, 0], "followee": [1, 2, 3, 0, 2]}
    >>> round(assortativity(edges, {0: 10, 1: 20, 2: 40, 3: 90}), 6)
    -0.217161

    References
    ----------
    Newman, "Mixing patterns in networks".
    """
    network = StaticNetwork.from_edges(edges, weighted=weighted)
    values = _values_of(network.agents, scores)
    scored = ~np.isnan(values)
    graph = network.graph if scored.all() else network.graph.subgraph(scored)
    r = score_correlation(graph, values[scored], directed)
    if math.isnan(r):
        warnings.warn(
            f"Assortativity is undefined: {why_undefined(graph, values[scored])}.", RuntimeWarning, 2
        )
    return r


def score_correlation(graph: Graph, scores: Array, directed: bool) -> float:
    return tie_correlation(graph, scores, scores) if directed else undirected_correlation(graph, scores)


def why_undefined(graph: Graph, scores: Array) -> str:
    if not graph.n_ties:
        return "no tie has a score at both ends"
    if np.ptp(scores[graph.out_degree + graph.in_degree > 0]) == 0:
        return "every tied agent has the same score"
    end = "follower" if np.ptp(scores[graph.out_degree > 0]) == 0 else "followee"
    return f"every {end} has the same score"


def _values_of(agents: pl.Series, scores: Mapping[Hashable, float | None]) -> Array:
    try:
        by_agent = dict(scores.items())
        numbers = pl.Series("score", [None if x is None else float(x) for x in by_agent.values()], pl.Float64)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"scores must map each agent to a number, as in {{'ada': 62}}: {error}") from error
    ids = id_series(by_agent)
    if ids.n_unique() < len(ids):
        raise InputError("scores names one agent twice, as a number and as text. Keep one of the two.")
    return np.append(check_numbers(numbers, "scores").to_numpy(), np.nan)[positions(agents, ids)]
