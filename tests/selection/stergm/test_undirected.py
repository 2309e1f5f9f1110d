from itertools import combinations

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import chirplab
from chirplab import estimate_selection
from chirplab.core.errors import InputError
from tests.selection.literal import adjacency


def test_ties_listed_once_or_both_ways_give_the_logit_on_pairs(cases):
    folder = cases / "inputs" / "undirected-ties"
    once = pl.read_csv(folder / "once.csv").rename({"Source": "follower", "Target": "followee"})
    first, second = (
        estimate_selection(ties, pl.read_csv(folder / "scores.csv"), directed=False).tidy()
        for ties in (once, pl.read_csv(folder / "both.csv"))
    )
    assert_frame_equal(first, second)
    rows = first.filter(method="stergm")
    assert rows["term"].to_list() == ["edges", "absdiff"]
    assert_allclose([*rows["estimate"], rows["std_error"][1]], [-2.227, -0.926, 0.188], atol=5e-4)


@pytest.mark.parametrize("method", ["stergm", "persistence"])
@pytest.mark.parametrize("terms", [[], ["twopath", "nodecov(age)"]])
def test_both_models_match_statsmodels(churning, people, method, terms):
    follows, scores = churning
    x, age = scores.sort("week", "agent")["score"].to_numpy().reshape(5, 40), people["age"].to_numpy()
    ties = [np.maximum(one := adjacency(follows, list(range(40)), week), one.T) for week in range(1, 6)]
    rows = []
    for t in range(4):
        joined = follows.filter(pl.col("week") <= t + 2)
        for i, j in combinations({*joined["follower"], *joined["followee"]}, 2):
            if ties[t][i, j] == (method == "persistence"):
                further = [ties[t][i] @ ties[t][j], age[i] + age[j]] if terms else []
                rows.append([ties[t + 1][i, j], 1, abs(x[t, i] - x[t, j]), *further])
    rows = np.array(rows, float)
    fit = sm.Logit(rows[:, 0], rows[:, 1:]).fit(disp=0)
    options = {"directed": False, "standardize": False, "terms": terms, "attributes": people}
    result = estimate_selection(follows, scores, None, method, **options)
    assert_allclose(result.tidy()["estimate", "std_error"].to_numpy().T, [fit.params, fit.bse], rtol=1e-4)
    assert result.tidy("fits")["at_risk", "aic"].row(0) == pytest.approx((len(rows), fit.aic))


def test_simulated_undirected_weeks_have_as_many_ties_as_the_observed():
    platform = chirplab.simulate(agents=300, weeks=4, selection=-0.3)
    result = estimate_selection(
        platform.follows, platform.scores, None, "stergm", directed=False, goodness=30
    )
    gaps = result.tidy("goodness").filter(statistic="score_gap")
    assert gaps["observed"].sum() == result.tidy()["n_events"][0]
    assert gaps["simulated_mean"].sum() == pytest.approx(gaps["observed"].sum(), rel=0.02)
    with pytest.raises(InputError, match="indegree needs directed ties"):
        estimate_selection(platform.follows, platform.scores, directed=False, terms="indegree")
