"""How much of the within-thread slope a subject that drifts down the branches would explain.

Accommodation passes through the parent's score alone. A drifting subject also makes a reply resemble the rest
of its branch. That resemblance is measured, and turned into a slope by the ratio which a simulated drift down
the same trees gives.
"""

import numpy as np

from chirplab.conversation.accommodation.predictors import free_of_moods
from chirplab.conversation.accommodation.regression import Regression
from chirplab.conversation.accommodation.sample import Predictor
from chirplab.conversation.inference import Estimate
from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, kernel

PERSISTENCE = 0.8  # share of the drift that a reply takes over from its parent
ANCESTORS = 8  # how far up a branch reaches
SHRINKAGE = 5  # posts; keeps large branches from drowning small ones
NO_BRANCHES = "The threads have too few branches to show whether their subjects drift."


def slope_from_drift(fit: Regression, predict: Predictor, departure: Array) -> Estimate:
    """`predict` made the fit's instrument. `departure` is each post's score less its author's usual one."""
    sample, threads = fit.sample, fit.sample.threads
    branch = free_of_moods(
        sample, lambda values: _branch_excess(values, threads.parent, threads.position)[sample.replies]
    )
    instrument, strength = fit.clear(sample.instrument(branch(departure))), fit.instrument @ fit.parent
    overlap = instrument @ fit.parent / strength
    in_slope, in_branch = sample.responses(
        [predict, branch], lambda rng: _walk_down(rng.standard_normal(len(departure)), threads.parent)
    )
    beyond_parent = in_branch - overlap * in_slope
    if not (in_slope / strength > 0 and beyond_parent > 1e-3 * abs(in_branch)):
        raise NotEstimable(NO_BRANCHES)
    weights = (instrument - overlap * fit.instrument) * (in_slope / strength / beyond_parent)
    return fit.weighted_sum(weights, fit.score, fit.score - fit.slope.value * fit.parent)


@kernel
def _walk_down(steps: Array, parent: Array) -> Array:
    for post in range(len(steps)):
        if parent[post] >= 0:
            steps[post] += PERSISTENCE * steps[parent[post]]
    return steps


@kernel
def _branch_excess(values: Array, parent: Array, position: Array) -> Array:
    """For each reply, how far the earlier posts of its branch stand above those of the usual branch.

    Each ancestor adds the shrunken mean, about the thread's mean, of the posts at or below it so far.
    """
    excess, total, count = np.zeros(len(values)), np.zeros(len(values)), np.zeros(len(values))
    thread_total = thread_count = all_totals = all_counts = 0.0
    for post in range(len(values)):
        if position[post] == 0:
            thread_total = thread_count = all_totals = all_counts = 0.0
        if thread_count:
            mean, above = thread_total / thread_count, parent[post]
            excess[post] = (mean * all_counts - all_totals) / thread_count
            for _ in range(ANCESTORS):
                if above >= 0:
                    excess[post] += (total[above] - mean * count[above]) / (count[above] + SHRINKAGE)
                    above = parent[above]
        if np.isfinite(values[post]):
            thread_total, thread_count, above = thread_total + values[post], thread_count + 1, post
            for _ in range(ANCESTORS):
                if above >= 0:
                    old = count[above] / (count[above] + SHRINKAGE)
                    new = (count[above] + 1) / (count[above] + 1 + SHRINKAGE)
                    all_totals += new * (total[above] + values[post]) - old * total[above]
                    all_counts += new * (count[above] + 1) - old * count[above]
                    total[above] += values[post]
                    count[above] += 1
                    above = parent[above]
    return excess
