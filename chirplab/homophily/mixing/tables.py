"""The rows that describe mixing in one network: by measure, by pair of groups, and by group."""

import math
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.kernels import Array
from chirplab.homophily.mixing.attribute import Attribute
from chirplab.homophily.mixing.indices import MEASURES, mixing_measures, neighbourhoods
from chirplab.network.graph import COUNTED_ONCE, Graph
from chirplab.network.inequality import gini
from chirplab.network.nulls.significance import null_summary

CELLS_AT_ONCE = 100_000  # permutations × nodes

Rows = list[dict[str, Any]]

COLUMNS: dict[str, dict[str, Any]] = {
    "measures": {"measure": pl.String}
    | dict.fromkeys(["value", "null_mean", "null_sd", "p_value"], pl.Float64)
    | {"note": pl.String},
    "pairs": {"from_group": pl.String, "to_group": pl.String, "ties": pl.Int64}
    | dict.fromkeys(["rate", "ratio"], pl.Float64)
    | {"note": pl.String},
    "groups": {"group": pl.String, "nodes": pl.Int64}
    | dict.fromkeys(
        ["mean_degree", "scaled_degree", "degree_gini", "mean_in_degree", "mean_out_degree", "diversity"],
        pl.Float64,
    )
    | {"note": pl.String},
}


def measure_rows(graph: Graph, attribute: Attribute, permutations: int, rng: np.random.Generator) -> Rows:
    """Each measure, against shuffles of the attribute over the nodes."""
    if not graph.n_ties:
        return [{"measure": name, "note": "no tie joins two agents who have a value"} for name in MEASURES]
    values = attribute.group if attribute.numbers is None else attribute.numbers
    observed = mixing_measures(graph, attribute, values[None].copy())[0]
    draws = np.empty((permutations, len(MEASURES)))
    at_once = max(CELLS_AT_ONCE // max(graph.n_nodes, len(attribute.names)), 1)
    for first in range(0, permutations, at_once):
        shuffled = np.tile(values, (min(at_once, permutations - first), 1))
        draws[first : first + at_once] = mixing_measures(
            graph, attribute, rng.permuted(shuffled, axis=1, out=shuffled)
        )
    return [
        {"measure": name, "note": _why_undefined(name, attribute)}
        if math.isnan(value)
        else {"measure": name, "value": value, "note": _caveat(name, graph, attribute, drawn)}
        | null_summary(value, drawn)
        for name, value, drawn in zip(MEASURES, observed.tolist(), draws.T, strict=True)
    ]


def _why_undefined(measure: str, attribute: Attribute) -> str:
    if attribute.numbers is not None:
        if measure not in ("cross_group_ratio", "assortativity"):
            return "needs groups, and this attribute is a number"
        return "the value at one end of the ties never varies"
    if np.count_nonzero(attribute.sizes) < 2:
        return "all agents are in one group"
    if measure == "same_group_ratio":
        return "no two agents share a group"
    if measure == "assortativity":
        return "all ties lie within one group"
    return f"needs members of both {_compared(attribute)} who have neighbours"


def _caveat(measure: str, graph: Graph, attribute: Attribute, draws: Array) -> str | None:
    notes = []
    if measure in ("isolation", "polarization") and len(attribute.names) > 2:
        notes.append(f"between {_compared(attribute)}")
    if measure == "polarization" and graph.weight is not None:
        notes.append(COUNTED_ONCE)
    if undefined := int(np.isnan(draws).sum()):
        notes.append(f"undefined in {undefined} of {len(draws)} permutations, which are left out")
    return "; ".join(notes) or None


def _compared(attribute: Attribute) -> str:
    return " and ".join(attribute.names[group] for group in attribute.compared)


def pair_rows(graph: Graph, attribute: Attribute, directed: bool) -> Rows:
    """`rate` is the pair's share of all weight; `ratio` is that over its share of all pairs of nodes."""
    sizes, k = attribute.sizes, len(attribute.names)
    cells = attribute.group[graph.follower] * k + attribute.group[graph.followee]
    ties = np.bincount(cells, minlength=k * k).reshape(k, k).tolist()
    weight, total = np.bincount(cells, graph.weight, k * k).reshape(k, k).tolist(), graph.total_weight
    possible = (np.outer(sizes, sizes) - np.diag(sizes)).tolist()
    all_pairs, present = graph.n_nodes * (graph.n_nodes - 1), np.flatnonzero(sizes).tolist()
    rows = []
    for a in present:
        for b in present:
            rate = weight[a][b] / total if graph.n_ties else None
            note = "the network has no ties" if rate is None else None if possible[a][b] else "one member"
            rows.append(
                {
                    "from_group": attribute.names[a],
                    "to_group": attribute.names[b],
                    "ties": ties[a][b] if directed or a != b else ties[a][b] // 2,
                    "rate": rate,
                    "ratio": None if rate is None or note else rate * all_pairs / possible[a][b],
                    "note": note,
                }
            )
    return rows


def group_rows(graph: Graph, attribute: Attribute, directed: bool) -> Rows:
    """A directed degree is ties sent plus received. Diversity leaves out nodes without neighbours."""
    degree = graph.out_degree + graph.in_degree if directed else graph.out_degree
    diversity = neighbourhoods(graph, attribute, attribute.group[None].copy()).diversity[0]
    caveat = None if graph.weight is None else f"degree {COUNTED_ONCE}"
    rows = []
    for group in np.flatnonzero(attribute.sizes):
        members = np.flatnonzero(attribute.group == group)
        following = members[graph.out_degree[members] > 0]
        rows.append(
            {
                "group": attribute.names[group],
                "nodes": len(members),
                "mean_degree": float(degree[members].mean()),
                "scaled_degree": float(degree[members].mean()) / max(graph.n_nodes - 1, 1),
                "degree_gini": gini(degree[members]) if degree[members].any() else None,
                "mean_in_degree": float(graph.in_degree[members].mean()),
                "mean_out_degree": float(graph.out_degree[members].mean()),
                "diversity": float(diversity[following].mean()) if len(following) else None,
                "note": caveat if len(following) else "no member has neighbours",
            }
        )
    return rows
