"""The replies that can be set against each other, and the weights that do so without bias.

A reply's error moves the parents of later replies, so thread effects alone would bias the slope (Nickell
1981). Each reply is therefore set only against later ones (Arellano and Bover 1995), and weighted by what was
known when it was written.
"""

from collections.abc import Callable
from math import ceil

import numpy as np

from chirplab.conversation.effects import AuthorEffects, find_cells
from chirplab.conversation.threads import Threads, in_order_of_appearance, stable_order
from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, bare_kernel, kernel, task_rng

# From a value for each post, to a value for each reply that depends only on the posts before it.
Predictor = Callable[[Array], Array]

TRIAL_REPLIES, MOST_TRIALS = 30_000, 30  # enough to fix a ratio of responses within a few per cent
NO_CONTRAST = (
    "Too few threads hold replies to different posts, so a parent cannot be told from its thread's subject."
)


class Sample:
    """Replies in sets that share a subject: a stretch of a thread, in time order.

    An author whose effect no other set can reveal is compared only with itself, in a set of its own.
    """

    def __init__(self, threads: Threads, replies: Array, author: Array) -> None:
        """`author` has a value for each reply, and says which of them share an author effect."""
        stretch, n_authors = threads.stretch[replies], int(author.max(initial=0)) + 1
        cell, first = find_cells(stretch, author, n_authors)
        linked = _on_cycles(n_authors + stretch[first], author[first])
        sets = np.where(linked[cell], stretch, len(threads.stretch) + cell)
        kept = np.flatnonzero(np.bincount(sets)[sets] > 1)
        if not len(kept):
            raise NotEstimable(NO_CONTRAST)
        sets = in_order_of_appearance(sets[kept])
        order = stable_order(sets)
        self.threads, self.replies = threads, replies[kept[order]]
        self.parents = threads.parent[self.replies]
        self.effects = effects = AuthorEffects(sets[order], in_order_of_appearance(author[kept[order]]))
        self._inverse_elsewhere = np.divide(
            1, effects.elsewhere, out=np.zeros(len(effects.elsewhere)), where=effects.elsewhere > 1e-9
        )
        # Residuals are too small by what the author's effect took from them (Bell and McCaffrey 2002).
        self.inflation = np.sqrt(1 + effects.information * self._inverse_elsewhere)[effects.cell]

    def against_later(self, known: Array) -> Array:
        """Weights that set each reply against the later ones of its set, in proportion to `known`."""
        return _against_later(known, self.effects.row_ends)

    def instrument(self, known: Array) -> Array:
        """Turn something known before each reply into an instrument that is valid under fixed effects.

        The second term undoes the set's own part in its authors' effects, as a jackknife would.
        """
        weights, cell = self.against_later(known), self.effects.cell
        return weights + (np.bincount(cell, weights) * self._inverse_elsewhere).take(cell)

    def responses(
        self, predictors: list[Predictor], disturb: Callable[[np.random.Generator], Array]
    ) -> Array:
        """Each predictor's mean covariance with the replies, if scores were only the disturbance."""
        rng, gaps = task_rng(0), 0 * self.threads.score
        trials = min(ceil(TRIAL_REPLIES / len(self.replies)), MOST_TRIALS)
        total = np.zeros(len(predictors))
        for _ in range(trials):
            values = disturb(rng) + gaps
            total += [self.against_later(predict(values)) @ values[self.replies] for predict in predictors]
        return total / trials


def _on_cycles(stretch: Array, author: Array) -> Array:
    """Which cells are left after peeling off, again and again, each author and stretch with only one."""
    count, total = np.zeros((2, stretch.max(initial=-1) + 1), np.int64)
    left = np.ones(len(stretch), bool)
    _peel(stretch, author, count, total, left)
    return left


@bare_kernel
def _peel(stretch: Array, author: Array, count: Array, total: Array, left: Array) -> None:
    for cell in range(len(stretch)):
        for node in (stretch[cell], author[cell]):
            count[node] += 1
            total[node] += cell
    for start in range(len(count)):
        leaf = start
        while count[leaf] == 1:
            last = total[leaf]
            left[last], count[leaf] = False, 0
            leaf = stretch[last] + author[last] - leaf
            count[leaf] -= 1
            total[leaf] -= last


@kernel
def _against_later(known: Array, ends: Array) -> Array:
    """The w for which w·v = Σ known · n/(n + 1) · (v − the mean of the n later v in the set)."""
    weights, start = np.empty(len(known)), 0
    for end in ends:
        owed = 0.0
        for row in range(start, end):
            later = end - 1 - row
            weights[row] = known[row] * later / (later + 1) - owed
            owed += known[row] / (later + 1)
        start = end
    return weights
