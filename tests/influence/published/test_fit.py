import json
import math
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
from linearmodels.iv import IV2SLS
from scipy import stats
from statsmodels.stats.multitest import multipletests

from chirplab import estimate_influence
from chirplab.influence.published.panel import influence_panel

PUBLISHED = ("ols", "iv")


def assert_matches_fixest(case, fits):
    table = estimate_influence(*case, 8, PUBLISHED).tidy()
    assert table.height == 2 * len(fits)
    for fit in fits:
        terms = {term: fit.pop(term) for term in ("self", "peer")}
        window = {key: fit.pop(key) for key in ("first_week", "last_week", "method")}
        for term, expected in terms.items():
            row = table.filter(**window, term=term).row(0, named=True)
            expected |= fit
            # p-values reach 1e-94, where they magnify the ninth digit of fixest's iterated errors.
            assert math.log(row["p_value"]) == pytest.approx(math.log(expected.pop("p_value")), rel=1e-6)
            assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-7, abs=0)


def test_ols_and_iv_match_fixests_stored_values(case, cases):
    assert_matches_fixest(case, json.loads((cases / "influence" / "expected.json").read_text())["influence"])


@pytest.mark.external
def test_ols_and_iv_match_fixest_on_a_panel_built_in_r(case, cases):
    folder = cases / "influence"
    script = subprocess.run(["Rscript", folder / "fit_fixest.R", folder], capture_output=True, check=True)
    assert_matches_fixest(case, json.loads(script.stdout))


def demeaned(panel):
    """The complete rows, less a literal regression on agent and week dummies."""
    rows = panel.drop_nulls().filter(pl.len().over("agent") > 1).to_pandas()
    dummies = pd.get_dummies(rows[["agent", "week"]].astype(str)).to_numpy(float)
    values = rows.drop(columns=["agent", "week"])
    return rows[["agent", "week"]].join(values - dummies @ np.linalg.lstsq(dummies, values)[0])


@pytest.mark.parametrize(("method", "fill"), [("ols", False), ("iv", True)])
def test_covariates_and_fill_match_linearmodels_on_the_exported_panel(small, covariates, method, fill):
    options = {"covariates": covariates, "fill": fill}
    panel = influence_panel(*small, **options)
    rows = demeaned(panel if method == "iv" else panel.drop("instrument"))
    peer = "[peer ~ instrument]" if method == "iv" else "peer"
    model = IV2SLS.from_formula(f"change ~ self + posts + {peer}", rows)
    expected = model.fit(cov_type="clustered", clusters=rows["agent"])
    n, agents = len(rows), rows["agent"].nunique()
    factor = np.sqrt(agents / (agents - 1) * (n - 1) / (n - 3 - rows["week"].nunique()))

    table = estimate_influence(*small, None, method, False, **options).tidy()
    terms = table["term"].to_list()
    assert terms == ["self", "peer", "posts"]
    assert table["n_obs"].to_list() == [n] * 3
    assert table["estimate"].to_numpy() == pytest.approx(expected.params[terms].to_numpy(), rel=1e-9)
    assert table["std_error"].to_numpy() == pytest.approx(expected.std_errors[terms] * factor, rel=1e-9)


def test_the_ends_of_the_anderson_rubin_set_are_where_its_test_just_rejects(case):
    rows = demeaned(influence_panel(*case))
    fit = estimate_influence(*case, None, "iv", False).tidy().row(1, named=True)
    assert fit["ar_shape"] == "interval"
    own = rows["self"]
    instrument = rows["instrument"] - own * (own @ rows["instrument"]) / (own @ own)
    for end in (fit["ar_low"], fit["ar_high"]):
        outcome = rows["change"] - end * rows["peer"]
        by_agent = (instrument * (outcome - own * (own @ outcome) / (own @ own))).groupby(rows["agent"]).sum()
        t = abs(by_agent.sum()) / np.sqrt((by_agent**2).sum())
        assert t == pytest.approx(stats.t.ppf(0.975, len(by_agent) - 1))


def test_holm_corrects_across_windows_but_not_the_whole_period(case):
    table = estimate_influence(*case, window=3).tidy()
    for _, rows in table.group_by("method", "term"):
        windows = rows.head(-1).drop_nulls("p_value")
        assert windows["p_holm"].to_numpy() == pytest.approx(
            multipletests(windows["p_value"], method="holm")[1]
        )
        assert rows["p_holm"][-1] == rows["p_value"][-1]
    assert table["p_holm"].is_null().equals(table["p_value"].is_null())


def test_an_instrument_constant_for_each_agent_is_named():
    # Agents 0–9 follow 10–19, who follow 20–29, whose scores never move.
    follows = {"follower": range(20), "followee": range(10, 30), "week": [1] * 20}
    agent, week = np.divmod(np.arange(30 * 6), 6)
    score = np.where(agent < 20, np.random.default_rng(0).normal(50, 10, len(agent)), agent + 0.1)
    table = estimate_influence(follows, {"agent": agent, "week": week + 1, "score": score}, methods=PUBLISHED)
    iv, ols = (table.tidy().filter(method=method) for method in ("iv", "ols"))
    assert iv["estimate"].to_list() == [None, None]
    assert iv["note"].str.starts_with("The instrument").all()
    assert ols["estimate"].null_count() == 0


def test_a_window_uses_the_change_into_its_first_week():
    follows = {"follower": range(20), "followee": np.roll(range(20), 1), "week": [1] * 20}
    agent, week = np.divmod(np.arange(20 * 4), 4)
    scores = {"agent": agent, "week": week + 1, "score": np.random.default_rng(0).normal(size=80)}
    table = estimate_influence(follows, scores, window=2, methods="ols").tidy()
    assert table.filter(first_week=3)["n_obs"].to_list() == [40, 40]
    panel = influence_panel(follows, scores).filter(agent=0, week=2)
    assert panel["change"].item() == scores["score"][1] - scores["score"][0]


def test_every_change_is_used_or_counted(small, covariates):
    result = estimate_influence(*small, None, PUBLISHED, covariates=covariates)
    follows, _ = small
    changes = pl.concat([follows["follower"], follows["followee"]]).n_unique() * 11
    for method, n_obs in result.tidy().filter(term="peer").select("method", "n_obs").rows():
        assert (
            n_obs + sum(n for reason, n in result.dropped.items() if method in reason.partition("(")[2])
            == changes
        )
