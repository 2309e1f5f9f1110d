"""Influence, from ties and scores to the fits of every window and the whole period."""

from functools import partial

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import platform
from benchmarks.harness import Comparison

PUBLISHED, WINDOW = ("ols", "iv"), 8


def ours(size, methods):
    chirplab.estimate_influence(*platform("small"))
    tables = platform(size)
    return lambda: (
        chirplab.estimate_influence(*tables, WINDOW, methods).tidy()[["estimate", "std_error"]].to_numpy()
    )


def with_ties(kind):
    """The paper's ties as they are, with weights of mean 2.5, or with those and fading after four weeks."""

    def call(follows, scores):
        ties = follows.select("follower", "followee", "week")
        if kind != "plain":
            ties = ties.with_columns(weight=np.random.default_rng(0).geometric(0.4, ties.height))
        chirplab.estimate_influence(
            chirplab.ties_from_interactions(ties, 4) if kind == "fading" else ties, scores
        )

    call(*platform("small"))
    return partial(call, *platform("paper"))


def sparse_panel(follows, scores):
    """The regression's rows, with one sparse product a week for the instrument."""
    from scipy.sparse import csr_array

    n_agents, n_weeks = scores["agent"].max() + 1, scores["week"].max()
    filled = np.full((n_weeks + 1, n_agents), np.nan)
    filled[scores["week"], scores["agent"]] = scores["score"]
    filled = pl.DataFrame(filled, nan_to_null=True).fill_nan(None).fill_null(strategy="forward")
    filled = filled.fill_null(strategy="backward").to_numpy()
    follower, followee, began = (follows[name].to_numpy() for name in ("follower", "followee", "week"))
    weeks = []
    for week in range(1, n_weeks):
        made, score = began <= week, filled[week]
        ends = follower[made].astype(np.int32), followee[made].astype(np.int32)
        ties = csr_array((np.ones(made.sum(), bool), ends), shape=(n_agents, n_agents))
        reach, both = ties @ ties, np.column_stack([score, np.ones(n_agents)])
        direct = ties @ both
        two_steps = reach @ both - reach.multiply(ties) @ both - reach.diagonal()[:, None] * both
        with np.errstate(invalid="ignore", divide="ignore"):
            means = {"peer": direct[:, 0] / direct[:, 1], "instrument": two_steps[:, 0] / two_steps[:, 1]}
        own = {
            "agent": np.arange(n_agents),
            "week": week + 1,
            "change": filled[week + 1] - score,
            "own": score,
        }
        weeks.append(pl.DataFrame(own | means).filter(direct[:, 1] > 0))
    return pl.concat(weeks)


def fit_with_pyfixest(panel):
    import pyfixest

    last_week, answers = panel["week"].max(), []
    windows = [(first, first + WINDOW - 1) for first in range(1, last_week + 1, WINDOW)] + [(1, last_week)]
    models = {
        "change ~ own + peer | agent + week": panel,
        "change ~ own | agent + week | peer ~ instrument": panel.filter(pl.col("instrument").is_finite()),
    }
    for formula, rows in models.items():
        for window in windows:
            sample = rows.filter(pl.col("week").is_between(*window)).filter(pl.len().over("agent") > 1)
            terms = pl.col("change", "own", "peer")
            data = sample.with_columns(terms / terms.std()).to_pandas()
            fit = pyfixest.feols(formula, data, {"CRV1": "agent"}, fixef_rm="none", copy_data=False)
            answers += [(fit.coef()[term], fit.se()[term]) for term in ("own", "peer")]
    return np.array(answers)


def scipy_and_pyfixest(size):
    fit_with_pyfixest(sparse_panel(*platform("small")))
    tables = platform(size)
    return lambda: fit_with_pyfixest(sparse_panel(*tables))


def agree(ours, peers):
    np.testing.assert_allclose(ours, peers, atol=1e-5)


def comparisons():
    peers = {"scipy + pyfixest": partial(scipy_and_pyfixest, "paper")}
    yield Comparison("Influence, 16 OLS and IV fits", partial(ours, "paper", PUBLISHED), peers, agree, "5x")
    yield Comparison(
        "Adjusted influence", partial(ours, "paper", "adjusted"), target="2× the published fits' time"
    )
    everything = ("adjusted", *PUBLISHED)
    yield Comparison("Influence, all methods, a hub", partial(ours, "hub", everything))
    yield Comparison("Influence, all methods, ten times the size", partial(ours, "tenfold", everything))
    yield Comparison("Influence, all methods, 600 weeks", partial(ours, "long", everything))
    for kind in ("plain", "weighted", "fading"):
        target = "" if kind == "plain" else "2× the plain ties' time and memory"
        yield Comparison(f"Influence, all methods, {kind} ties", partial(with_ties, kind), target=target)
