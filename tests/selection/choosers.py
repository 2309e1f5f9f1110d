"""A second simulator, unlike the package's: each agent picks its followees by a multinomial logit."""

import numpy as np
import polars as pl


def choosers(
    seed,
    agents=500,
    weeks=12,
    rate=1.0,
    selection=0.0,
    influence=0.0,
    persistence=0.3,
    extremes=0.0,
    closure=0.0,
    either_way=False,
    communities=1,
    boost=1.0,
    shock=0.0,
    posting=1.0,
    noise=0.0,
):
    """Follows and continuous scores. Closing ties and follow-backs ignore the scores."""
    rng = np.random.default_rng(seed)
    activity, appeal = np.exp(rng.normal(0, 0.8, (2, agents)))
    group, usual = rng.integers(communities, size=agents), rng.normal(0, 0.7, agents)
    nearness = np.where(group[:, None] == group, boost, 1.0).astype(np.float32) * (
        1 - np.eye(agents, dtype=np.float32)
    )
    began, score, mood = np.zeros((agents, agents), int), usual, np.zeros(communities)
    recorded = []
    for week in range(-5, weeks + 1):
        tied = began > 0
        if week >= 1:
            z = ((score - score.mean()) / score.std(ddof=1)).astype(np.float32)
            who = np.repeat(
                np.arange(agents), rng.poisson(rate * activity / activity.mean() * (3 if week == 1 else 1))
            )
            weight = nearness[who] * np.exp(selection * abs(z[who, None] - z) + extremes * abs(z)) * appeal
            closes = rng.random(len(who)) < closure * (week > 1)
            steps = (tied | tied.T if either_way else tied).astype(np.float32)
            weight[closes] = (steps[who[closes]] @ steps) * (nearness[who[closes]] > 0)
            total = np.cumsum(weight * ~tied[who], axis=1)
            whom = (total < rng.random((len(who), 1)) * total[:, -1:]).sum(axis=1)
            began[who[total[:, -1] > 0], whom[total[:, -1] > 0]] = week
            followed, fan = np.nonzero((began == week - 1) & tied & ~tied.T)
            back = rng.random(len(fan)) < 0.25
            began[fan[back], followed[back]] = week
        mood = 0.8 * mood + rng.normal(0, shock, communities)
        peers = tied @ score / tied.sum(axis=1).clip(1)
        score = (
            usual
            + persistence * (score - usual)
            + influence * peers
            + mood[group]
            + rng.normal(0, 0.7, agents)
        )
        if week >= 1:
            posted = np.flatnonzero(rng.random(agents) < posting)
            seen = 50 + 10 * (score[posted] + rng.normal(0, noise, len(posted)))
            recorded.append(pl.DataFrame({"agent": posted, "week": week, "score": seen}))
    follower, followee = np.nonzero(began)
    follows = pl.DataFrame({"follower": follower, "followee": followee, "week": began[follower, followee]})
    return follows, pl.concat(recorded)


def repliers(seed, selection, agents=80, weeks=60, rate=150):
    """Replies and scores on a busy list, where pairs keep talking and a talk moves both ends' scores."""
    rng = np.random.default_rng(seed)
    place, (activity, appeal) = rng.uniform(0, 2 * np.pi, agents), np.exp(rng.normal(0, 0.6, (2, agents)))
    affinity = np.outer(activity, appeal) * np.exp(np.cos(place[:, None] - place)) * (1 - np.eye(agents))
    usual, mood, warmth = np.cos(place), rng.normal(0, 0.7, agents), np.zeros((agents, agents))
    events, recorded = [], []
    for week in range(1, weeks + 1):
        z = (usual + mood) / (usual + mood).std()
        weight = (
            affinity * (1 + 6 * (warmth + warmth.T).clip(max=3)) * np.exp(selection * abs(z[:, None] - z))
        )
        count = rng.poisson(rate * weight / weight.sum())
        sender, receiver = np.nonzero(count)
        events.append(pl.DataFrame({"follower": sender, "followee": receiver, "week": week}))
        subject = rng.normal(0, 0.2, count.shape) * (count > 0)
        mood = 0.3 * mood + subject.sum(axis=0) + subject.sum(axis=1) + rng.normal(0, 0.7, agents)
        warmth = 0.6 * warmth + count
        recorded.append(pl.DataFrame({"agent": range(agents), "week": week, "score": usual + mood}))
    return pl.concat(events), pl.concat(recorded)
