from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import chirplab
from chirplab.network.graph import Graph
from chirplab.network.nulls.models import null_graphs
from chirplab.network.nulls.significance import null_summary


def as_graph(ties):
    follower, followee = np.array(sorted(ties)).T
    return Graph.from_ties(max(map(max, ties)) + 1, follower, followee)


def ties_of(graph):
    return list(zip(graph.follower.tolist(), graph.followee.tolist(), strict=True))


def constraints(ties):
    out_degree, in_degree = Counter(a for a, _ in ties), Counter(b for _, b in ties)
    return out_degree, in_degree, Counter((out_degree[a], in_degree[b]) for a, b in ties)


def every_graph_like(ties):
    wanted = out_degree, in_degree, _ = constraints(ties)
    rows = [
        [[(a, b) for b in chosen] for chosen in combinations(set(in_degree) - {a}, degree)]
        for a, degree in out_degree.items()
    ]
    candidates = ([tie for row in choice for tie in row] for choice in product(*rows))
    return {frozenset(other) for other in candidates if constraints(other) == wanted}


def draw_counts(ties, model, count):
    draws = null_graphs(as_graph(ties), model, count, np.random.default_rng(1))
    return Counter(frozenset(ties_of(draw)) for draw in draws)


tie_sets = st.sets(
    st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda t: t[0] != t[1]), min_size=1
)


@given(tie_sets)
def test_joint_degree_draws_are_simple_and_keep_their_constraints(ties):
    for draw in null_graphs(as_graph(ties), "joint_degree", 10, np.random.default_rng(0)):
        drawn = ties_of(draw)
        assert len(set(drawn)) == len(ties)
        assert all(a != b for a, b in drawn)
        assert constraints(drawn) == constraints(ties)
        assert {(b, a) for a, b in ties_of(draw.reversed)} == set(drawn)


def test_joint_degree_keeps_its_constraints_on_a_real_network(shared_data):
    edges = pl.read_csv(shared_data / "graphs" / "chirper-follows.csv")
    edges = edges.select(follower=pl.nth(0), followee=pl.nth(1))
    ties = {(a, b) for a, b in edges.rows() if a != b}
    *_, last = chirplab.null_networks(edges, count=3)
    assert constraints(last.rows()) == constraints(ties)
    assert last.n_unique() == len(ties)
    assert len(ties & set(last.rows())) < len(ties) / 2


@pytest.mark.parametrize(
    "ties",
    [
        [(0, 1), (1, 2), (2, 0), (3, 0), (3, 1), (3, 2)],  # a triangle that no exchange reverses
        [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)],
        [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (2, 4), (3, 4), (3, 0), (4, 0), (4, 1)],
        [(0, 1), (0, 2), (1, 0), (2, 3), (3, 4), (3, 1), (4, 2), (5, 0), (5, 4)],
        [(0, 3), (1, 3), (1, 4), (2, 4), (2, 5), (2, 0), (3, 5), (4, 1)],
    ],
)
def test_joint_degree_draws_are_uniform_over_every_possible_graph(ties):
    possible = every_graph_like(ties)
    counts = draw_counts(ties, "joint_degree", 4000)
    assert len(possible) > 1
    assert set(counts) == possible
    assert chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.slow
def test_the_chain_reaches_every_graph_uniformly_from_random_small_starts():
    rng = np.random.default_rng(0)
    pairs = list(permutations(range(5), 2))
    p_values = []
    for _ in range(300):
        ties = [pairs[place] for place in rng.permutation(20)[: rng.integers(4, 15)]]
        possible = every_graph_like(ties)
        if len(possible) > 1:
            counts = draw_counts(ties, "joint_degree", 60 * len(possible))
            assert set(counts) == possible
            p_values.append(chisquare(list(counts.values())).pvalue)
    assert min(p_values) > 0.01 / len(p_values)


def test_configuration_draws_follow_every_matching_of_stubs():
    ties = [(0, 1), (0, 2), (1, 2), (2, 0), (3, 2)]
    followers, followees = zip(*ties, strict=True)
    exact = Counter(
        frozenset((a, b) for a, b in zip(followers, matching, strict=True) if a != b)
        for matching in permutations(followees)
    )
    counts = draw_counts(ties, "configuration", 6000)
    assert set(counts) == set(exact)
    assert (
        chisquare([counts[graph] for graph in exact], [50 * ways for ways in exact.values()]).pvalue > 0.001
    )


@pytest.mark.parametrize("model", ["configuration", "joint_degree"])
def test_draws_keep_ids_and_depend_only_on_seed_and_ties(model):
    edges = pl.DataFrame({"follower": list("abcdefab"), "followee": list("bcdefade")})

    def draws(table, seed):
        return [set(draw.rows()) for draw in chirplab.null_networks(table, model, 5, seed)]

    assert draws(edges, 0) == draws(edges.reverse(), 0) != draws(edges, 1)
    assert {agent for draw in draws(edges, 0) for tie in draw for agent in tie} == set("abcdef")
    assert draws(edges.clear(), 0) == [set()] * 5


def test_an_unknown_model_is_refused_before_any_draw():
    with pytest.raises(ValueError, match="configuration, joint_degree"):
        chirplab.null_networks({"follower": [1], "followee": [2]}, model="random")


def test_p_value_counts_draws_as_far_as_the_observed_value_despite_rounding():
    summary = null_summary(0.1 + 0.2, [0.3, -0.3, 0.0, 0.0, np.nan])
    assert summary == {"null_mean": 0, "null_sd": pytest.approx(np.sqrt(0.06)), "p_value": 3 / 5}
