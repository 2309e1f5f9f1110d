"""The STERGMs as defined: every outcome of every pair, scored by the statistics of whole networks."""

from itertools import combinations, product

import numpy as np
from scipy.optimize import root
from scipy.special import logsumexp, softmax


def adjacency(follows, agents, week):
    ties = np.zeros((len(agents),) * 2, int)
    for row in follows.iter_rows(named=True):
        if row["week"] <= week < (row.get("end_week") or np.inf):
            ties[agents.index(row["follower"]), agents.index(row["followee"])] = 1
    return ties


def pair_outcomes(follows, scores, window, model="formation", further=lambda ties, z, agents: []):
    """Statistics as (pairs, 4 outcomes, terms), which outcomes are possible, and the observed totals."""

    def roster(week):
        made = follows.filter(follows["week"] <= week)
        return sorted({*made["follower"], *made["followee"]})

    score = {(agent, week): value for agent, week, value in scores.select("agent", "week", "score").rows()}
    statistics, possible, observed = [], [], 0
    for week in range(*window):
        agents, everyone = roster(week + 1), [score[agent, week] for agent in roster(window[1])]
        z = (np.array([score[agent, week] for agent in agents]) - np.mean(everyone)) / np.std(
            everyone, ddof=1
        )
        before, after = adjacency(follows, agents, week), adjacency(follows, agents, week + 1)
        target = before | after if model == "formation" else before & after
        covariates = [abs(z[:, None] - z), *further(before, z, agents)]
        covariates = np.array([np.broadcast_to(one, before.shape) for one in covariates], float)
        for i, j in combinations(range(len(agents)), 2):
            outcomes, old = list(product((0, 1), repeat=2)), np.array([before[i, j], before[j, i]])
            statistics.append(
                [[a + b, a * b, *(a * covariates[:, i, j] + b * covariates[:, j, i])] for a, b in outcomes]
            )
            possible.append((outcomes >= old if model == "formation" else outcomes <= old).all(axis=1))
            observed = observed + np.array(statistics[-1][outcomes.index((target[i, j], target[j, i]))])
    return np.array(statistics), np.array(possible), observed


def fit(statistics, possible, observed):
    """Estimates, errors and the log-likelihood."""

    def score_and_slope(theta):
        chance = softmax(np.where(possible, statistics @ theta, -np.inf), axis=1)
        mean = np.einsum("po,pot->pt", chance, statistics)
        return mean.sum(axis=0) - observed, np.einsum(
            "po,pos,pot->st", chance, statistics, statistics
        ) - mean.T @ mean

    theta = root(score_and_slope, np.zeros(len(observed)), jac=True, method="lm", tol=1e-13).x
    log_likelihood = (
        theta @ observed - logsumexp(np.where(possible, statistics @ theta, -np.inf), axis=1).sum()
    )
    return theta, np.sqrt(np.linalg.inv(score_and_slope(theta)[1]).diagonal()), log_likelihood
