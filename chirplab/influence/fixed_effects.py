"""Agent and week effects, solved exactly for an unbalanced panel."""

import numpy as np

from chirplab.core.kernels import Array
from chirplab.influence.ties import divide
from chirplab.network.score_list import ScoreList

# Week effects are fixed only up to a constant. A ridge this small picks one solution and changes no other.
RIDGE = 1e-12
AGENTS_AT_ONCE = 1024  # to stay in the processor's cache


def solve_week_effects(present: Array, departures: Array) -> Array:
    """The week effects of a regression on agent and week dummies.

    `present` marks its rows among agents × weeks. `departures` has, for each variable, the weekly sums of its
    values less their agents' means.
    """
    normal = np.diag(present.sum(axis=0) + RIDGE * (len(present) + 1))
    for first in range(0, len(present), AGENTS_AT_ONCE):
        rows = present[first : first + AGENTS_AT_ONCE].astype(float)
        normal -= (rows / rows.sum(axis=1, keepdims=True).clip(1)).T @ rows
    return np.linalg.solve(normal, departures.T).T


def group_week_effects(scores: ScoreList, group: Array) -> Array:
    """Groups × weeks of effects, fitted beside agent effects. Each group's have the mean of all scores."""
    shape = group.max() + 1, scores.shape[1]
    cell = group[scores.agent] * shape[1] + scores.week
    departures, counts = (
        np.bincount(cell, values, np.prod(shape)).reshape(shape)
        for values in (scores.less_agent_means(scores.score), None)
    )
    present, order = scores.spread(np.ones(len(scores), bool)), np.argsort(group, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(group[order])) + 1)
    effects = np.array(
        [solve_week_effects(present[one], sums) for one, sums in zip(members, departures, strict=True)]
    )
    return effects - divide((effects * counts).sum(axis=1), counts.sum(axis=1))[:, None] + scores.score.mean()
