"""Each simulated reply's choice of a parent, and its true score."""

import numpy as np

from chirplab.core.kernels import Array, kernel, task_rng
from chirplab.simulation.forum_options import ForumOptions

TO_CHOOSE = -2  # in place of a parent
VISIBLE_POSTS = 200  # a replier chooses among this many of the thread's latest posts


def write_replies(
    options: ForumOptions,
    per_point: float,
    thread: Array,
    agent: Array,
    parent: Array,
    usual: Array,
    subject: Array,
) -> tuple[Array, Array, Array]:
    """The authors, parents and true scores (about 0) of posts that come thread by thread, in time order."""
    rng, agent, parent = task_rng(options.seed, 1), agent.astype(np.int64), parent.astype(np.int64)
    shocks = (
        rng.normal(0, options.post_sd, len(thread))
        + subject[thread]
        + options.opening_offset * (parent == -1)
    )
    choice = per_point, options.popularity_spread, options.recency, options.to_opening, options.answering_back
    scoring = options.accommodation, options.branch_drift, options.branch_persistence, options.mood_sd
    _reply(thread, agent, parent, usual, shocks, np.array(choice, float), np.array(scoring, float), rng)
    return agent, parent, shocks


@kernel
def _reply(
    thread: Array,
    agent: Array,
    parent: Array,
    usual: Array,
    score: Array,
    choice: Array,
    scoring: Array,
    rng: np.random.Generator,
) -> None:
    """Fill in the parents that are to be chosen, and add to `score` all that depends on author and parent."""
    per_point, appeal_sd, recency, to_opening, answering_back = choice
    accommodation, step_sd, persistence, mood_sd = scoring
    appeal, drift = rng.normal(0, appeal_sd, len(thread)), np.zeros(len(thread))
    mood, mood_thread, opening = np.zeros(len(usual)), np.full(len(usual), -1), 0
    for post in range(len(thread)):
        if thread[post] != thread[opening]:
            opening = post
        if parent[post] == TO_CHOOSE:
            if post > opening + 1 and rng.random() < answering_back:
                parent[post], agent[post] = post - 1, agent[parent[post - 1]]
            elif rng.random() < to_opening:
                parent[post] = opening
            else:
                seen = np.arange(max(opening, post - VISIBLE_POSTS), post)
                gap = np.abs(usual[agent[post]] - score[seen])
                rates = np.cumsum(np.exp(appeal[seen] + per_point * gap - recency * np.log(post - seen)))
                parent[post] = seen[np.searchsorted(rates, rng.random() * rates[-1])]
        author = agent[post]
        if mood_thread[author] != thread[post]:
            mood[author], mood_thread[author] = rng.normal(0, mood_sd), thread[post]
        score[post] += usual[author] + mood[author]
        if parent[post] >= 0:
            drift[post] = persistence * drift[parent[post]] + rng.normal(0, step_sd)
            score[post] += drift[post] + accommodation * score[parent[post]]
