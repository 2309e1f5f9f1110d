"""Attributes and ties that are not plain follows, from the load to the report."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

from chirplab import InputError, Study

GRAPH = nx.gnp_random_graph(24, 0.25, 0, directed=True)


def mixing_study(tmp_path, **columns):
    pl.DataFrame(list(GRAPH.edges), ["follower", "followee"], orient="row").with_columns(week=1).write_csv(
        tmp_path / "follows.csv"
    )
    rows = [["agent", *columns], *zip(GRAPH, *columns.values(), strict=True)]
    (tmp_path / "agents.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    study = Study(tmp_path / "study")
    study.load(follows=tmp_path / "follows.csv", agents=tmp_path / "agents.csv")
    return study


def assortativity(study, name):
    return study.result(f"mixing-{name}").tidy().filter(measure="assortativity")["value"].item()


def by_networkx(values, coefficient=nx.attribute_assortativity_coefficient):
    graph = GRAPH.subgraph(values).copy()
    nx.set_node_attributes(graph, values, "x")
    return pytest.approx(coefficient(graph, "x"))


def test_mixing_asks_whether_numbers_are_codes(tmp_path):
    codes = {node: node % 3 + 1 for node in GRAPH}
    study = mixing_study(tmp_path, party=codes.values(), rating=codes.values())
    with pytest.raises(InputError, match="--mixing party:groups"):
        study.analyze(only="mixing", mixing="party")
    study.analyze(only="mixing", mixing=["party:groups", "rating:number"], nulls=0)
    assert assortativity(study, "party") == by_networkx(codes)
    assert assortativity(study, "rating") == by_networkx(codes, nx.numeric_assortativity_coefficient)


def test_a_bare_na_is_missing_and_a_quoted_one_is_a_group(tmp_path):
    study = mixing_study(tmp_path, bare=['"x"', '"y"', "NA"] * 8, quoted=['"x"', '"y"', '"NA"'] * 8)
    study.analyze(only="mixing", mixing=["bare", "quoted"], nulls=0)
    assert assortativity(study, "bare") == by_networkx({node: node % 3 for node in GRAPH if node % 3 < 2})
    assert assortativity(study, "quoted") == by_networkx({node: node % 3 for node in GRAPH})


@pytest.mark.slow
@pytest.mark.parametrize("undirected", [False, True])
def test_a_study_of_contacts_says_what_a_tie_is(tmp_path, undirected):
    rng = np.random.default_rng(0)
    contacts = np.array(GRAPH.edges)[rng.integers(GRAPH.size(), size=400)]
    pl.DataFrame(contacts, ["follower", "followee"]).with_columns(
        time=pl.datetime(2024, 1, 1) + pl.duration(hours=pl.int_range(400) * 2)
    ).write_csv(tmp_path / "contacts.csv")
    scores = {"agent": list(GRAPH) * 5, "week": np.repeat(range(1, 6), 24), "score": rng.normal(size=120)}
    pl.DataFrame(scores).write_csv(tmp_path / "scores.csv")
    study = Study(tmp_path / "study")
    logs = {"follows": tmp_path / "contacts.csv", "scores": tmp_path / "scores.csv"}
    study.load(**logs, ties="interactions", tie_memory=2, undirected=undirected)
    study.analyze(nulls=5, only=["homophily", "structure", "drawings"])
    page = study.report().read_text()
    assert "tied its sender to its receiver for 2 weeks" in page and "count each tie once" in page
    assert ("Ties have no direction" in page) == undirected
    assert ("permutation" in study.result("homophily").settings["null_models"]) != undirected
    assert study.result("structure").tidy()["week"].max() == 5
    exported = nx.read_graphml(study.export(tmp_path / "week.graphml"))
    assert exported.is_directed() != undirected and exported.size("weight") == 400 - 3 * 84
