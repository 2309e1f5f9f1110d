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

from dataclasses import dataclass

import numpy as np

from chirplab.core.kernels import Array, kernel
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.true_scores import TrueScores

# A change of the week effect from one week to the next is shrunk as if so many more ties had shown none.
# That matters only in weeks with few ties, and where no pair ties later.
WEEK_SHRINKAGE = 20.0
SIGNAL, N_COLUMNS = 4, 5  # of a tie's design: four covariates, then q
NEAR, FAR = 0.5, 0.9  # how much of a shared shock may be left a week later


@dataclass(frozen=True, eq=False)
class Timing:
    """`instrument` is Z. `by_age[a, b]` sums z over the cells whose two scores are a and b weeks old."""

    instrument: Array
    by_age: Array

    def sensitivity(self, true: TrueScores) -> float:
        """How far selection moves Z if the scores are as `true` has them, up to a constant factor."""
        covariance = true.covariance()
        return float(covariance @ self.by_age @ covariance / true.variance)


def timing(sample: SwapSample, true: TrueScores, worth: Array) -> Timing:
    """`worth` is how much each swap counts in the estimating equation."""
    ties, swaps, scores = sample.ties, sample.swaps, true.scores
    worth, n_weeks = swaps.by_tie(worth, len(ties)), scores.scored.shape[1]
    covariance, age = true.covariance(), np.arange(n_weeks)
    precision = scores.variance / (true.variance + scores.at_latest(true.noise))
    now = scores.column[ties.week]
    where = ties.follower, ties.followee, now, scores.lags
    panel = scores.latest, precision, covariance / covariance[0], NEAR**age, FAR**age

    products = _cross_products(where, panel, worth / worth.mean())
    normal, changes = products[:-1, :-1] + 1e-6 * np.eye(len(products) - 1), np.diff(np.eye(n_weeks), axis=0)
    normal[:n_weeks, :n_weeks] += WEEK_SHRINKAGE * changes.T @ changes
    weights, by_age = _residuals(where, panel, worth, np.linalg.solve(normal, products[:-1, -1]))
    carried = scores.carried.astype(np.float32)
    sent, received = (_lagged(carried, end, now, scores.lags) for end in (ties.follower, ties.followee))
    instrument = _weighted_contrasts(swaps.one, swaps.other, weights, sent, received)
    return Timing(instrument / np.sqrt(scores.variance), by_age)


Where = tuple[Array, Array, Array, Array]
Panel = tuple[Array, Array, Array, Array, Array]


@kernel
def _design(tie: int, where: Where, panel: Panel, weight: Array, design: Array) -> int:
    """Fill one tie's weights and design; return the number of lags at which both ends had been scored."""
    i, j, now, lags = where[0][tie], where[1][tie], where[2][tie], where[3]
    latest, precision, correlation, near, far = panel
    for lag in range(len(lags)):
        week = now - lags[lag]
        if week < 0 or min(latest[i, week], latest[j, week]) < 0:
            return lag
        one, other = latest[i, week], latest[j, week]
        weight[lag] = precision[i, week] * precision[j, week]
        design[lag, 0], design[lag, 1] = near[abs(one - other)], far[abs(one - other)]
        design[lag, 2], design[lag, 3] = 2 * week - one - other, weight[lag]
        design[lag, SIGNAL] = correlation[now - one] * correlation[now - other]
    return len(lags)


@kernel
def _cross_products(where: Where, panel: Panel, worth: Array) -> Array:
    """The weighted cross products of the week dummies and the design, each centred within ties."""
    lags, n_weeks = where[3], panel[0].shape[1]
    products = np.zeros((n_weeks + N_COLUMNS, n_weeks + N_COLUMNS))
    weight, design, mean = np.empty(len(lags)), np.empty((len(lags), N_COLUMNS)), np.empty(N_COLUMNS)
    for tie in range(len(worth)):
        count, total = _design(tie, where, panel, weight, design), 0.0
        mean[:] = 0.0
        for lag in range(count):
            total += weight[lag]
            for a in range(N_COLUMNS):
                mean[a] += weight[lag] * design[lag, a]
        for lag in range(count):
            week, share = np.uint64(where[2][tie] - lags[lag]), worth[tie] * weight[lag]
            products[week, week] += share
            for other in range(lag, count):
                products[week, np.uint64(where[2][tie] - lags[other])] -= share / total * weight[other]
            for a in range(N_COLUMNS):
                design[lag, a] -= mean[a] / total
                products[np.uint64(n_weeks + a), week] += share * design[lag, a]
                for b in range(a + 1):
                    products[np.uint64(n_weeks + a), np.uint64(n_weeks + b)] += (
                        share * design[lag, a] * design[lag, b]
                    )
    return products + np.tril(products, -1).T


@kernel
def _residuals(where: Where, panel: Panel, worth: Array, effects: Array) -> tuple[Array, Array]:
    """Return z for each tie and lag, and its sums by the ages of the two scores."""
    lags, latest, n_weeks = where[3], panel[0], panel[0].shape[1]
    weights, by_age = np.zeros((len(worth), len(lags)), np.float32), np.zeros((n_weeks, n_weeks))
    weight, design = np.empty(len(lags)), np.empty((len(lags), N_COLUMNS))
    for tie in range(len(worth)):
        count, now = _design(tie, where, panel, weight, design), where[2][tie]
        mean = total = 0.0
        for lag in range(count):
            design[lag, SIGNAL] -= effects[now - lags[lag]]
            for a in range(SIGNAL):
                design[lag, SIGNAL] -= effects[n_weeks + a] * design[lag, a]
            mean, total = mean + weight[lag] * design[lag, SIGNAL], total + weight[lag]
        for lag in range(count):
            weights[tie, lag] = weight[lag] * (design[lag, SIGNAL] - mean / total)
            one, other = latest[where[0][tie], now - lags[lag]], latest[where[1][tie], now - lags[lag]]
            by_age[now - one, now - other] += worth[tie] * weights[tie, lag]
    return weights, by_age


@kernel
def _lagged(carried: Array, agent: Array, now: Array, lags: Array) -> Array:
    lagged = np.empty((len(agent), len(lags)), np.float32)
    for tie in range(len(agent)):
        for lag in range(len(lags)):
            lagged[tie, lag] = carried[np.uint32(agent[tie]), np.uint32(max(now[tie] - lags[lag], 0))]
    return lagged


@kernel
def _weighted_contrasts(one: Array, other: Array, weights: Array, sent: Array, received: Array) -> Array:
    """Weights sum to zero, so week t's contrast is taken off; scores that never moved then give just 0."""
    total = np.zeros(len(one))
    for swap in range(len(one)):
        a, b, current = np.uint32(one[swap]), np.uint32(other[swap]), np.float32(0)
        for lag in range(weights.shape[1]):
            formed = abs(sent[a, lag] - received[a, lag]) + abs(sent[b, lag] - received[b, lag])
            contrast = formed - (abs(sent[a, lag] - received[b, lag]) + abs(sent[b, lag] - received[a, lag]))
            current = current if lag else contrast
            total[swap] += (weights[a, lag] + weights[b, lag]) * (contrast - current)
    return total
