"""The slope of a reply's score on its parent's: instrumented within threads, and naive."""

import numpy as np

from chirplab.conversation.accommodation.sample import NO_CONTRAST, Sample
from chirplab.conversation.inference import Estimate, Spread, degrees_of_freedom, require_clusters
from chirplab.conversation.threads import Threads
from chirplab.conversation.usual import is_strong
from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array

ROUNDING = 1e-9  # share of a sum of squares


class Regression:
    """score = slope · parent's score + controls + author effect + set effect + error.

    The controls are a depth of 1, a depth of 2 and the log of the reply's position. `known` gives the
    instrument, from the posts before each reply. With `by_author`, errors may go with the parent's author.
    """

    def __init__(self, sample: Sample, known: Array, by_author: bool = False) -> None:
        threads, replies = sample.threads, sample.replies
        self.sample, self.known, self.raw_parent = sample, known, threads.score[sample.parents]
        self.cluster = threads.stretch[sample.parents]  # keeps all replies to one post together
        self.parent_author = threads.agent[sample.parents] if by_author else None
        self.controls, depth = np.empty((0, len(replies))), threads.depth[replies]
        for control in (depth == 1, depth == 2, np.log(threads.position[replies])):
            if (cleared := self.clear(control)).any():
                self.controls = np.vstack([self.controls, cleared / np.linalg.norm(cleared)])
        self.score, self.parent = self.clear(threads.score[replies]), self.clear(self.raw_parent)
        self.instrument = self.clear(sample.instrument(self.known))
        self.slope = self._fit(self.score, self.parent[None], self.instrument[None])[0]

    def in_group(self, member: Array) -> list[Estimate]:
        """The slope among some of the replies, and among the rest. The group has its own intercept."""
        parent = self.clear(member * (self.raw_parent - self.raw_parent.mean()))
        instrument = self.clear(self.sample.instrument(member * self.known))
        rows = np.stack([self.score, parent, self.parent - parent, instrument, self.instrument - instrument])
        if (level := self.clear(member)).any():
            for row in rows:
                row -= row @ level / (level @ level) * level
        return self._fit(rows[0], rows[1:3], rows[3:])

    def clear(self, variable: Array) -> Array:
        """What the effects and the controls leave of a variable; 0 if that is only rounding."""
        values = np.subtract(variable, variable[0], dtype=float)
        before = values @ values
        self.sample.effects.absorb(values)
        values -= self.controls @ values @ self.controls
        return values * (values @ values > ROUNDING * before)

    def weighted_sum(self, weights: Array, score: Array, residual: Array) -> Estimate:
        """The estimate weights · score, whose error is weights · residual."""
        errors, squares = weights * residual * self.sample.inflation, weights**2
        by_author = None
        if (author := self.parent_author) is not None:
            by_author = Spread.of(
                np.bincount(author, errors), degrees_of_freedom(np.bincount(author, squares))
            )
        influence = np.bincount(self.cluster, errors, self.sample.threads.stretch[-1] + 1)
        degrees = degrees_of_freedom(np.bincount(self.cluster, squares))
        return Estimate(float(weights @ score), influence, degrees, by_author)

    def _fit(self, score: Array, terms: Array, instruments: Array) -> list[Estimate]:
        covariances = instruments @ terms.T
        is_singular = np.linalg.matrix_rank(covariances, rtol=ROUNDING) < len(terms)
        if is_singular or not is_strong(terms[0] * instruments[0], self.cluster):
            raise NotEstimable(NO_CONTRAST)
        weights = np.linalg.inv(covariances) @ instruments
        residual = score - weights @ score @ terms
        return [self.weighted_sum(weight, score, residual) for weight in weights]


def naive_slope(threads: Threads, replies: Array) -> Estimate:
    """Least squares with author effects alone, which credits the parent with its thread's subject."""
    author, parents = threads.agent[replies], threads.parent[replies]
    count, cluster = np.bincount(author)[author], threads.stretch[parents]
    raw = [values - values[:1] for values in (threads.score[replies], threads.score[parents])]
    score, parent = (values - np.bincount(author, values)[author] / count for values in raw)
    if parent @ parent <= ROUNDING * (raw[1] @ raw[1]):
        raise NotEstimable("No author answers posts that differ in score.")
    weights = parent / (parent @ parent)
    require_clusters(squares := np.bincount(cluster, weights**2))
    slope = float(weights @ score)
    residual = (score - slope * parent) * np.sqrt(count / np.maximum(count - 1, 1))
    return Estimate(slope, np.bincount(cluster, weights * residual), degrees_of_freedom(squares))
