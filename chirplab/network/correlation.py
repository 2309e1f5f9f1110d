"""Pearson's r between the two ends of a network's ties, each counting by its weight."""

import math

import numpy as np

from chirplab.core.kernels import Array, bare_kernel
from chirplab.network.graph import Graph, weight_of


def tie_correlation(graph: Graph, follower_values: Array, followee_values: Array) -> float:
    """r of (follower_values[i], followee_values[j]) over ties i → j; NaN if either end never varies."""
    followers = _unit_deviations(follower_values, graph.out_strength)
    followees = _unit_deviations(followee_values, graph.in_strength)
    return _clipped(_products(graph, followers, followees)) if graph.n_ties else math.nan


def undirected_correlation(graph: Graph, values: Array) -> float:
    """r over both orientations of each tied pair. A mutual pair counts once, with its larger weight."""
    one, other, smaller = graph.mutual  # max(a, b) = a + b − min(a, b)
    twice = np.bincount(one, smaller, graph.n_nodes) + np.bincount(other, smaller, graph.n_nodes)
    unit = _unit_deviations(values, graph.out_strength + graph.in_strength - twice)
    r = 2 * (_products(graph, unit, unit) - float((smaller * unit[one] * unit[other]).sum()))
    return _clipped(r) if graph.n_ties else math.nan


def _products(graph: Graph, of_follower: Array, of_followee: Array) -> float:
    return _sum_over_ties(graph.start, graph.narrow_followee, graph.weight, of_follower, of_followee)


def _clipped(r: float) -> float:
    return math.copysign(1.0, r) if abs(r) > 1 else r


def _unit_deviations(values: Array, weight: Array) -> Array:
    """Deviations from the weighted mean whose weighted squares sum to 1; NaN if all are equal."""
    deviations = np.array(values, np.float64)
    _standardize(deviations, weight.astype(np.float64, copy=False))
    return deviations


@bare_kernel
def _standardize(values: Array, weight: Array) -> None:
    low, high = np.inf, -np.inf
    for node in range(len(values)):
        if weight[node]:
            low, high = min(low, values[node]), max(high, values[node])
    # On a 0–1 scale, equal values give exactly 0/0, and no square can overflow.
    total = mean = squares = 0.0
    for node in range(len(values)):
        values[node] = (values[node] - low) / (high - low) if weight[node] else 0.0
        total += weight[node]
        mean += weight[node] * values[node]
    mean /= total
    for node in range(len(values)):
        values[node] -= mean
        squares += weight[node] * values[node] ** 2
    scale = 1 / np.sqrt(squares)
    for node in range(len(values)):
        values[node] *= scale


@bare_kernel
def _sum_over_ties(
    start: Array, followee: Array, weight: Array | None, of_follower: Array, of_followee: Array
) -> float:
    total = 0.0
    for node in range(len(start) - 1):
        followed = 0.0
        for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            followed += weight_of(weight, tie) * of_followee[np.uint32(followee[tie])]
        total += of_follower[node] * followed
    return total
