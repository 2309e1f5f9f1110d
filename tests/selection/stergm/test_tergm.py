import sys

import polars as pl
import pytest
from numpy.testing import assert_allclose

import chirplab
from chirplab import estimate_selection
from chirplab.core.errors import InputError, MissingDependencyError
from chirplab.selection.stergm.ergm_terms import ErgmTerm


def test_without_r_one_line_says_how_to_install_it(case, monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    with pytest.raises(MissingDependencyError, match=r"^[^\n]*conda install[^\n]*$"):
        estimate_selection(*case, engine="tergm")


def test_a_large_network_is_refused_before_r_starts(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    simulated = chirplab.simulate(agents=2000, weeks=8)
    with pytest.raises(InputError, match=r'8 GB.*engine="exact"'):
        estimate_selection(simulated.follows, simulated.scores, engine="tergm")


def test_terms_are_read_as_values():
    assert ErgmTerm.parse("gwesp(0.5, fixed=TRUE)") == ErgmTerm("gwesp", (("", (0.5,)), ("fixed", (True,))))
    assert ErgmTerm.parse("idegree(c(1, 2))") == ErgmTerm("idegree", (("", (1, 2)),))


@pytest.mark.parametrize(
    "text", ["gwesp(log(2))", "triangle + ttriple", "nodecov(~age)", 'Sum("edges")', "gwesp(", ""]
)
def test_anything_but_literals_is_refused(text):
    with pytest.raises(InputError, match="Cannot read the term"):
        ErgmTerm.parse(text)


@pytest.mark.external
def test_cmple_matches_the_reference_recipe(case, expected):
    table = estimate_selection(*case, methods="stergm", engine="tergm", tergm_method="CMPLE").tidy()
    assert_allclose(table["estimate"], expected["tergm_cmple"]["coef"], rtol=1e-6)
    assert_allclose(table["std_error"], expected["tergm_cmple"]["se"], rtol=1e-5)


@pytest.mark.external
@pytest.mark.parametrize(
    "terms", [[], ["twopath", "indegree", "outdegree", "nodematch(party)", "nodeicov(age)"]]
)
def test_both_engines_agree_on_a_growing_roster(churning, people, terms):
    options = {"methods": ["stergm", "persistence"], "terms": terms, "attributes": people}
    exact, in_r = (estimate_selection(*churning, engine=engine, **options) for engine in ("exact", "tergm"))
    assert in_r.table.schema == exact.table.schema
    assert in_r.table["term"].equals(exact.table["term"])
    assert_allclose(
        (in_r.table["estimate"] - exact.table["estimate"]) / exact.table["std_error"], 0, atol=0.2
    )
    assert_allclose(in_r.table["std_error"], exact.table["std_error"], rtol=0.15)
    assert_allclose(in_r.tidy("fits")["log_likelihood"], exact.tidy("fits")["log_likelihood"], atol=2)


@pytest.mark.external
def test_further_ergm_terms_find_planted_closure():
    simulated = chirplab.simulate(
        agents=80, weeks=3, ties=500, closure=0.7, popularity_spread=0, activity_spread=0
    )
    name = 'side"); stop("'
    attributes = pl.DataFrame({"agent": range(80), name: ["left", "right"] * 40})
    terms = ["gwesp(0.5, fixed=TRUE)", f"nodeofactor({name!r})"]
    options = {"methods": "stergm", "engine": "tergm", "tergm_method": "CMPLE", "attributes": attributes}
    table = estimate_selection(simulated.follows, simulated.scores, 2, terms=terms, **options).tidy()
    whole = table.filter(first_week=1, last_week=3)
    assert whole["term"][3:].to_list() == ["gwesp.OTP.fixed.0.5", f"nodeofactor.{name}.right"]
    assert whole["ci_low"][3] > 0
    assert table.filter(first_week=3)["term"].equals(whole["term"])
    with pytest.raises(InputError, match="no term 'gwesq'"):
        estimate_selection(simulated.follows, simulated.scores, terms="gwesq", **options)


@pytest.mark.external
def test_separation_is_reported_not_printed():
    follows = pl.DataFrame({"follower": range(12), "followee": [*range(1, 12), 0], "week": [1, 2] * 6})
    scores = pl.DataFrame({"agent": range(12), "week": 1, "score": [1, 5, 2, 8, 3, 9, 4, 4, 7, 1, 6, 2]})
    table = estimate_selection(follows, scores, methods="stergm", engine="tergm", tergm_method="CMPLE").tidy()
    assert table["estimate"].is_null().to_list() == [False, True, False]
    assert "Separation" in table["note"][1]


@pytest.mark.external
def test_both_engines_agree_on_undirected_ties(churning, people):
    terms = ["twopath", "nodematch(party)", "nodecov(age)"]
    options = {"methods": ["stergm", "persistence"], "terms": terms, "attributes": people, "directed": False}
    exact, in_r = (estimate_selection(*churning, engine=engine, **options) for engine in ("exact", "tergm"))
    assert in_r.table["term"].equals(exact.table["term"])
    assert_allclose(in_r.table["estimate"], exact.table["estimate"], rtol=1e-5)
    assert_allclose(in_r.table["std_error"], exact.table["std_error"], rtol=1e-3)


@pytest.mark.external
def test_a_fit_that_runs_out_of_iterations_gives_no_estimate():
    from rpy2 import robjects

    simulated = chirplab.simulate(agents=20, weeks=2, ties=60, initial_ties=0.5)
    robjects.r(
        "control.tergm <- function(seed) tergm::control.tergm(seed = seed, "
        "CMLE.ergm = ergm::control.ergm(MCMLE.maxit = 1, MCMLE.confidence = 0.999999))"
    )
    try:
        table = estimate_selection(
            simulated.follows,
            simulated.scores,
            None,
            "stergm",
            engine="tergm",
            terms="gwesp(0.5, fixed=TRUE)",
        ).tidy()
    finally:
        robjects.r("rm(control.tergm)")
    assert table["estimate"].is_null().all()
    assert "did not converge" in table["note"][0]
