"""The choice sets of reply choice, written out one at a time."""

from math import log

import polars as pl
from scipy.stats import foldnorm

from chirplab.conversation.reply_choice.swaps import PARTNERS, TERMS


def choice_sets(threads, replies, usual, variance, score):
    """Two rows for each swap: the terms of the parents that were chosen, and of the swapped ones."""
    agent, parent, turn = threads.agent, threads.parent, threads.turn
    answers = [
        (agent[post], agent[parent[post]], turn[post]) for post in range(len(agent)) if parent[post] >= 0
    ]

    def answered_before(one, other, reply):
        return any((by, to) == (one, other) and when < turn[reply] for by, to, when in answers)

    def terms(reply, post):
        spread = variance[reply] ** 0.5
        return [
            foldnorm.mean(abs(usual[reply] - score[post]) / spread, scale=spread),
            -log(threads.position[reply] - threads.position[post]),
            answered_before(agent[reply], agent[post], reply),
            answered_before(agent[post], agent[reply], reply),
            parent[post] >= 0 and agent[parent[post]] == agent[reply],
            usual[reply] if threads.position[post] == 0 else 0,
        ]

    rows = []
    for place, one in enumerate(replies):
        for other in replies[place + 1 :][:PARTNERS]:
            posts, repliers = {parent[one], parent[other]}, {agent[one], agent[other]}
            possible = threads.thread[one] == threads.thread[other] and max(posts) < one
            if (
                possible
                and len(posts) == len(repliers) == 2
                and not repliers & {agent[post] for post in posts}
            ):
                for chosen, first, second in [
                    (1, parent[one], parent[other]),
                    (0, parent[other], parent[one]),
                ]:
                    both = [
                        float(a) + float(b)
                        for a, b in zip(terms(one, first), terms(other, second), strict=True)
                    ]
                    rows.append([len(rows) // 2, int(threads.stretch[one]), chosen, *both])
    return pl.DataFrame(rows, ["set", "cluster", "chosen", *TERMS], orient="row")
