"""Weights for null draws: the observed ones, dealt at random among the ties between the same two classes."""

from collections.abc import Iterator

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.network.graph import Graph
from chirplab.network.random import new_state, shuffle_each


def with_dealt_weights(
    observed: Graph,
    draws: Iterator[Graph],
    classes: tuple[Array, Array],
    directed: bool,
    rng: np.random.Generator,
) -> Iterator[Graph]:
    """No draw may have more ties between two classes than `observed`. An undirected tie is held once."""
    assert observed.weight is not None
    follower_class, followee_class = (
        np.unique(labels, return_inverse=True)[1].astype(np.uint32) for labels in classes
    )
    shape = follower_class.max(initial=0) + 1, followee_class.max(initial=0) + 1
    cell = np.arange(shape[0] * shape[1], dtype=np.uint32).reshape(shape)
    cell = cell if directed else np.minimum(cell, cell.T)
    of_tie = cell[follower_class[observed.follower], followee_class[observed.followee]]
    pile = observed.weight[np.argsort(of_tie, kind="stable")]
    bounds = np.r_[0, np.bincount(of_tie, minlength=cell.size).cumsum()].astype(np.uint32)
    state = new_state(rng)
    for draw in draws:
        cells = cell, follower_class, followee_class
        yield draw.with_weight(_dealt(draw.start, draw.followee, *cells, pile, bounds, state))


@kernel
def _dealt(
    start: Array,
    followee: Array,
    cell: Array,
    follower_class: Array,
    followee_class: Array,
    pile: Array,
    bounds: Array,
    state: Array,
) -> Array:
    """Cell c has the weights `pile[bounds[c]:bounds[c + 1]]`, which are shuffled and then taken in turn."""
    shuffle_each(pile, bounds, state)
    if cell.size == 1:
        return pile[: len(followee)].copy()
    weight, untaken = np.empty(len(followee)), bounds.copy()
    for node in range(len(start) - 1):
        cells = cell[follower_class[node]]
        for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            own = cells[followee_class[np.uint32(followee[tie])]]
            weight[tie] = pile[untaken[own]]
            untaken[own] += 1
    return weight
