"""The exact conditional likelihood of a STERGM whose terms couple only the two directions of a pair.

Take each outcome's statistics s relative to "nothing changes". Pairs are independent given week t, so

    log L(θ) = θ·(statistics of the observed changes) − Σ over pairs of log Σ over outcomes of exp(θ·s)

A pair in which one tie can change has the outcomes 0 and f. A pair in which both can has 0, f, b and
f + b + mutual, where f and b are the statistics of a change in one direction alone.
An undirected pair has one tie, so its outcomes are 0 and f, and its `mutual` is always 0.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.core.newton import Maximum, maximise

EDGES, MUTUAL, ABSDIFF = 0, 1, 2  # every model starts with these terms


@dataclass(frozen=True, eq=False)
class Cells:
    """Cell c stands for `weight[c]` pairs with the statistics `forward[:, c]` and `backward[:, c]`.

    `backward` is None where only one tie can change. Cells that come from a sample have the number of
    `draws`, counting those that gave no cell.
    """

    weight: Array
    forward: Array
    backward: Array | None = None
    draws: int = 0

    def outcomes(self) -> Array:
        """The statistics of every outcome but "nothing changes": (outcomes, terms, cells)."""
        if self.backward is None:
            return self.forward[None]
        outcomes = np.array([self.forward, self.backward, self.forward + self.backward])
        outcomes[2, MUTUAL] += 1
        return outcomes


@dataclass(frozen=True, eq=False)
class Changes:
    """What could change in one step, and the summed statistics of what did."""

    cells: list[Cells]
    observed: Array

    def rescaled(self, factor: Array) -> "Changes":
        """The same, with each term multiplied by its factor."""
        column = factor[:, None]
        cells = [
            Cells(one.weight, one.forward * column, None if one.backward is None else one.backward * column)
            for one in self.cells
        ]
        return Changes(cells, self.observed * factor)


def cells_of(model: str, both: bool, weight: Array, forward: Array, backward: Array, draws: int = 0) -> Cells:
    """Cells for pairs whose ties have the covariates `forward` and `backward`.

    With `both` the pairs are untied (formation) or mutual (persistence); otherwise they hold just the
    forward tie, which can be returned (formation) or end (persistence).
    """
    mutual = np.eye(len(forward))[MUTUAL][:, None]
    if model == "formation":
        return (
            Cells(weight, forward, backward, draws) if both else Cells(weight, backward + mutual, None, draws)
        )
    return (
        Cells(weight, -forward - mutual, -backward - mutual, draws)
        if both
        else Cells(weight, -forward, None, draws)
    )


def undirected_cells(model: str, weight: Array, covariates: Array, draws: int = 0) -> Cells:
    """Cells for pairs that are untied (formation) or tied (persistence)."""
    return Cells(weight, covariates if model == "formation" else -covariates, None, draws)


def at_risk(steps: Sequence[Changes]) -> float:
    """The number of ties that could change."""
    return sum(
        cells.weight.sum() * (1 if cells.backward is None else 2) for step in steps for cells in step.cells
    )


def fit_changes(steps: Sequence[Changes]) -> Maximum:
    """Maximise the likelihood. The covariance includes the error of any sampled cells."""
    observed = np.sum([step.observed for step in steps], axis=0)
    n_changes, n_at_risk = abs(observed[EDGES]), at_risk(steps)
    if n_changes > n_at_risk - 0.5:
        raise NotEstimable("Separation: every pair at risk changed, so no term has an estimate.")
    blocks = list(_blocks([cells for step in steps for cells in step.cells]))

    def likelihood(theta: Array) -> tuple[float, Array, Array]:
        value, gradient, information = theta @ observed, observed.copy(), np.zeros((len(theta),) * 2)
        for cells in blocks:
            outcomes = cells.outcomes()
            log_total, chance, expected = _distribution(theta, outcomes)
            value -= cells.weight @ log_total
            gradient -= expected @ cells.weight
            information += ((outcomes * (chance * cells.weight)[:, None]) @ outcomes.mT).sum(axis=0)
            information -= (expected * cells.weight) @ expected.T
        return value, gradient, information

    start = np.zeros(len(observed))
    start[EDGES] = np.sign(observed[EDGES]) * np.log(n_changes / (n_at_risk - n_changes))
    reach = np.max([np.abs(cells.outcomes()).max(axis=(0, 2)) for cells in blocks], axis=0)
    best = maximise(likelihood, start, reach)
    noise = sum(_sampling_variance(best.coefficients, cells) for cells in blocks if cells.draws)
    return replace(best, covariance=best.covariance + np.dot(best.covariance, np.dot(noise, best.covariance)))


def _distribution(theta: Array, outcomes: Array) -> tuple[Array, Array, Array]:
    """Each cell's log normaliser, the chance of each outcome, and the expected statistics."""
    log_weight = theta @ outcomes
    top = np.maximum(log_weight.max(axis=0), 0)
    weight = np.exp(log_weight - top)
    excess = weight.sum(axis=0) + np.expm1(-top)  # kept apart from 1, since changes are rare
    chance = weight / (1 + excess)
    return top + np.log1p(excess), chance, np.einsum("oc,otc->tc", chance, outcomes)


def _sampling_variance(theta: Array, cells: Cells) -> Array:
    """The variance of a sample's share of the gradient, its draws being independent."""
    shares = _distribution(theta, cells.outcomes())[2] * cells.weight
    total = shares.sum(axis=1)
    return shares @ shares.T - np.outer(total, total) / cells.draws


def _blocks(every: Sequence[Cells], size: int = 2**13) -> Iterator[Cells]:
    """Cut or join cells into blocks that fit the processor's cache. Each sample stays whole."""
    yield from (cells for cells in every if cells.draws and len(cells.weight))
    listed = [cells for cells in every if not cells.draws]
    large = [cells for cells in listed if len(cells.weight) > size]
    for both in (False, True):
        if small := [one for one in listed if len(one.weight) <= size and (one.backward is not None) == both]:
            weight = np.concatenate([one.weight for one in small])
            used = np.flatnonzero(weight)
            forward = np.hstack([one.forward for one in small]).take(used, 1)
            backward = [one.backward for one in small if one.backward is not None]
            large.append(Cells(weight[used], forward, np.hstack(backward).take(used, 1) if both else None))
    for cells in large:
        for first in range(0, len(cells.weight), size):
            part = slice(first, first + size)
            yield Cells(
                cells.weight[part],
                cells.forward[:, part],
                None if cells.backward is None else cells.backward[:, part],
            )
