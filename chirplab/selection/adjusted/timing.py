"""The instrument: how much closer two agents were just before their tie than they usually are.

With D(s) a swap's contrast of the latest recorded gaps in week s, and z(e,s) a weight for tie e then,

    Z = Σ over the swap's two ties e, and over weeks s ≤ t, of z(e,s) · D(s).

Selection in week t shows in D(s) in proportion to q(e,s), the product over the tie's two ends of the
covariance between the true score in week t and the score that stands for week s. So z is q, less its
weighted least-squares fit on everything else that moves D(s):

- an effect for each tie: whatever lastingly draws the pair together;
- an effect for each week: shocks and drift, which pairs that tie later share too;
- how far apart in time, how old and how noisy the two scores are.

Then Z has mean zero without selection, whether or not q is right; a wrong q only costs power. This is a
difference in differences, whose controls are the pairs that tie later (Wang et al. 2011, Future cases as
present controls to adjust for exposure trend bias in case-only studies).
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from chirplab.core.kernels import Array, kernel, prefetch
from chirplab.selection.adjusted.new_ties import NewTies
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.swaps import Swaps
from chirplab.selection.adjusted.true_scores import TrueScores

# A change of the week effect from one week to the next is shrunk as if so many more ties had shown none.
# That matters only in weeks with few ties, and where no pair ties later.
WEEK_SHRINKAGE = 20.0
SIGNAL, N_COLUMNS = 4, 5  # of a tie's design: four covariates, then q
NEAR, FAR = 0.5, 0.9  # how much of a shared shock may be left a week later
WEEK, PRECISION, SCORE = range(3)  # what is looked up of a score
TIES_AT_ONCE, AHEAD = 1024, 6  # to stay in the processor's cache, and to fill it in time


@dataclass(frozen=True, eq=False)
class Timing:
    """`instrument` is Z. `by_age[a, b]` sums z over the cells whose two scores are a and b weeks old."""

    instrument: Array
    by_age: Array

    def sensitivity(self, true: TrueScores) -> float:
        """How far selection moves Z if the scores are as `true` has them, up to a constant factor."""
        covariance = true.covariance()
        return float(covariance @ self.by_age @ covariance / true.variance)


class _Cells(NamedTuple):
    """Ties × lags of some ties. A lag has `weight` 0 unless both ends had been scored by then.

    `age` and `score` have a last axis for the follower and the followee.
    """

    now: Array
    weight: Array
    design: Array
    age: Array
    score: Array


def timing(sample: SwapSample, true: TrueScores, worth: Array) -> Timing:
    """`worth` is how much each swap counts in the estimating equation."""
    ties, swaps, scores = sample.ties, sample.swaps, true.scores
    worth, n_weeks, lags = swaps.by_tie(worth, len(ties)), scores.n_columns, scores.lags
    cells_of, bounds = _cells_of(ties, true), _bounds_between_blocks(swaps, len(ties))

    products, mean_worth = np.zeros((n_weeks + N_COLUMNS,) * 2), worth.mean()
    for part in starmap(slice, pairwise(bounds)):
        cells = cells_of(part)
        _add_products(cells.now, lags, worth[part] / mean_worth, cells.weight, cells.design, products)
    products += np.tril(products, -1).T
    normal, changes = products[:-1, :-1] + 1e-6 * np.eye(len(products) - 1), np.diff(np.eye(n_weeks), axis=0)
    normal[:n_weeks, :n_weeks] += WEEK_SHRINKAGE * changes.T @ changes
    effects = np.linalg.solve(normal, products[:-1, -1])

    instrument, by_age = np.zeros(len(swaps)), np.zeros((n_weeks, n_weeks))
    for (first, stop), joined in zip(
        pairwise(bounds), starmap(slice, pairwise(swaps.one.searchsorted(bounds))), strict=True
    ):
        cells = cells_of(slice(first, stop))
        z = np.empty(cells.weight.shape, np.float32)
        _fill_residuals(
            cells.now, lags, worth[first:stop], cells.weight, cells.design, cells.age, effects, z, by_age
        )
        _add_contrasts(
            swaps.one[joined] - first, swaps.other[joined] - first, z, cells.score, instrument[joined]
        )
    instrument /= np.sqrt(scores.variance)
    return Timing(instrument, by_age)


def _bounds_between_blocks(swaps: Swaps, n_ties: int) -> Array:
    """Cut the ties into parts of about `TIES_AT_ONCE`, so that no swap joins two parts."""
    reached_back = np.append(np.minimum.accumulate(swaps.other[::-1])[::-1], np.int32(n_ties))
    cuts = reached_back[1:][swaps.one < reached_back[1:]]
    spaced = cuts[np.diff(cuts // TIES_AT_ONCE, prepend=0) > 0]
    return np.unique([0, *spaced, n_ties]).astype(np.int32)


def _cells_of(ties: NewTies, true: TrueScores) -> Callable[[slice], _Cells]:
    scores, listed = true.scores, true.scores.listed
    covariance, age = true.covariance(), np.arange(scores.n_columns)
    fading = np.array([covariance / covariance[0], NEAR**age, FAR**age])
    table = np.empty((len(listed) + 1, 3))
    table[:-1, WEEK], table[:-1, SCORE] = listed.week, scores.centred
    table[:-1, PRECISION], table[-1] = (
        scores.variance / (true.variance + true.noise),
        (scores.n_columns, 0, 0),
    )

    ends = np.column_stack([ties.follower, ties.followee])

    def cells_of(part: slice) -> _Cells:
        now = scores.column[ties.week[part]]
        shape = len(now), len(scores.lags)
        cells = _Cells(
            now,
            np.zeros(shape),
            np.zeros((*shape, N_COLUMNS)),
            np.zeros((*shape, 2), np.uint16),
            np.empty((*shape, 2), np.float32),
        )
        _fill_cells(ends[part], scores.lags, scores.standing, table, fading, *cells)
        return cells

    return cells_of


@kernel
def _fill_cells(
    ends: Array,
    lags: Array,
    standing: Array,
    table: Array,
    fading: Array,
    nows: Array,
    weights: Array,
    design: Array,
    age: Array,
    score: Array,
) -> None:
    for tie in range(len(ends)):
        soon, later = min(tie + AHEAD, len(ends) - 1), min(tie + 2 * AHEAD, len(ends) - 1)
        for lag in range(0, len(lags), 2):
            column = np.uint64(max(nows[soon] - lags[lag], 0))
            for end in range(2):
                prefetch(standing, ends[later, end] * standing.shape[1] + np.int64(column))
                prefetch(table, 3 * np.int64(standing[np.uint32(ends[soon, end]), column]))
        now = nows[tie]
        for lag in range(len(lags)):
            week = now - lags[lag]
            column = np.uint64(max(week, 0))
            i, j = (
                np.uint32(standing[np.uint32(ends[tie, 0]), column]),
                np.uint32(standing[np.uint32(ends[tie, 1]), column]),
            )
            score[tie, lag, 0], score[tie, lag, 1] = table[i, SCORE], table[j, SCORE]
            one, other = int(table[i, WEEK]), int(table[j, WEEK])
            if max(one, other) <= week:
                weights[tie, lag] = weight = table[i, PRECISION] * table[j, PRECISION]
                apart, one_age, other_age = (
                    np.uint64(abs(one - other)),
                    np.uint64(now - one),
                    np.uint64(now - other),
                )
                design[tie, lag, 0], design[tie, lag, 1] = fading[1, apart], fading[2, apart]
                design[tie, lag, 2], design[tie, lag, 3] = 2 * week - one - other, weight
                design[tie, lag, SIGNAL] = fading[0, one_age] * fading[0, other_age]
                age[tie, lag, 0], age[tie, lag, 1] = one_age, other_age


@kernel
def _add_products(
    now: Array, lags: Array, worth: Array, weight: Array, design: Array, products: Array
) -> None:
    """The weighted cross products of week dummies and design, centred within ties; the lower triangle."""
    n_weeks = len(products) - N_COLUMNS
    for tie in range(len(now)):
        count, total = 0, 0.0
        while count < len(lags) and weight[tie, count]:
            count, total = count + 1, total + weight[tie, count]
        for a in range(N_COLUMNS):
            mean = 0.0
            for lag in range(count):
                mean += weight[tie, lag] * design[tie, lag, a]
            mean /= total
            for lag in range(count):
                design[tie, lag, a] -= mean
        for lag in range(count):
            week, share = np.uint64(now[tie] - lags[lag]), worth[tie] * weight[tie, lag]
            products[week, week] += share
            of_total = share / total
            for other in range(lag, count):
                products[week, np.uint64(now[tie] - lags[other])] -= of_total * weight[tie, other]
            for a in range(N_COLUMNS):
                row, weighted = np.uint64(n_weeks + a), share * design[tie, lag, a]
                products[row, week] += weighted
                for b in range(a + 1):
                    products[row, np.uint64(n_weeks + b)] += weighted * design[tie, lag, b]


@kernel
def _fill_residuals(
    now: Array,
    lags: Array,
    worth: Array,
    weight: Array,
    design: Array,
    age: Array,
    effects: Array,
    z: Array,
    by_age: Array,
) -> None:
    """Find z for each tie and lag, and add it up by the ages of the two scores."""
    n_weeks = len(by_age)
    for tie in range(len(now)):
        mean = total = 0.0
        for lag in range(len(lags)):
            left = design[tie, lag, SIGNAL] - effects[np.uint64(max(now[tie] - lags[lag], 0))]
            for a in range(SIGNAL):
                left -= effects[np.uint64(n_weeks + a)] * design[tie, lag, a]
            design[tie, lag, SIGNAL] = left
            mean, total = mean + weight[tie, lag] * left, total + weight[tie, lag]
        mean = mean / total if total else 0.0
        for lag in range(len(lags)):
            z[tie, lag] = weight[tie, lag] * (design[tie, lag, SIGNAL] - mean)
            by_age[age[tie, lag, 0], age[tie, lag, 1]] += worth[tie] * z[tie, lag]


@kernel
def _add_contrasts(one: Array, other: Array, z: Array, score: Array, total: Array) -> None:
    """A tie's z sum to zero, so week t's contrast is taken off; scores that never moved then give just 0."""
    for swap in range(len(one)):
        a, b, current = np.uint32(one[swap]), np.uint32(other[swap]), np.float32(0)
        for lag in range(z.shape[1]):
            formed = abs(score[a, lag, 0] - score[a, lag, 1]) + abs(score[b, lag, 0] - score[b, lag, 1])
            contrast = formed - (
                abs(score[a, lag, 0] - score[b, lag, 1]) + abs(score[b, lag, 0] - score[a, lag, 1])
            )
            current = current if lag else contrast
            total[swap] += (z[a, lag] + z[b, lag]) * (contrast - current)
