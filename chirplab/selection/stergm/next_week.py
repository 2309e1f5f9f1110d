"""Exact draws of next week's new ties from the formation STERGM.

An untied pair changes with chance 1 − 1/Z, where Z sums the weights of its outcomes. That is the chance of
at least one point in a Poisson process of rate log Z, so draws cost time for each tie, not for each pair.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from chirplab.core.kernels import Array
from chirplab.selection.stergm.likelihood import MUTUAL
from chirplab.selection.terms import TWOPATH, Covariates

PAIRS_AT_ONCE = 2**18
ONE_WAY, FOLLOW_BACK, BOTH_WAYS = range(3)


def draw_new_ties(
    covariates: Covariates, theta: Array, count: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield `count` draws, each as the followers, followees and kinds of its new ties."""
    graph = covariates.graph
    followed, follower = graph.follower[~graph.is_mutual], graph.followee[~graph.is_mutual]
    chance = expit(theta @ covariates.of_pairs(follower, followed) + theta[MUTUAL])
    for points in _points(covariates, theta, count, rng):
        first, second = np.divmod(np.unique(points), graph.n_nodes)
        untied = ~covariates.are_tied(first, second) & ~covariates.are_tied(second, first)
        first, second = first[untied], second[untied]
        outcome = np.argmax(
            _log_weights(covariates, theta, first, second) + rng.gumbel(size=(3, len(first))), axis=0
        )
        forward, backward, returned = outcome != 1, outcome != 0, rng.random(len(chance)) < chance
        kind = np.where(outcome == 2, BOTH_WAYS, ONE_WAY)
        yield (
            np.concatenate([first[forward], second[backward], follower[returned]]),
            np.concatenate([second[forward], first[backward], followed[returned]]),
            np.concatenate([kind[forward], kind[backward], np.full(returned.sum(), FOLLOW_BACK)]),
        )


def _log_weights(covariates: Covariates, theta: Array, first: Array, second: Array) -> Array:
    forward, backward = theta @ covariates.of_pairs(first, second), theta @ covariates.of_pairs(second, first)
    if not covariates.directed:  # the one tie is held both ways
        return np.array([np.full(len(first), -np.inf)] * 2 + [forward])
    return np.array([forward, backward, forward + backward + theta[MUTUAL]])


def _rate(covariates: Covariates, theta: Array, first: Array, second: Array) -> Array:
    return np.logaddexp.reduce(_log_weights(covariates, theta, first, second), axis=0, initial=0)


def _points(covariates: Covariates, theta: Array, count: int, rng: np.random.Generator) -> Iterator[Array]:
    """For each draw, the pairs with a point, as lower node × nodes + higher node."""
    n_nodes = covariates.graph.n_nodes
    sending, receiving = _bounds(covariates, theta)
    total = sending.sum() * receiving.sum()
    if TWOPATH in covariates.terms or not total < min(n_nodes**2 / count, 100 * PAIRS_AT_ONCE):
        yield from _points_of_every_pair(covariates, theta, count, rng)
        return
    for _ in range(count):  # thin a process whose rate is a product, and never too low
        size = rng.poisson(total)
        first, second = (
            rng.permutation(np.repeat(np.arange(n_nodes), rng.multinomial(size, end / end.sum())))
            for end in (sending, receiving)
        )
        bound = sending[first] * receiving[second] + sending[second] * receiving[first]
        kept = (rng.random(size) * bound < _rate(covariates, theta, first, second)) & (first != second)
        yield (np.minimum(first, second) * n_nodes + np.maximum(first, second))[kept]


def _bounds(covariates: Covariates, theta: Array) -> tuple[Array, Array]:
    """s and r with log Z(i,j) ≤ s(i)·r(j) + s(j)·r(i), if the model has no two-paths."""
    sending, receiving = np.zeros((2, covariates.graph.n_nodes))
    for term, coefficient in zip(covariates.terms, theta, strict=True):
        if term.kind in ("nodecov", "nodeocov", "outdegree"):
            sending += coefficient * covariates.of_nodes[term]
        if term.kind in ("nodecov", "nodeicov", "indegree"):
            receiving += coefficient * covariates.of_nodes[term]
        elif term.kind == "absdiff":
            sending += max(coefficient, 0) * np.ptp(covariates.of_nodes[term])
        elif term.kind in ("nodematch", "edges"):
            sending += coefficient if term.kind == "edges" else max(coefficient, 0)
    sending, receiving = sending + receiving.max(), receiving - receiving.max()
    both_ways = np.logaddexp(0, theta[MUTUAL] + sending.max() - np.log(2))
    return np.exp(np.minimum(sending + both_ways, 100)), np.exp(receiving)


def _points_of_every_pair(
    covariates: Covariates, theta: Array, count: int, rng: np.random.Generator
) -> list[Array]:
    n_nodes, found = covariates.graph.n_nodes, []
    for start in range(0, n_nodes**2, PAIRS_AT_ONCE):
        pairs = np.arange(start, min(start + PAIRS_AT_ONCE, n_nodes**2))
        pairs = pairs[pairs // n_nodes < pairs % n_nodes]
        found.append(
            np.repeat(pairs, rng.poisson(count * _rate(covariates, theta, *np.divmod(pairs, n_nodes))))
        )
    points = rng.permutation(np.concatenate(found))
    return np.split(points, np.cumsum(rng.multinomial(len(points), np.full(count, 1 / count)))[:-1])
