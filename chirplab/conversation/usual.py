"""Authors' usual scores, learnt from other threads than the one in hand."""

import numpy as np

from chirplab.conversation.effects import AuthorEffects, find_cells
from chirplab.conversation.threads import Threads
from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array

WEAKEST_F = 10  # of a prediction or an instrument; it also takes more than this many clusters to reach
NO_USUAL_SCORES = "Too few authors show a usual score that lasts from one thread to another."


def is_strong(products: Array, cluster: Array) -> bool:
    """Whether a sum of products stands well clear of 0."""
    sums = np.bincount(cluster, products)
    return bool(sums.sum() ** 2 > WEAKEST_F * (sums @ sums))


class UsualScores:
    """Usual scores in the model score = usual score + thread's subject + error, shrunk towards the mean.

    `deviation` and `information` have a value for each of the `scored` posts: its score less its thread's
    mean, and what it adds to the precision of its author's usual score.
    """

    def __init__(self, threads: Threads) -> None:
        self.threads, self.scored = threads, np.flatnonzero(np.isfinite(threads.score))
        self.effects = effects = AuthorEffects(threads.thread[self.scored], threads.agent[self.scored])
        self.information = (effects.information / effects.cell_size)[effects.cell]
        self.deviation = threads.score[self.scored] - threads.score[self.scored[:1]]
        effects.centre(self.deviation)
        # The variance of usual scores is the mean product of one author's deviations in different threads.
        own = np.bincount(effects.cell, self.deviation)
        others = np.bincount(effects.cell_author, own)[effects.cell_author] - own
        weight = 1 / (1 + effects.author_information[effects.cell_author])
        pairs, products = weight @ (effects.information * effects.elsewhere), weight @ (own * others)
        if pairs < 1 or products <= 0:
            raise NotEstimable(NO_USUAL_SCORES)
        degrees = len(self.scored) - np.count_nonzero(np.diff(effects.row_ends, prepend=0))
        self.within_variance = self.deviation @ self.deviation / degrees
        variance = min(products / pairs, 0.99 * self.within_variance)
        self.error_variance = self.within_variance - variance
        self.ridge = self.error_variance / variance

    def from_other_half(self, half: Array) -> Array:
        """For each post, its author's departure from the mean in the threads of the other `half` (0 or 1)."""
        agent, n_units = self.threads.agent, 2 * len(self.threads.agents)
        unit = (2 * agent + half)[self.scored]
        precision = np.bincount(unit, self.information, n_units) + self.ridge
        usual = np.bincount(unit, self.deviation, n_units) / precision
        return usual[2 * agent + 1 - half] + 0 * self.threads.score

    def from_other_threads(self) -> tuple[Array, Array]:
        """For each post, the mean and variance of its author's usual score; NaN if no other thread tells."""
        threads, scored, residual = self.threads, self.scored, self.deviation.copy()
        effect = self.effects.absorb(residual, self.ridge)
        # Posts with no score have cells too. Unknown authors come first, and have no information.
        cell, first = find_cells(threads.thread, threads.agent + 1, len(threads.agents) + 1)
        author, n_cells = threads.agent[first] + 1, len(first)
        own = np.bincount(cell[scored], self.information, n_cells)
        elsewhere = np.bincount(author, own)[author] - own
        precision = np.where(elsewhere > 1e-9, elsewhere + self.ridge, np.nan)
        own_part = np.bincount(cell[scored], residual, n_cells) / precision
        usual = (effect.take(author - 1, mode="clip") - own_part)[cell]

        # Sorting into threads hides some of the authors' variance, so a regression corrects the shrinkage.
        guess = np.nan_to_num(usual[scored])
        level = guess.mean()
        self.effects.centre(guess)
        if guess @ self.deviation <= 0 or not is_strong(guess * self.deviation, threads.stretch[scored]):
            raise NotEstimable(NO_USUAL_SCORES)
        scale = guess @ self.deviation / (guess @ guess)
        return threads.score[scored].mean() + scale * (usual - level), (self.error_variance / precision)[cell]
