"""The tables of Chang et al., "LLMs generate structurally realistic social networks…", from their files."""

import json

import networkx as nx
import numpy as np
import polars as pl
import pytest

from chirplab.homophily.mixing.measure import measure_mixing
from chirplab.structure.compare.baselines import fit_baselines
from chirplab.structure.compare.networks import compare_values, describe_networks
from chirplab.structure.files.read import read_graph, read_graphs
from chirplab.structure.weekly import measure_structure

PARTY, RACE = "political affiliation", "race/ethnicity"
TABLE_C3 = {
    "Galesburg2.paj: Galesburg_friends.net": (31, 63),
    "Hi-tech.xml": (36, 91),
    "karate.xml": (34, 78),
    "prison.xml": (67, 142),
    "kaptail.xml: KAPFTS1": (39, 158),
    "kaptail.xml: KAPFTS2": (39, 223),
    "moreno_vdb/out.moreno_vdb_vdb": (31, 218),
    "moreno_highschool/out.moreno_highschool_highschool": (70, 274),
}


@pytest.fixture(scope="module")
def networks(shared_data):
    real = read_graphs(shared_data / "friendship" / "real")
    folder = shared_data / "friendship" / "generated"
    return {"real": [real[name] for name in TABLE_C3]} | {
        method: [read_graph(folder / f"{method}_gpt-3.5-turbo_{run}.adj") for run in range(30)]
        for method in ("global", "local", "sequential")
    }


@pytest.fixture(scope="module")
def personas(shared_data):
    people = json.loads((shared_data / "friendship" / "personas.json").read_text())
    table = pl.DataFrame([{"agent": agent} | person for agent, person in people.items()])
    age = pl.col("age")
    band = pl.when(age < 30).then(pl.lit("Under 30")).when(age < 60).then(pl.lit("30-59"))
    return table.with_columns(age_band=band.otherwise(pl.lit("60+")))


def printed(values):
    """The mean and standard error as the paper prints them."""
    return f"{np.mean(values):.3f} ({np.std(values) / np.sqrt(len(values)):.3f})"


def mixing(graphs, personas, by, table=None):
    return pl.concat(measure_mixing(graph, personas, by, permutations=0).tidy(table) for graph in graphs)


def test_table_c3(networks):
    sizes = [
        tuple(measure_structure(graph, measures=["nodes", "edges"], directed=False).tidy()["observed"])
        for graph in networks["real"]
    ]
    assert sizes == list(TABLE_C3.values())


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("local", ["0.180 (0.015)", "1.851 (0.016)", "0.729 (0.020)", "0.639"]),
        ("sequential", ["0.340 (0.022)", "1.685 (0.023)", "0.530 (0.027)", "0.515"]),
    ],
)
def test_table_2(networks, personas, method, expected):
    table = mixing(networks[method], personas, PARTY)
    measures = ["cross_group_ratio", "same_group_ratio", "isolation", "polarization"]
    found = [printed(table.filter(measure=name)["value"].to_numpy()) for name in measures]
    # The printed error of polarization is three times that of the 30 networks' values, so it is left out.
    assert [*found[:3], found[3].split()[0]] == expected


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("local", ["0.774 (0.015)", "0.894 (0.010)", "0.796 (0.013)", "0.755 (0.013)"]),
        ("sequential", ["0.779 (0.017)", "0.900 (0.013)", "0.804 (0.018)", "0.810 (0.016)"]),
    ],
)
def test_table_b2(networks, personas, method, expected):
    tables = (mixing(networks[method], personas, by) for by in ("gender", "age", RACE, "religion"))
    assert [
        printed(table.filter(measure="cross_group_ratio")["value"].to_numpy()) for table in tables
    ] == expected


