"""The conditional logit of the observed parents against the swapped ones."""

from functools import partial
from math import exp, log, sqrt

import numpy as np

from chirplab.conversation.inference import Estimate, Spread, degrees_of_freedom, require_clusters
from chirplab.conversation.reply_choice.swaps import TERMS, Swaps
from chirplab.conversation.threads import Threads
from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, bare_kernel
from chirplab.core.newton import maximise

N_TERMS = len(TERMS)
NO_SWAPS = "No two replies could have exchanged their parents: that needs threads with replies to replies."


def fit_swaps(swaps: Swaps, threads: Threads) -> list[Estimate | str]:
    """Each term's estimate, or why it has none.

    Pairs share replies, so errors are clustered: by thread, or by replier if that gives the wider interval.
    """
    if not len(swaps.first):
        raise NotEstimable(NO_SWAPS)
    stretch = threads.stretch[swaps.first]
    require_clusters(np.bincount(stretch))
    reach = np.array([np.abs(column).max() for column in swaps.contrast.T], float)
    top = maximise(partial(_likelihood, swaps.contrast), np.zeros(N_TERMS), reach)
    repliers = threads.agent[swaps.first], threads.agent[swaps.second]
    by_stretch, by_agent = (np.zeros((size, 2, N_TERMS)) for size in (stretch[-1] + 1, len(threads.agents)))
    sums = by_stretch, by_agent, np.zeros(N_TERMS)
    _add_influences(swaps.contrast, top.coefficients, top.covariance, stretch, *repliers, *sums)
    fits: list[Estimate | str] = []
    for term, ((errors, weights), (own_errors, own_weights), twice) in enumerate(
        zip(*(part.T for part in sums), strict=True)
    ):
        try:
            if term in top.faults:
                raise NotEstimable(top.faults[term])
            require_clusters(weights)
        except NotEstimable as reason:
            fits.append(str(reason))
            continue
        # Each pair is in the sums of both its repliers (Aronow, Samii and Assenova 2015).
        by_replier = Spread(sqrt(max(own_errors @ own_errors - twice, 0)), degrees_of_freedom(own_weights))
        fits.append(Estimate(top.coefficients[term], errors, degrees_of_freedom(weights), by_replier))
    return fits


@bare_kernel
def _chance_of_swap(contrast: Array, pair: int, coefficients: Array) -> tuple[float, float, float]:
    """The chance of the swapped parents, the log-odds against them, and the chance of the likelier side."""
    log_odds = 0.0
    for term in range(N_TERMS):
        log_odds += contrast[pair, term] * coefficients[term]
    odds = exp(-abs(log_odds))
    likelier = 1 / (1 + odds)
    return odds * likelier if log_odds > 0 else likelier, log_odds, likelier


def _likelihood(contrast: Array, coefficients: Array) -> tuple[float, Array, Array]:
    gradient, information = np.zeros(N_TERMS), np.zeros((N_TERMS, N_TERMS))
    value = _add_derivatives(contrast, coefficients, gradient, information)
    return value, gradient, information + np.tril(information, -1).T


@bare_kernel
def _add_derivatives(contrast: Array, coefficients: Array, gradient: Array, information: Array) -> float:
    value = 0.0
    for pair in range(len(contrast)):
        chance, log_odds, likelier = _chance_of_swap(contrast, pair, coefficients)
        value += log(likelier) + min(log_odds, 0.0)
        for term in range(N_TERMS):
            gradient[term] += chance * contrast[pair, term]
            weighted = chance * (1 - chance) * contrast[pair, term]
            for other in range(term + 1):
                information[term, other] += weighted * contrast[pair, other]
    return value


@bare_kernel
def _add_influences(
    contrast: Array,
    coefficients: Array,
    covariance: Array,
    stretch: Array,
    one: Array,
    other: Array,
    by_stretch: Array,
    by_replier: Array,
    squares: Array,
) -> None:
    """Each term's influence and weight by stretch and by replier, and the sum of its squared influences."""
    for pair in range(len(contrast)):
        chance = _chance_of_swap(contrast, pair, coefficients)[0]
        for term in range(N_TERMS):
            lever = 0.0
            for column in range(N_TERMS):
                lever += covariance[term, column] * contrast[pair, column]
            for kind, value in enumerate((chance * lever, chance * (1 - chance) * lever**2)):
                by_stretch[stretch[pair], kind, term] += value
                by_replier[one[pair], kind, term] += value
                by_replier[other[pair], kind, term] += value
            squares[term] += (chance * lever) ** 2
