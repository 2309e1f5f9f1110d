"""Each structural measure of one network."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from chirplab.core.errors import NotEstimable, check_choices
from chirplab.core.kernels import Array, task_rng
from chirplab.network.communities import find_communities
from chirplab.network.correlation import tie_correlation
from chirplab.network.graph import Graph
from chirplab.network.inequality import gini
from chirplab.structure.clustering import Closure, closure
from chirplab.structure.distances import SAMPLED_SOURCES, Distances, component_labels, distances

if TYPE_CHECKING:
    from chirplab.structure.degree_fits import DegreeFit


class Value(NamedTuple):
    """A measure's value, with its error if sources were sampled, or the reason that it has none."""

    observed: float | None
    std_error: float | None = None
    note: str | None = None


@dataclass(frozen=True, eq=False)
class MeasuredNetwork:
    """One network and the work that its measures share. An undirected one holds each tie both ways."""

    graph: Graph
    directed: bool
    exact_up_to: int
    seed: int
    week: int = 1

    def value(self, measure: str) -> Value:
        try:
            if not self.graph.n_nodes and measure not in ("nodes", "edges"):
                raise NotEstimable("the network has no nodes")
            found = MEASURES[measure](self)
        except NotEstimable as reason:
            return Value(None, None, str(reason))
        return found if isinstance(found, Value) else Value(float(found))

    @property
    def n_edges(self) -> int:
        return self.graph.n_ties if self.directed else self.graph.n_ties // 2

    @property
    def degree(self) -> Array:
        """Ties sent plus ties received; an undirected tie counts once."""
        return self.graph.out_degree + self.graph.in_degree if self.directed else self.graph.out_degree

    @property
    def degrees(self) -> dict[str, Array]:
        return {"in": self.graph.in_degree, "out": self.graph.out_degree}

    @cached_property
    def closure(self) -> Closure:
        return closure(self.graph)

    @cached_property
    def strong(self) -> Array:
        return component_labels(self.graph, "strong")

    @cached_property
    def distances(self) -> Distances:
        return distances(self.graph, self.strong, self.exact_up_to, task_rng(self.seed, self.week))

    @cached_property
    def degree_fits(self) -> dict[str, "dict[str, DegreeFit] | str"]:
        """For in- and out-degree, the fits or the reason that there are none."""
        from chirplab.structure.degree_fits import fit_degrees

        fits: dict[str, dict[str, DegreeFit] | str] = {}
        for direction, degrees in self.degrees.items():
            try:
                fits[direction] = fit_degrees(degrees)
            except NotEstimable as reason:
                fits[direction] = str(reason)
        return fits


def _with_ties(network: MeasuredNetwork) -> MeasuredNetwork:
    if not network.graph.n_ties:
        raise NotEstimable("the network has no ties")
    return network


def _density(network: MeasuredNetwork) -> float:
    if network.graph.n_nodes < 2:
        raise NotEstimable("the network has only one node")
    return network.graph.n_ties / (network.graph.n_nodes * (network.graph.n_nodes - 1))


def _reciprocity(network: MeasuredNetwork) -> float:
    if not network.directed:
        raise NotEstimable("the network is undirected")
    return _with_ties(network).closure.reciprocity


def _degree_assortativity(network: MeasuredNetwork) -> float:
    graph = _with_ties(network).graph
    r = tie_correlation(graph, graph.out_degree, graph.in_degree)
    if math.isnan(r):
        raise NotEstimable("the degree at one end of the ties never varies")
    return r


def _largest_share(labels: Array) -> float:
    return np.bincount(labels).max() / len(labels)


def _mean_distance(paths: Distances, unit: float = 1) -> Value:
    if paths.std_error is None:
        return Value(paths.mean / unit)
    note = f"estimated from {SAMPLED_SOURCES:,} sampled sources among {paths.size:,} nodes"
    return Value(paths.mean / unit, paths.std_error / unit, note)


def _diameter(network: MeasuredNetwork) -> Value:
    paths = network.distances
    bounds = f"sources were sampled: the diameter is from {paths.diameter} to {paths.at_most}"
    return Value(float(paths.diameter), note=bounds if paths.at_most > paths.diameter else None)


def _modularity(network: MeasuredNetwork) -> float:
    """Newman's Q = Σ (a community's share of ties − its share of degree²), ignoring direction."""
    graph = _with_ties(network).graph.undirected
    community = find_communities(graph)
    senders = community[graph.follower]
    return np.mean(senders == community[graph.followee]) - ((np.bincount(senders) / graph.n_ties) ** 2).sum()


def _exponent(fits: "dict[str, DegreeFit] | str") -> Value:
    if isinstance(fits, str):
        raise NotEstimable(fits)
    fit = fits["tail"]
    better = "a lognormal fits this tail better than a power law"
    return Value(fit.exponent, note=better if fit.favours == "lognormal" else None)


MEASURES: dict[str, Callable[[MeasuredNetwork], float | Value]] = {
    "nodes": lambda net: net.graph.n_nodes,
    "edges": lambda net: net.n_edges,
    "density": _density,
    "reciprocity": _reciprocity,
    "clustering": lambda net: net.closure.clustering,
    "mean_degree": lambda net: 2 * net.n_edges / net.graph.n_nodes,
    "degree_gini": lambda net: gini(_with_ties(net).degree),
    "in_degree_gini": lambda net: gini(_with_ties(net).graph.in_degree),
    "out_degree_gini": lambda net: gini(_with_ties(net).graph.out_degree),
    "degree_assortativity": _degree_assortativity,
    "largest_component_share": lambda net: _largest_share(
        component_labels(net.graph, "weak") if net.directed else net.strong
    ),
    "strong_component_share": lambda net: _largest_share(net.strong),
    "mean_distance": lambda net: _mean_distance(net.distances),
    "diameter": _diameter,
    "compactness": lambda net: _mean_distance(net.distances, net.distances.diameter),
    "scaled_distance": lambda net: _mean_distance(net.distances, math.log(net.distances.size)),
    "modularity": _modularity,
    "in_degree_exponent": lambda net: _exponent(net.degree_fits["in"]),
    "out_degree_exponent": lambda net: _exponent(net.degree_fits["out"]),
}
DEGREE_FITS = ("in_degree_exponent", "out_degree_exponent")
QUICK_MEASURES = tuple(name for name in MEASURES if name not in ("modularity", *DEGREE_FITS))
_SETS = {"default": QUICK_MEASURES, "degree_fits": DEGREE_FITS, "all": tuple(MEASURES)}


def chosen_measures(measures: str | Collection[str] | None) -> tuple[str, ...]:
    """Check the user's `measures`, and spell out the names that stand for several."""
    names = check_choices("measure", "default" if measures is None else measures, [*MEASURES, *_SETS])
    chosen = {measure for name in names for measure in _SETS.get(name, [name])}
    return tuple(measure for measure in MEASURES if measure in chosen)
