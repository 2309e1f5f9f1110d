"""Do agents answer posts that are like their own usual style?"""

from numbers import Real

import numpy as np
import polars as pl

from chirplab.conversation.inference import SCHEMA, Estimate, assumptions_table, counts, with_verdict
from chirplab.conversation.reply_choice.logit import fit_swaps
from chirplab.conversation.reply_choice.result import ASSUMPTIONS, NOTE, ReplyChoiceResult
from chirplab.conversation.reply_choice.swaps import TERMS, Swaps
from chirplab.conversation.threads import Threads
from chirplab.conversation.usual import UsualScores
from chirplab.core.errors import InputError, NotEstimable
from chirplab.core.executor import one_blas_thread
from chirplab.core.kernels import Array
from chirplab.core.tables import Table

HELP = "More threads in which several posts are answered, by authors who post in several threads, would help."
TOO_NOISY = "At this reliability, scorer noise would be all that sets an author's posts apart."


@one_blas_thread()
def estimate_reply_choice(posts: Table, *, reliability: float | None = None) -> ReplyChoiceResult:
    """Estimate whether, within a thread, agents answer the posts that are closest to their own usual score.

    This is a relational event model. The rate at which agent i answers post p is proportional to

        appeal(p) · exp(absdiff · |usual score(i) − score(p)| / SD + controls)

    with the SD of all post scores. Two replies in one thread are set against the same two with their parents
    swapped, which removes each post's appeal and the thread's subject. Usual scores come from the replier's
    other threads, and the gap is averaged over their uncertainty. The controls are:

    - `recency`: minus the log of how many posts back p is in the thread;
    - `contact`: i has answered p's author before;
    - `reciprocity`: p's author has answered i before;
    - `addressed`: p itself answers i;
    - `opening`: i's usual score in SDs if p opens the thread, since some authors mostly answer questions.

    Parameters
    ----------
    posts
        As for `estimate_accommodation`.
    reliability
        The share of the post scores' variance that is not scorer error. Given this, `absdiff` is corrected
        for that error, and is per SD of true scores.

    Returns
    -------
    ReplyChoiceResult
        A log rate ratio for each term, with a 95% interval. A negative `absdiff` is a taste for like posts.

    References
    ----------
    Butts, C. T. (2008). A relational event framework for social action. Sociological Methodology 38, 155–200.

    Examples
    --------
    >>> import chirplab
    >>> forum = chirplab.simulate_forum(reply_choice=-0.5)
    >>> chirplab.estimate_reply_choice(forum.posts).tidy()["verdict"][0]
    'negative'
    """
    if reliability is not None and not (isinstance(reliability, Real) and 0 < reliability <= 1):
        raise InputError(f"reliability must be above 0 and at most 1, not {reliability!r}.")
    threads = Threads.from_table(posts)
    replies, dropped = threads.replies()
    used = np.zeros(len(threads.agent), bool)
    fits: list[Estimate | str]
    try:
        swaps = find_swaps(threads, replies, reliability or 1.0)
        used[swaps.first] = used[swaps.second] = True
        fits = fit_swaps(swaps, threads)
    except NotEstimable as reason:
        fits = [str(reason)] * len(TERMS)
    size = counts(threads, np.flatnonzero(used))
    dropped["replies with no swap, or whose author has no other thread"] = len(replies) - size["n_obs"]

    rows = [
        {"method": "adjusted", "term": term} | size | ({"note": fit} if isinstance(fit, str) else fit.row())
        for term, fit in zip(TERMS, fits, strict=True)
    ]
    if isinstance(fits[0], str):
        rows[0] = with_verdict(rows[0], f"{fits[0]} {HELP}")
    else:
        rows[0] = with_verdict(rows[0], HELP, NOTE)
    settings = {"reliability": reliability and float(reliability)}
    details = {"assumptions": assumptions_table(ASSUMPTIONS)}
    return ReplyChoiceResult(pl.DataFrame(rows, SCHEMA).fill_nan(None), settings, dropped, details)


def find_swaps(threads: Threads, replies: Array, reliability: float = 1.0) -> Swaps:
    """The choice sets, with scores in standard deviations from their mean."""
    model = UsualScores(threads)
    usual, variance = model.from_other_threads()
    score, scored = threads.score.copy(), threads.score[model.scored]
    noise = (1 - reliability) * scored.var(ddof=1)
    if noise >= model.error_variance:
        raise NotEstimable(TOO_NOISY)
    # The best guess at a post's true score lies nearer its thread's mean.
    score[model.scored] -= noise / model.within_variance * model.deviation
    variance += noise * (1 - noise / model.within_variance)
    centre, sd = scored.mean(), np.sqrt(reliability) * scored.std(ddof=1)
    known = replies[np.isfinite(usual[replies])]
    return Swaps.find(threads, known, (usual - centre) / sd, variance / sd**2, (score - centre) / sd)
