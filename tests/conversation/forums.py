"""Forums for tests, which share no code with the package's simulator."""

from collections import Counter

import numpy as np
import polars as pl
from hypothesis import strategies as st

SCHEMA = {
    "post_id": pl.Int64,
    "agent": pl.Int64,
    "time": pl.Int64,
    "parent_id": pl.Int64,
    "score": pl.Float64,
}


def table(*rows):
    return pl.DataFrame(list(rows), SCHEMA, orient="row")


def plain_forum(threads=1200, agents=300, slope=lambda replier, earlier_posts: 0.0, seed=0):
    """Threads of eight posts with subjects. `slope` may depend on the replier and on its experience."""
    rng, rows, written = np.random.default_rng(seed), [], Counter()
    usual = rng.normal(size=agents)
    for _ in range(threads):
        subject, first = rng.normal(), len(rows)
        for place, agent in enumerate(rng.integers(agents, size=8).tolist()):
            score, parent = usual[agent] + subject + rng.normal(), None
            if place:
                parent = first + int(rng.integers(place))
                score += slope(agent, written[agent]) * rows[parent][4]
            written[agent] += 1
            rows.append((len(rows), agent, len(rows), parent, score))
    return table(*rows)


def tangles(most=40):
    """Tables with every fault: gaps, repeated ids, tied times, circles and missing parents."""
    ids, gap = st.integers(0, most), st.none()
    row = st.tuples(ids, st.integers(0, 4) | gap, st.integers(0, 9), ids | gap, st.integers(0, 3) | gap)
    return st.lists(row, max_size=most).map(lambda rows: table(*rows))
