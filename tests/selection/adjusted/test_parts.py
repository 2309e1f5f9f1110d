import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import foldnorm

import chirplab
from chirplab.core.executor import Executor
from chirplab.network.noise import KnownNoise
from chirplab.network.panel import ScoredNetwork
from chirplab.network.score_list import ScoreList
from chirplab.network.score_model import ScoreModel
from chirplab.network.weekly import WeeklyNetwork
from chirplab.selection.adjusted import timing
from chirplab.selection.adjusted.intervals import Scale, interval
from chirplab.selection.adjusted.new_ties import list_new_ties
from chirplab.selection.adjusted.pair_history import PairHistory
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.scores import WindowScores
from chirplab.selection.adjusted.swap_model import SwapFit
from chirplab.selection.adjusted.swaps import pair_up
from chirplab.selection.adjusted.true_scores import TrueScores, expected_gap


def test_expected_gap_is_the_mean_of_a_folded_normal():
    assert_allclose(
        expected_gap(np.array([-1.0, 0, -3]), np.array([4.0, 1, 0])),
        [foldnorm.mean(0.5, scale=2), foldnorm.mean(0), 3],
    )


@given(st.integers(0, 1000))
@settings(max_examples=10)
def test_a_pairs_history_is_what_its_rows_say(seed):
    sender, receiver, week = np.random.default_rng(seed).integers([0, 0, 1], [6, 6, 9], (70, 3)).T
    events = pl.DataFrame({"follower": sender, "followee": receiver, "week": week})
    network = WeeklyNetwork.from_follows(chirplab.ties_from_interactions(events, memory=2))
    i, j, t = np.indices((network.n_agents, network.n_agents, 9), np.int32).reshape(3, -1)
    i, j, t = i[i != j], j[i != j], t[i != j]
    past, agents = PairHistory.of(network).past(i, j, t), network.agents.to_numpy()
    rows = (sender == agents[i, None]) & (receiver == agents[j, None])
    assert_allclose(past.weight, (rows & (week <= t[:, None])).sum(axis=1))
    assert_allclose(past.last_week, (rows * week * (week <= t[:, None])).max(axis=1))
    assert_allclose(past.begins_next, (rows & (week == t[:, None] + 1)).any(axis=1))


def test_the_instrument_matches_a_regression_with_dummies(monkeypatch):
    monkeypatch.setattr(timing, "WEEK_SHRINKAGE", 0.0)
    monkeypatch.setattr(timing, "TIES_AT_ONCE", 30)
    platform = chirplab.simulate(agents=60, weeks=8, ties=200, posting=0.6, posts=3, noise=5)
    data = ScoredNetwork.from_tables(platform.follows, platform.scores)
    history = PairHistory.of(data.network)
    ties, _ = list_new_ties(data, history, np.arange(data.network.n_agents, dtype=np.uint64), None, [])
    sample = SwapSample(ties, swaps := pair_up(ties, history, Executor(1)), {}, {})
    scores = WindowScores.cut(ScoreList.of(data.panel), np.arange(9), 1, (1, 8))
    true = TrueScores(scores, KnownNoise.of(scores.listed), ScoreModel(0.4, 50, 0.9, 10, 2, 8), None)

    scored = np.isfinite(data.panel.observed[:8].T)
    latest = np.maximum.accumulate(np.where(scored, np.arange(8), -1), axis=1)
    noise, centred = scores.listed.spread(true.noise), scores.listed.spread(scores.centred)
    carried = np.take_along_axis(centred, np.maximum(latest, scored.argmax(axis=1)[:, None]), 1)
    cells, columns, weights, signal = [], [], [], []
    for tie, (i, j, t) in enumerate(zip(ties.follower, ties.followee, ties.week, strict=True)):
        for s in t - scores.lags[scores.lags <= t]:
            a, b = latest[[i, j], s]
            if min(a, b) >= 0:
                weight = scores.variance**2 / (true.variance + noise[[i, j], [a, b]]).prod()
                covariates = [0.5 ** abs(a - b), 0.9 ** abs(a - b), 2 * s - a - b, weight]
                columns.append([*np.eye(len(ties))[tie], *np.eye(8)[s], *covariates])
                signal.append(true.covariance()[[t - a, t - b]].prod() / true.covariance()[0] ** 2)
                cells.append((tie, s))
                weights.append(weight)
    (tie, week), columns = np.array(cells).T, np.array(columns)
    root = np.sqrt(weights * swaps.by_tie(swaps.weight, len(ties))[tie])
    z = np.zeros((len(ties), 8))
    z[tie, week] = weights * (signal - columns @ np.linalg.lstsq(root[:, None] * columns, root * signal)[0])
    sent, received, a, b = (
        carried[ties.follower],
        carried[ties.followee],
        swaps.one,
        swaps.other,
    )
    contrast = sum(
        sign * abs(sent[x] - received[y]) for sign, x, y in ((1, a, a), (1, b, b), (-1, a, b), (-1, b, a))
    )
    literal = ((z[a] + z[b]) * contrast).sum(axis=1) / np.sqrt(scores.variance)
    assert literal.std() > 0.1
    assert_allclose(timing.timing(sample, true, swaps.weight).instrument, literal, atol=1e-4)


@given(st.floats(0.01, 3), st.floats(0.01, 3), st.floats(0.01, 6), st.floats(0, 2), st.floats(0, 2))
def test_the_interval_leaves_out_zero_just_when_the_test_rejects(size, error, z, down, up):
    low, high = interval(
        SwapFit(np.array([-size]), np.array([error]), {}, -z, np.inf),
        Scale(np.exp([-down, 0, up]), np.array([3.0, 0.5, 0]), 0.1),
    )
    assert low < -size < high
    assert (high < 0) == (z > 1.96) or abs(z - 1.96) < 1e-3
