import subprocess
import sys
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from chirplab.experiments.run import generate, grow
from chirplab.generation.options import GrowOptions
from chirplab.generation.rules import build_by_rule
from chirplab.generation.turns import friendship_turns, growth_turns

CLASSICAL = ("highest-degree", "preferential", "partial-preferential")


def grown(rng, **settings):
    options = GrowOptions(**settings)
    return build_by_rule(growth_turns(options, rng), options.rule, options.weights or {}, True, rng)


def test_highest_degree_gives_the_papers_figures(tmp_path):
    experiment = grow(tmp_path, rule="highest-degree", nodes=350, links=3, sample=50, runs=30)
    edges = pl.read_parquet(tmp_path / "edges.parquet")
    assert (edges.columns, edges.height) == (["run", "follower", "followee"], 30 * (6 + 346 * 3))
    means = dict(experiment.compare().tidy().select("measure", "mean").iter_rows())
    assert means["degree_assortativity"] == pytest.approx(-0.51, abs=0.015)
    assert means["clustering"] == pytest.approx(0.51, abs=0.025)
    assert means["mean_distance"] == pytest.approx(2.46, abs=0.02)


@given(
    st.sampled_from(CLASSICAL), st.integers(7, 40), st.integers(1, 6), st.integers(6, 50), st.integers(0, 99)
)
def test_the_log_replays_to_the_network(rule, nodes, links, sample, seed):
    network = grown(np.random.default_rng(seed), rule=rule, nodes=nodes, links=links, sample=sample)
    graph = nx.complete_graph(4)
    for chooser, offered, degrees, chosen in network.decisions[
        "chooser", "offered", "degrees", "chosen"
    ].rows():
        assert chooser == len(graph) and len(set(chosen)) == min(links, chooser) and max(chosen) < chooser
        if rule != "preferential":
            assert len(set(offered)) == len(offered) == min(sample, chooser) and set(chosen) <= set(offered)
            assert degrees == [graph.degree(node) for node in offered]
        if rule == "highest-degree":
            assert sorted(graph.degree(node) for node in chosen) == sorted(degrees)[-len(chosen) :]
        graph.add_edges_from((chooser, node) for node in chosen)
    assert nx.utils.edges_equal(graph.edges, network.ties.tolist())


@pytest.mark.parametrize("rule", ["preferential", "partial-preferential"])
def test_preferential_rules_give_the_barabasi_albert_distribution(rule):
    network = grown(np.random.default_rng(0), rule=rule, nodes=20_000, links=3, sample=200)
    shares = np.bincount(np.bincount(network.ties.ravel())) / 20_000
    k = np.arange(3, 9)
    assert shares[k] == pytest.approx(2 * 3 * 4 / (k * (k + 1) * (k + 2)), abs=0.01)


def test_equal_degrees_favour_neither_a_number_nor_a_place():
    rng = np.random.default_rng(0)
    firsts = [
        grown(rng, rule="highest-degree", nodes=5, links=1).decisions.row(0, named=True) for _ in range(200)
    ]
    assert chisquare(np.bincount([row["chosen"][0] for row in firsts])).pvalue > 0.01
    assert chisquare(np.bincount([row["offered"].index(row["chosen"][0]) for row in firsts])).pvalue > 0.01


def test_every_ordered_sample_of_others_is_equally_likely():
    rng, people, counts = np.random.default_rng(0), pl.DataFrame({"agent": range(4)}), Counter()
    for _ in range(1_500):
        turns = friendship_turns(people, 2, None, rng)
        counts.update(zip(turns.chooser.tolist(), *turns.offered.T.tolist(), strict=True))
    assert len(counts) == 4 * 3 * 2 and all(len(set(turn)) == 3 for turn in counts)
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_founders_are_all_tied_and_balanced():
    network = grown(np.random.default_rng(0), rule="highest-degree", nodes=9, attribute="politics")
    assert {frozenset(tie) for tie in network.ties[:6].tolist()} == set(
        map(frozenset, combinations(range(4), 2))
    )
    assert Counter(network.people["politics"][:4]) == {"Liberal": 2, "Conservative": 2}


def test_a_returned_choice_adds_no_degree(tmp_path):
    experiment = generate(tmp_path, rule="logit", weights="same_party=3", nodes=12, friends=4, runs=1)
    graph = nx.empty_graph(12)
    for chooser, offered, degrees, chosen in experiment.decisions()[
        "chooser", "offered", "degrees", "chosen"
    ].rows():
        assert degrees == [graph.degree(node) for node in offered]
        graph.add_edges_from((chooser, node) for node in chosen)
    assert experiment.runs()["ties"].item() == graph.number_of_edges() < experiment.edges().height


@pytest.mark.slow
def test_a_hundred_thousand_nodes_grow_without_the_sdk(tmp_path):
    code = (
        "import sys; from chirplab.experiments.run import grow;"
        "grown = grow(sys.argv[1], rule='logit', weights='degree=1', nodes=100_000, runs=1);"
        "print(grown.edges().height, sorted({'openai', 'duckdb', 'matplotlib'} & set(sys.modules)))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True
    )
    assert printed.stdout == "299994 []\n"
