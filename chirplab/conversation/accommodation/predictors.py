"""What the posts before a reply say of how far its parent stands out in the thread."""

import numpy as np

from chirplab.conversation.accommodation.sample import Predictor, Sample
from chirplab.conversation.effects import find_cells
from chirplab.core.kernels import Array, bare_kernel, kernel


def first_stage(sample: Sample, values: Array) -> Predictor:
    """The blend of two contrasts in `values` that best foretells how far a parent stands above later ones.

    They set the parent against the parents of earlier replies, and against all earlier posts.
    """
    threads, ends = sample.threads, sample.effects.row_ends

    def contrasts(values: Array) -> Array:
        own, posts_before = values[sample.parents], _earlier_means(values, threads.thread)[sample.replies]
        return np.stack([_above_earlier(own, ends), own - posts_before])

    above_later, weight = _above_later(threads.score[sample.parents], ends)
    known = contrasts(values)
    blend = np.linalg.lstsq(known * weight @ known.T, known @ (weight * above_later))[0]
    return lambda values: blend @ contrasts(values)


def free_of_moods(sample: Sample, predict: Predictor) -> Predictor:
    """Add as much of the replier's own earlier posts as makes authors' moods cancel.

    A mood is an author's departure from its usual score throughout one thread. Where two authors take turns,
    moods would otherwise pass for moving apart.
    """
    threads = sample.threads
    cell, first = find_cells(threads.thread, threads.agent + 1, len(threads.agents) + 1)

    def own_posts(values: Array) -> Array:
        excess = _earlier_means(values, cell) - _earlier_means(values, threads.thread)
        return np.nan_to_num(excess[sample.replies])

    bias, remedy = sample.responses([predict, own_posts], lambda rng: rng.standard_normal(len(first))[cell])
    return (lambda values: predict(values) - bias / remedy * own_posts(values)) if remedy > 1 else predict


def _earlier_means(values: Array, group: Array) -> Array:
    """For each post, the mean of the known values before it in its group; NaN if there are none."""
    means, (total, count) = np.empty(len(values)), np.zeros((2, group.max() + 1))
    _fill_earlier_means(values, group, total, count, means)
    return means


@bare_kernel
def _fill_earlier_means(values: Array, group: Array, total: Array, count: Array, means: Array) -> None:
    for post in range(len(values)):
        means[post] = total[group[post]] / count[group[post]]
        if np.isfinite(values[post]):
            total[group[post]] += values[post]
            count[group[post]] += 1


@kernel
def _above_earlier(values: Array, ends: Array) -> Array:
    above, start = np.zeros(len(values)), 0
    for end in ends:
        total = values[start]
        for row in range(start + 1, end):
            above[row] = values[row] - total / (row - start)
            total += values[row]
        start = end
    return above


@kernel
def _above_later(values: Array, ends: Array) -> tuple[Array, Array]:
    """Each value less the mean of the later ones in its set, and the precision of that difference."""
    above, weight, start = np.zeros(len(values)), np.zeros(len(values)), 0
    for end in ends:
        total = values[end - 1]
        for row in range(end - 2, start - 1, -1):
            later = end - 1 - row
            above[row], weight[row] = values[row] - total / later, later / (later + 1)
            total += values[row]
        start = end
    return above, weight
