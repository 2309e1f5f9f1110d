"""How fast the joint-degree chain forgets its start: python -m benchmarks.chain_mixing

For each statistic, prints the share of its distance from the chain's long-run mean that is left after
each round, and its correlation between successive draws.
"""

import numpy as np

from benchmarks.data import platform
from chirplab.network.correlation import tie_correlation
from chirplab.network.nulls.chain import Chain
from chirplab.network.panel import ScoredNetwork

SHOWN_ROUNDS = (1, 2, 3, 5, 10)
BURN_IN, DRAWS = 40, 200
SAMPLED_FOLLOWERS = 1000


def statistics(draw, observed_ties, scores):
    ties = draw.to_sparse()
    # Pairs of followees that two agents share survive the renaming of agents, so they fade slowest.
    rows = np.argsort(draw.out_degree, kind="stable")[-SAMPLED_FOLLOWERS:]
    shared = (ties[rows] @ ties[rows].T).data
    return {
        "observed ties kept": ties.multiply(observed_ties).sum(),
        "mutual ties": draw.is_mutual.sum(),
        "shared pairs of followees": (shared * (shared - 1)).sum(),
        "assortativity": tie_correlation(draw, scores, scores),
    }


def print_rows(size):
    data = ScoredNetwork.from_tables(*platform(size))
    graph = data.network.graph(data.network.n_weeks)
    scores, observed_ties = data.panel.filled[-1], graph.to_sparse()
    chain = Chain(graph, graph.out_degree, graph.in_degree, np.random.default_rng(0))
    path = [statistics(graph, observed_ties, scores)]
    path += [statistics(chain.advance(1), observed_ties, scores) for _ in range(BURN_IN + DRAWS)]
    for name in path[0]:
        values = np.array([step[name] for step in path], float)
        settled = values[BURN_IN:]
        distance = values[0] - settled.mean()
        left = [(values[rounds] - settled.mean()) / distance for rounds in SHOWN_ROUNDS]
        cells = [*left, settled.std() / abs(distance), np.corrcoef(settled[1:], settled[:-1])[0, 1]]
        print(f"| {size} | {name} | {' | '.join(f'{cell:.3f}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    print(f"| Platform | Statistic | {' | '.join(map(str, SHOWN_ROUNDS))} | Noise | Lag 1 |")
    print("|---" * (len(SHOWN_ROUNDS) + 4) + "|")
    for platform_size in ("small", "paper", "hub"):
        print_rows(platform_size)
