import networkx as nx
import numpy as np
import pytest
from scipy import optimize, stats

from chirplab.structure.degree_fits import fit_degrees
from chirplab.structure.weekly import measure_structure


def test_a_planted_power_law_is_recovered():
    fit = fit_degrees(np.random.default_rng(0).zipf(2.5, 20_000))["whole"]
    assert fit.exponent == pytest.approx(2.5, abs=0.05) and fit.favours != "lognormal"


def test_a_planted_lognormal_is_recognised_and_matches_a_literal_fit():
    degrees = np.rint(np.random.default_rng(0).lognormal(1, 0.8, 100_000)).astype(int)
    fit, whole = fit_degrees(degrees).values()
    assert (whole.lowest_degree, whole.favours) == (1, "lognormal") and fit.lowest_degree > 10
    assert (whole.lognormal_mu, whole.lognormal_sigma) == pytest.approx((1, 0.8), abs=0.01)

    tail, counts = np.unique_counts(degrees[degrees >= fit.lowest_degree])

    def power_law(exponent):
        return stats.zipf.logpmf(tail, exponent) - stats.zipf.logsf(fit.lowest_degree - 1, exponent)

    def lognormal(mu, sigma):
        above = stats.lognorm(sigma, scale=np.exp(mu)).sf
        return np.log((above(tail - 0.5) - above(tail + 0.5)) / above(fit.lowest_degree - 0.5))

    exponent = optimize.minimize_scalar(lambda a: -counts @ power_law(a), bounds=(1.5, 8)).x
    mu, sigma = optimize.minimize(lambda p: -counts @ lognormal(*p), [1, 0.8], method="Nelder-Mead").x
    assert (fit.exponent, fit.lognormal_mu, fit.lognormal_sigma) == pytest.approx(
        (exponent, mu, sigma), abs=1e-3
    )
    gaps = np.repeat(power_law(exponent) - lognormal(mu, sigma), counts)
    assert fit.log_likelihood_ratio == pytest.approx(gaps.sum(), abs=1e-3)
    assert fit.p_value == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue, abs=1e-3)


def test_fits_run_only_when_asked_and_say_why_they_cannot():
    graph = nx.gn_graph(3_000, seed=0)  # every out-degree is 0 or 1
    assert "degree_fits" not in measure_structure(graph, nulls=0).details
    result = measure_structure(graph, measures=["degree_fits"])
    fitted, refused = result.tidy("degree_fits").filter(part="tail").to_dicts()
    assert result.tidy()["observed"].to_list() == [fitted["exponent"], None]
    assert 2 < fitted["exponent"] < 3.2 and "distinct degrees" in refused["note"]
