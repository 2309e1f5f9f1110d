"""The same evidence with fewer agents, or with their scores shuffled."""

from dataclasses import replace
from math import ceil

import numpy as np
import polars as pl

from chirplab.network.ids import positions
from chirplab.network.ties import PAIR
from chirplab.sensitivity.evidence import Evidence

AGENTS_IN_A_SHUFFLE = 20


def activity(evidence: Evidence) -> pl.DataFrame:
    """Each tied and scored `agent`, and its `activity`: posts where they are counted, or else scores."""
    scores = evidence.scores
    count = pl.col("n_posts").fill_null(1).sum() if "n_posts" in scores.columns else pl.len()
    counts = scores.group_by("agent", maintain_order=True).agg(activity=count)
    return counts.join(_pairs(evidence), on="agent", how="semi", maintain_order="left")


def hubs(evidence: Evidence, share: float) -> pl.Series:
    """That share of the scored agents, rounded up, who were ever tied with the most others."""
    partners = _pairs(evidence).join(evidence.scores, on="agent", how="semi").group_by("agent").len()
    return partners.sort("len", "agent", descending=[True, False])["agent"][: ceil(share * partners.height)]


def without(evidence: Evidence, agents: pl.Series) -> Evidence:
    """The agents leave with their ties and scores. Their posts only keep their places in threads."""
    follows, scores, posts = evidence.follows, evidence.scores, evidence.posts
    return replace(
        evidence,
        follows=follows.filter(~(_among(follows["follower"], agents) | _among(follows["followee"], agents))),
        scores=scores.filter(~_among(scores["agent"], agents)),
        posts=posts if posts is None else _authored_only(posts, ~_among(posts["agent"], agents)),
    )


def subgroup(evidence: Evidence, members: pl.Series) -> Evidence:
    """The ties that members make, to anyone. Undirected ties and replies count if both ends are members."""
    follows, posts = evidence.follows, evidence.posts
    kept = _among(follows["follower"], members) & (evidence.directed | _among(follows["followee"], members))
    return replace(
        evidence,
        follows=follows.filter(kept),
        posts=posts if posts is None else _authored_only(posts, _among(posts["agent"], members)),
    )


def shuffled(evidence: Evidence, rng: np.random.Generator) -> Evidence:
    """Give each agent the scores of another who is about as active, so that the data stay about as rich."""
    scores, posts = evidence.scores, evidence.posts
    counts = scores.group_by("agent", maintain_order=True).agg(pl.len(), pl.col("week").min())
    receiver = _partners(rng, counts["len"].to_numpy(), counts["week"].to_numpy())
    scores = scores.with_columns(
        counts["agent"].gather(receiver[positions(scores["agent"], counts["agent"])])
    )
    return replace(evidence, scores=scores, posts=posts if posts is None else _shuffled_posts(posts, rng))


def _shuffled_posts(posts: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """An agent's posts take its partner's scores in a random order, and again if those run out."""
    score = posts["score"].to_numpy(writable=True)
    rows = rng.permutation(np.flatnonzero(np.isfinite(score) & posts["agent"].is_not_null().to_numpy()))
    author = posts["agent"].gather(rows).rank("dense").to_numpy().astype(np.int64) - 1
    rows, author = rows[np.argsort(author, kind="stable")], np.sort(author)
    count = np.bincount(author)
    first, partner = np.cumsum(count) - count, _partners(rng, count)[author]
    score[rows] = score[rows[first[partner] + (np.arange(len(rows)) - first[author]) % count[partner]]]
    return posts.with_columns(score=pl.Series(score).fill_nan(None))


def _partners(rng: np.random.Generator, *keys: np.ndarray) -> np.ndarray:
    """A permutation with one random cycle in each block of agents who are neighbours by the `keys`."""
    count = len(keys[0])
    order, partner = np.lexsort([rng.random(count), *keys[::-1]]), np.arange(count)
    for block in np.array_split(order, max(count // AGENTS_IN_A_SHUFFLE, 1)):
        cycle = rng.permutation(block)
        partner[cycle] = np.roll(cycle, 1)
    return partner


def _pairs(evidence: Evidence) -> pl.DataFrame:
    """Each `agent` with each distinct `partner`, in either direction."""
    ties = evidence.follows.filter(pl.col("follower") != pl.col("followee"))
    return pl.concat(ties.select(agent=one, partner=other) for one, other in (PAIR, PAIR[::-1])).unique()


def _among(ids: pl.Series, agents: pl.Series) -> np.ndarray:
    return positions(ids, agents) >= 0


def _authored_only(posts: pl.DataFrame, kept: np.ndarray) -> pl.DataFrame:
    return posts.with_columns(pl.when(pl.Series(kept)).then(pl.col("agent", "score")))
