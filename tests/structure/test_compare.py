import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import stats

from chirplab.core.errors import InputError
from chirplab.structure.compare.baselines import fit_baselines
from chirplab.structure.compare.networks import compare_networks
from chirplab.structure.compare.statistics import compare_values


def compared(samples, reference=None):
    rows = [
        (name, place, "m", value) for name, values in samples.items() for place, value in enumerate(values)
    ]
    schema = {"set": pl.String, "network": pl.Int64, "measure": pl.String, "value": pl.Float64}
    return compare_values(pl.DataFrame(rows, schema, orient="row"), reference)


def test_statistics_match_scipy():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(0, 1, 8), rng.normal(1, 3, 30), rng.normal(2, 0.5, 12)
    result = compared({"a": a, "b": b, "c": c}, "a")
    expected = (
        30,
        b.mean(),
        stats.sem(b),
        abs(a.mean() - b.mean()) / a.std(),
        stats.ks_2samp(a, b).statistic,
    )
    found = result.tidy().filter(set="b").select("n", "mean", "std_error", "difference", "ks_distance")
    assert found.row(0) == pytest.approx(expected)
    anova = stats.f_oneway(a, b, c, equal_var=False)
    assert result.tidy("anova").select("statistic", "p_value").row(0) == pytest.approx(tuple(anova))
    p = np.array([stats.ttest_ind(*pair, equal_var=False).pvalue for pair in ((a, b), (a, c), (b, c))])
    pairwise = result.tidy("pairwise")
    assert pairwise["p_value"].to_numpy() == pytest.approx(p)
    holm = np.minimum(np.maximum.accumulate(np.sort(p) * [3, 2, 1]), 1)
    assert pairwise.sort("p_value")["p_holm"].to_numpy() == pytest.approx(holm)


def test_sets_that_cannot_be_tested_say_why():
    result = compared(
        {"flat": [0.3, 0.1 + 0.2, 0.3], "same": [0.3] * 4, "one": [1.0, None], "wide": [0, 1, 2]}, "flat"
    )
    rows = {row["set"]: row for row in result.tidy().to_dicts()}
    assert rows["wide"]["difference"] is None and "does not vary" in rows["wide"]["note"]
    assert rows["same"]["ks_distance"] == 0
    assert rows["one"]["std_error"] is None and "undefined in 1" in rows["one"]["note"]
    assert "fewer than two values in one" in result.tidy("anova")["note"][0]
    assert result.tidy("pairwise").drop_nulls("p_holm").select("first", "second").rows() == [
        ("flat", "wide"),
        ("same", "wide"),
    ]


def test_degrees_are_pooled_and_never_tested():
    sets = {
        "stars": [nx.star_graph(4), nx.star_graph(9)],
        "rings": {"a": nx.cycle_graph(5), "b": nx.cycle_graph(6)},
    }
    result = compare_networks(sets, "rings", measures=["density", "scaled_degree"])
    assert result.tidy().filter(set="stars").select("n", "std_error").rows() == [
        (2, pytest.approx(0.1)),
        (15, None),
    ]
    assert result.tidy("anova")["p_value"].is_null().to_list() == [False, True]


def test_baselines_recover_a_small_world_and_repeat():
    reference = [nx.watts_strogatz_graph(40, 6, 0.3, seed) for seed in range(20)]
    first, again = (fit_baselines(reference, nodes=40, count=2, seed=1) for _ in range(2))
    assert first["Watts-Strogatz"][0].graph == {"k": 6, "p": pytest.approx(0.3, abs=0.05)}
    for name, (one, other) in first.items():
        assert set(one.edges) == set(again[name][0].edges) != set(other.edges)


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ({"real": nx.path_graph(3)}, "in brackets"),
        ({"real": []}, "no networks"),
        ({"a": []}, "Unknown reference"),
    ],
)
def test_bad_sets(sets, message):
    with pytest.raises(InputError, match=message):
        compare_networks(sets, "real")
