import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from chirplab.core.errors import InputError
from chirplab.homophily.dynamics import measure_dynamics

SCORES = {
    "agent": ["a", "a", "a", "b", "b", "b", "c"],
    "week": [1, 2, 5, 1, 2, 3, 2],
    "score": [10, 20, 60, 50, 40, None, 90],
}


def panel(agents, weeks, persistence, posting):
    """Between-agent variance 100 and within-agent variance 49."""
    rng = np.random.default_rng(0)
    deviation = rng.normal(0, 7, (weeks, agents))
    for week in range(1, weeks):
        deviation[week] = persistence * deviation[week - 1] + np.sqrt(1 - persistence**2) * deviation[week]
    score = 50 + rng.normal(0, 10, agents) + deviation
    week, agent = np.nonzero(rng.random(score.shape) < posting)
    return pl.DataFrame({"agent": agent, "week": week + 1, "score": score[week, agent]})


def test_only_real_scores_count():
    result = measure_dynamics(SCORES)
    assert result.tidy().select("agents", "mean", "note").rows() == [
        (2, 30, None),
        (3, 50, None),
        (0, None, "no scores"),
        (0, None, "no scores"),
        (1, 60, "only one score"),
    ]
    assert result.tidy()["sd"][1] == pytest.approx(np.std([20, 40, 90], ddof=1))
    assert result.tidy("autocorrelation").select("pairs", "mean_abs_change").rows() == [
        (2, 10),
        (0, None),
        (1, 40),
        (1, 50),
    ]
    slope = np.polyfit([1, 2, 5], [10, 20, 60], 1)[0]
    assert result.tidy("agents")["slope"].to_list() == pytest.approx([slope, -10, None])
    assert result.dropped == {"blank scores": 1}


def test_variance_split_by_hand():
    """Mean squares: 1450 / 3 within, and 1350 between, at (6 − 14/6) / 2 scores an agent."""
    between = (1350 - 1450 / 3) / (11 / 6)
    found = measure_dynamics(SCORES).tidy("variance")["value"].to_list()
    assert found[:3] == pytest.approx([between, 1450 / 3, between / (between + 1450 / 3)])


def test_short_sparse_panels_are_not_biased():
    result = measure_dynamics(panel(20_000, 6, persistence=0, posting=0.5))
    assert result.tidy("variance")["value"][:2].to_list() == pytest.approx([100, 49], rel=0.03)
    first = result.tidy("autocorrelation").row(0, named=True)
    assert (first["correlation"], first["within_correlation"]) == pytest.approx((100 / 149, 0), abs=0.015)


def test_planted_persistence_is_recovered():
    lags = measure_dynamics(panel(500, 200, persistence=0.5, posting=0.4), lags=3).tidy("autocorrelation")
    assert lags["within_correlation"].to_list() == pytest.approx([0.5, 0.25, 0.125], abs=0.025)


@pytest.mark.parametrize("rows", [0, 1, 3, 7])
def test_constant_and_tiny_panels_give_reasons(rows):
    result = measure_dynamics(pl.DataFrame(SCORES).head(rows).with_columns(score=pl.col("week") * 0 + 0.1))
    variance, lags = result.tidy("variance"), result.tidy("autocorrelation")
    assert variance["value"][2] is None and variance["note"][2]
    assert lags["correlation"].is_null().all() and lags["within_correlation"].is_null().all()
    assert not lags["note"].has_nulls()
    for draw in (result.plot, result.plot_agents):
        assert draw(Figure().subplots()).has_data() == (rows > 0)


def test_the_heat_map_ranks_by_posts_and_can_hide_names():
    result = measure_dynamics(SCORES, {"agent": ["a", "b", "c"], "posts": [5, 1, 9]}, most_active=2)
    ax = result.plot_agents(Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c", "a"]
    assert ax.collections[0].get_array().tolist() == [[None, 90, None, None, None], [10, 20, None, None, 60]]
    hidden = result.plot_agents(Figure().subplots(), show_names=False)
    assert not {"a", "c"} & {label.get_text() for label in hidden.get_yticklabels()}
    with pytest.raises(InputError, match="same ids"):
        measure_dynamics(SCORES, {"agent": ["z"], "posts": [5]})