TABLE_B3 = {
    "gender": {
        "Man": [24, "0.131 (0.003)", "0.281 (0.009)", "0.368 (0.011)"],
        "Woman": [26, "0.166 (0.004)", "0.370 (0.008)", "0.299 (0.009)"],
    },
    "age_band": {
        "Under 30": [14, "0.147 (0.005)", "0.321 (0.010)", "0.524 (0.009)"],
        "30-59": [19, "0.150 (0.004)", "0.336 (0.009)", "0.543 (0.007)"],
        "60+": [17, "0.150 (0.005)", "0.328 (0.009)", "0.541 (0.006)"],
    },
    RACE: {
        "Hispanic": [10, "0.114 (0.004)", "0.259 (0.013)", "0.426 (0.017)"],
        "White": [33, "0.160 (0.003)", "0.335 (0.008)", "0.330 (0.008)"],
    },
    "religion": {
        "Catholic": [11, "0.157 (0.006)", "0.354 (0.013)", "0.511 (0.009)"],
        "Protestant": [19, "0.163 (0.004)", "0.352 (0.010)", "0.475 (0.011)"],
        "Unreligious": [20, "0.132 (0.004)", "0.276 (0.008)", "0.487 (0.009)"],
    },
    PARTY: {
        "Democrat": [24, "0.157 (0.004)", "0.355 (0.009)", "0.189 (0.011)"],
        "Republican": [26, "0.143 (0.005)", "0.313 (0.007)", "0.210 (0.014)"],
    },
}


@pytest.mark.parametrize("by", TABLE_B3)
def test_table_b3(networks, personas, by):
    table = mixing(networks["sequential"], personas, by, "groups")
    for group, expected in TABLE_B3[by].items():
        rows = table.filter(group=group)
        columns = rows.select("scaled_degree", "degree_gini", "diversity")
        assert [rows["nodes"][0], *(printed(column.to_numpy()) for column in columns)] == expected


def test_table_b3_overall(networks):
    values = describe_networks({"sequential": networks["sequential"]}, ["density", "degree_gini"])
    found = [printed(part["value"].to_numpy()) for part in values.partition_by("measure")]
    assert found == ["0.149 (0.002)", "0.347 (0.005)"]


def with_self_ties(values, graphs):
    """The paper kept the three self-ties of its Global networks, in density and in degree."""
    others = values.filter(
        (pl.col("set") != "global") | ~pl.col("measure").is_in(["density", "scaled_degree"])
    )
    rows = [
        {"set": "global", "network": place, "measure": measure, "value": value}
        for place, graph in enumerate(graphs)
        for measure, value in [
            ("density", nx.density(graph)),
            *(("scaled_degree", k / 49) for _, k in graph.degree),
        ]
    ]
    return pl.concat([others, pl.DataFrame(rows)], how="diagonal")


@pytest.mark.slow
def test_table_b1(networks):
    assert sum(map(nx.number_of_selfloops, networks["global"])) == 3
    table = compare_values(with_self_ties(describe_networks(networks), networks["global"]), "real").tidy()
    measures = ["density", "clustering", "largest_component_share", "scaled_distance", "scaled_degree"]
    expected = {
        ("global", "difference"): ([1.311, 3.399, 17.740, 6.547, 0.914], 2.959),
        ("local", "difference"): ([0.207, 0.012, 0.378, 0.383, 0.023], 0.316),
        ("sequential", "difference"): ([0.394, 0.363, 0.378, 0.596, 0.174], 0.088),
        ("global", "ks_distance"): ([0.967, 0.933, 0.833, 0.900, 0.740], 0.967),
        ("local", "ks_distance"): ([0.525, 0.250, 0.125, 0.500, 0.265], 0.500),
        ("sequential", "ks_distance"): ([0.375, 0.325, 0.125, 0.625, 0.190], 0.342),
    }
    for (name, column), (exact, modularity) in expected.items():
        found = dict(table.filter(set=name).select("measure", column).iter_rows())
        assert [round(found[measure], 3) for measure in measures] == exact
        assert found["modularity"] == pytest.approx(modularity, abs=0.1)  # Louvain is random


def test_baselines_get_the_papers_parameters(networks):
    fitted = {name: graphs[0].graph for name, graphs in fit_baselines(networks["real"], count=1).items()}
    density = np.mean([2 * ties / (nodes * (nodes - 1)) for nodes, ties in TABLE_C3.values()])
    assert fitted == {
        "Erdős-Rényi": {"p": pytest.approx(density)},
        "Barabási-Albert": {"m": 5},
        "Watts-Strogatz": {"k": 10, "p": pytest.approx(0.15, abs=0.011)},
    }
