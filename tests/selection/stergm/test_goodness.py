import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import chirplab
from chirplab import estimate_selection
from chirplab.core.errors import InputError
from chirplab.network.graph import Graph
from chirplab.selection.stergm.next_week import draw_new_ties
from chirplab.selection.terms import Covariates, parse_terms


@pytest.mark.parametrize(("term", "count"), [("indegree", 150), ("twopath", 150)], ids=["thinned", "listed"])
def test_draws_have_the_models_expected_statistics(term, count):
    rng, n = np.random.default_rng(0), 400
    graph = Graph.from_ties(n, *rng.integers(n, size=(2, 2000)))
    z, ties = rng.normal(size=n), graph.to_sparse().toarray()
    further = np.broadcast_to(ties.sum(axis=0), (n, n)) if term == "indegree" else ties @ ties
    theta, gap = np.array([-7.0, 5.0, -0.4, 0.1]), abs(z[:, None] - z)
    odds = np.exp(theta[0] + theta[2] * gap + theta[3] * further) * (1 - np.eye(n))
    returned, both = odds * np.exp(theta[1]), odds * odds.T * np.exp(theta[1])
    chance = np.where(ties.T, returned / (1 + returned), (odds + both) / (1 + odds + odds.T + both)) * (
        1 - ties
    )
    at_once = both / (1 + odds + odds.T + both) * (1 - ties) * (1 - ties.T)
    expected = [
        chance.sum(),
        (chance * ties.T).sum(),
        at_once.sum(),
        (chance * gap).sum(),
        (chance * further).sum(),
    ]

    covariates = Covariates(parse_terms([term])[0], graph, z, {})
    drawn = np.array(
        [
            [len(i), (kind == 1).sum(), (kind == 2).sum(), gap[i, j].sum(), further[i, j].sum()]
            for i, j, kind in draw_new_ties(covariates, theta, count, rng)
        ]
    )
    assert (abs(drawn.mean(axis=0) - expected) < 3.5 * drawn.std(axis=0) / np.sqrt(count)).all()


def test_unequal_popularity_shows_as_misfit_in_degrees_only():
    simulated = chirplab.simulate(
        agents=400, weeks=4, activity_spread=0, popularity_spread=1.5, reciprocity=0
    )
    result = estimate_selection(simulated.follows, simulated.scores, methods="stergm", goodness=50)
    table = result.tidy("goodness")
    top = table.filter(statistic="in_degree", bin="20+").row(0, named=True)
    assert top["observed"] > 10 * (top["simulated_high"] + 1)
    kinds = table.filter(statistic="reciprocity")
    assert kinds["observed"].sum() == simulated.follows.filter(pl.col("week") > 1).height
    assert_allclose(kinds["simulated_mean"].sum(), kinds["observed"].sum(), rtol=0.01)
    assert (
        result.plot_goodness(Figure().subplots(), "reciprocity").lines[0].get_ydata().tolist()
        == kinds["observed"].to_list()
    )


def test_the_plot_shows_each_methods_ratios(case):
    result = estimate_selection(*case, window=3)
    lines = {line.get_label(): line.get_ydata() for line in result.plot(Figure().subplots()).lines}
    assert_allclose(lines["Adjusted"], result.tidy().filter(method="adjusted")["ratio"])
    with pytest.raises(InputError, match="goodness=100"):
        result.plot_goodness()
    empty = estimate_selection(*case, methods="persistence").plot(Figure().subplots())
    assert "No window" in empty.texts[0].get_text()
