"""Does a reply move towards the post that it answers?"""

from contextlib import suppress
from itertools import product

import numpy as np
import polars as pl

from chirplab.conversation.accommodation.groups import by_attribute, by_experience
from chirplab.conversation.accommodation.regression import naive_slope
from chirplab.conversation.accommodation.result import (
    ASSUMPTIONS,
    GROUPS,
    GUARDS,
    NOTES,
    AccommodationResult,
)
from chirplab.conversation.accommodation.slopes import INSTRUMENTED, WITHIN, Slopes
from chirplab.conversation.inference import SCHEMA, Row, assumptions_table, counts, with_verdict
from chirplab.conversation.threads import Threads
from chirplab.core.errors import InputError, NotEstimable, check_count
from chirplab.core.executor import one_blas_thread
from chirplab.core.kernels import Array
from chirplab.core.multiplicity import holm
from chirplab.core.tables import Table

HELP = "More threads with replies to replies, by authors who post in several threads, would help."


@one_blas_thread()
def estimate_accommodation(
    posts: Table, *, attributes: Table | None = None, by: str | None = None, newcomer_posts: int = 5
) -> AccommodationResult:
    """Estimate how far a reply's score moves with that of the post that it answers.

        score(reply) = parent · score(its parent) + author effect + thread effect + controls + error

    Each reply is set against the later replies in its thread, so the thread's subject, sorting into threads
    and the choice of a parent by its score all drop out. The table has four methods:

    - "within-thread" is that slope. A subject that drifts down a branch raises it; scorer noise lowers it.
    - "instrumented" uses only the usual score of the parent's author in other threads. It is free of drift
      and noise, and less precise.
    - "adjusted", the headline, is the instrumented slope if the data show drift or the two differ. Otherwise
      it is the within-thread slope, with an interval that is widened for unseen drift and for noise.
    - "naive" has author effects alone. It takes a thread's subject for accommodation.

    Parameters
    ----------
    posts
        `post_id`, `agent`, `time` (datetimes or numbers), `parent_id` (null for a thread's first post) and
        `score` (null for a gap), in any order. Faulty links and repeated ids are counted in `dropped`.
    attributes, by
        A table with `agent`, and its column of at most eight groups. By default the groups are newcomers and
        regulars.
    newcomer_posts
        An author is a newcomer for this many of its first posts in `posts`.

    Returns
    -------
    AccommodationResult
        A row for each method, in score units, with 95% intervals clustered by thread. Further tables:
        "groups", for each group of replier and of parent, "guards" and "assumptions".

    References
    ----------
    Arellano, M. and Bover, O. (1995). Another look at the instrumental variable estimation of
    error-components models. Journal of Econometrics 68, 29–51.

    Examples
    --------
    >>> import chirplab
    >>> forum = chirplab.simulate_forum(accommodation=0.2)
    >>> chirplab.estimate_accommodation(forum.posts).tidy()["verdict"][0]
    'positive'
    """
    if attributes is not None and by is None:
        raise InputError("Name the column of attributes that holds the groups, with by.")
    newcomer_posts = check_count("newcomer_posts", newcomer_posts, 1)
    threads = Threads.from_table(posts)
    groups = by_experience(threads, newcomer_posts) if by is None else by_attribute(threads, attributes, by)
    answers, dropped = threads.replies()
    replies = answers[np.isfinite(threads.score[answers])]
    slopes = Slopes(threads, replies)

    rows = {"adjusted": _headline(slopes, threads)}
    for method in (WITHIN, INSTRUMENTED):
        if fit := slopes.fits.get(method):
            rows[method] = fit.slope.row() | counts(threads, fit.sample.replies) | {"note": NOTES[method]}
        else:
            rows[method] = counts(threads, replies[:0]) | {"note": slopes.faults[method]}
    rows["naive"] = _naive(threads, replies)
    dropped["replies with no score"] = len(answers) - len(replies)
    dropped["replies with no other to be set against (adjusted)"] = len(replies) - rows["adjusted"]["n_obs"]

    table = [{"method": method, "term": "parent"} | row for method, row in rows.items()]
    details = {
        "groups": pl.DataFrame(_by_group(slopes, threads, replies, *groups), GROUPS),
        "guards": pl.DataFrame([_guards(slopes)], GUARDS),
        "assumptions": assumptions_table(ASSUMPTIONS),
    }
    settings = {"by": by, "newcomer_posts": None if by else newcomer_posts}
    return AccommodationResult(pl.DataFrame(table, SCHEMA).fill_nan(None), settings, dropped, details)


def _headline(slopes: Slopes, threads: Threads) -> Row:
    fit = slopes.fits.get(slopes.basis)
    if fit is None:
        reasons = [slopes.objection, slopes.faults[INSTRUMENTED] if WITHIN in slopes.fits else None, HELP]
        return with_verdict(counts(threads, np.empty(0, int)), " ".join(filter(None, reasons)))
    row = slopes.adjusted(fit.slope) | counts(threads, fit.sample.replies)
    note = f"{slopes.objection} So this is the instrumented slope." if slopes.objection else NOTES["adjusted"]
    return with_verdict(row, HELP, note)


def _naive(threads: Threads, replies: Array) -> Row:
    try:
        return naive_slope(threads, replies).row() | counts(threads, replies) | {"note": NOTES["naive"]}
    except NotEstimable as reason:
        return counts(threads, replies) | {"note": str(reason)}


def _by_group(slopes: Slopes, threads: Threads, replies: Array, names: list[str], group: Array) -> list[Row]:
    """The adjusted and naive slopes for each group of replier and of parent."""
    fit, adjusted, naive = slopes.fits.get(slopes.basis), [], []
    used = fit.sample.replies if fit else replies[:0]
    of_parent = group[threads.parent]
    pair = np.where((group < 0) | (of_parent < 0), -1, len(names) * group + of_parent)
    for number, (replier, parent) in enumerate(product(names, repeat=2)):
        label, member = {"replier": replier, "parent": parent, "term": "parent"}, pair[used] == number
        naive.append(label | {"method": "naive"} | _naive(threads, replies[pair[replies] == number]))
        row = label | {"method": "adjusted"} | counts(threads, used[member])
        if fit and member.all():
            row |= slopes.adjusted(fit.slope)
        elif fit and member.any():
            with suppress(NotEstimable):
                inside, outside = fit.in_group(member)
                row |= slopes.adjusted(inside) | {"p_differs": inside.plus(outside, -1).p_value}
        adjusted.append(row)
    for column, corrected in {"p_value": "p_holm", "p_differs": "p_differs"}.items():
        for row, p in zip(
            adjusted, holm(np.array([row.get(column, np.nan) for row in adjusted])), strict=True
        ):
            row[corrected] = p if np.isfinite(p) else None
    return [with_verdict(row, HELP) for row in adjusted] + naive


def _guards(slopes: Slopes) -> Row:
    row: Row = {"basis": slopes.basis if slopes.basis in slopes.fits else None, "note": slopes.objection}
    if slopes.drift:
        row |= {"drift_slope": slopes.drift.value, "drift_p": slopes.drift.p_positive}
    return row | {"agreement_p": slopes.difference.p_value if slopes.difference else None}
