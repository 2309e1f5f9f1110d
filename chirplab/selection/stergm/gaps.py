"""Collapses all pairs of a week into weights on a grid of score gaps, in time linear in the ties.

With `edges`, `mutual` and `absdiff`, a pair enters the likelihood through a smooth function f of its gap.
Whole-number scores lie on the grid, and the weights are counts. Other scores are spread over the eight
nearest grid points by Lagrange's interpolation weights, so that Σ weight·f(point) is Σ f(gap) with a
relative error of about (θ·spacing)⁸ / 1000. Nothing is rounded.
"""

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.selection.history import Spells, TieHistory
from chirplab.selection.stergm.likelihood import Changes, cells_of, undirected_cells

GRID_CELLS = 256
STENCIL = np.arange(-3, 5)
LAGRANGE = np.linalg.inv(np.vander(STENCIL, increasing=True))  # powers of an offset to weights on STENCIL
MAX_STEP = 0.15  # of θ·spacing, for an error below 1e-9


@dataclass(frozen=True, eq=False)
class GapTable:
    """One step's changes, with gaps in score units; `spacing` is 0 if the weights are counts."""

    changes: Changes
    spacing: float


def gap_table(history: TieHistory, score: Array, model: str, week: int) -> GapTable:
    """Tabulate the step from `week` to the next; `score` is that of the next week's nodes in `week`."""
    place = score - score.min() if len(score) else score
    span = place.max(initial=0)
    on_grid = span <= 16 * GRID_CELLS and np.array_equal(place, np.round(place))
    spacing, stencil, lagrange = (
        (1.0, np.zeros(1), np.ones((1, 1))) if on_grid else (span / GRID_CELLS, STENCIL, LAGRANGE)
    )
    place, order = place / spacing, len(stencil)
    n_cells = int(place.max(initial=0)) + 1
    gaps = np.arange(1 - order, n_cells + order - 1) * spacing

    def in_force(spells: Spells) -> Array:
        powers, begun = np.zeros((n_cells, order)), spells.begun_by(week)
        _add_powers(powers, place, spells.follower[:begun], spells.followee, spells.end_week, week)
        point = np.arange(n_cells)[:, None] + stencil.astype(int) + order - 1
        return np.bincount(point.ravel(), (powers @ lagrange).ravel(), len(gaps))

    tied, both = in_force(history.ties), in_force(history.mutual)
    one_way = tied - 2 * both
    if model == "formation":
        both = _all_pairs(place, n_cells, lagrange) - one_way - both
    covariates = np.array([np.ones(len(gaps)), np.zeros(len(gaps)), gaps])
    if history.network.directed:
        cells = [
            cells_of(model, True, both, covariates, covariates),
            cells_of(model, False, one_way, covariates, covariates),
        ]
    else:
        cells = [undirected_cells(model, both, covariates)]
    follower, followee, n_mutual = history.changed(model, week)
    observed = np.array([len(follower), n_mutual, np.abs(score[follower] - score[followee]).sum()])
    return GapTable(
        Changes(cells, observed if model == "formation" else -observed), 0 if on_grid else spacing
    )


def _all_pairs(place: Array, n_cells: int, lagrange: Array) -> Array:
    """The weights of all unordered pairs: each agent is paired with those of lower scores."""
    order = len(lagrange)
    if order == 1:
        count = np.bincount(place.astype(int), minlength=n_cells).astype(float)
        weight = np.correlate(count, count, "full")[n_cells - 1 :]
        weight[0] = (weight[0] - len(place)) / 2
        return weight
    offset, cell = np.modf(np.sort(place))
    weight = np.zeros(n_cells + 2 * order - 2)
    _pair_upwards(weight, cell.astype(np.int64), np.vander(offset, order, increasing=True) @ lagrange)
    return weight


@kernel
def _add_powers(
    powers: Array, place: Array, follower: Array, followee: Array, end_week: Array, week: int
) -> None:
    order = powers.shape[1]
    for spell in range(len(follower)):
        if end_week[spell] > week:
            gap = abs(place[np.uint32(follower[spell])] - place[np.uint32(followee[spell])])
            cell = np.uint32(gap)
            powers[cell, 0] += 1
            if order > 1:
                offset = power = gap - cell
                for degree in range(1, 8):
                    powers[cell, degree] += power
                    power *= offset


@kernel
def _pair_upwards(weight: Array, cell: Array, spread: Array) -> None:
    below = np.zeros(len(weight))  # the agents of lower cells, by grid point
    here = np.zeros(8)  # the agents so far of this cell, by point of its stencil
    within = np.zeros((8, 8))
    for agent in range(len(cell)):
        for upper in range(8):
            for lower in range(8):
                within[upper, lower] += spread[agent, upper] * here[lower]
        for point in range(8):
            here[point] += spread[agent, point]
        if agent + 1 == len(cell) or cell[agent + 1] != cell[agent]:
            for upper in range(8):
                for lower in range(cell[agent] + 7):
                    weight[cell[agent] + upper - lower + 7] += here[upper] * below[lower]
            for point in range(8):
                below[cell[agent] + point] += here[point]
                here[point] = 0
    for upper in range(8):
        for lower in range(8):
            weight[upper - lower + 7] += within[upper, lower]
