"""Goodness of fit: simulate each next week from the formation STERGM, and compare the new ties."""

import numpy as np
import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, task_rng
from chirplab.core.windows import Window
from chirplab.network.nulls.significance import null_summary
from chirplab.selection.fits import WindowFit
from chirplab.selection.stergm.model import Stergm
from chirplab.selection.stergm.next_week import BOTH_WAYS, FOLLOW_BACK, draw_new_ties
from chirplab.selection.terms import TWOPATH

MAX_NODES_WITH_TWOPATH = 3_000
TOO_LARGE = f"With twopath, simulation lists every pair, so it stops at {MAX_NODES_WITH_TWOPATH:,} agents."
DEGREE_BINS = (0, 1, 2, 3, 5, 10, 20)
GAP_BINS = (0, 0.25, 0.5, 1, 1.5, 2, 3)  # standard deviations
DEGREES = ("0", "1", "2", "3–4", "5–9", "10–19", "20+")
GAPS = ("0–0.25", "0.25–0.5", "0.5–1", "1–1.5", "1.5–2", "2–3", "3+")
BINS = {
    "out_degree": DEGREES,
    "in_degree": DEGREES,
    "reciprocity": ("one way", "follow-back", "both ways at once"),
    "score_gap": GAPS,
}
SCHEMA = pl.Schema(
    {
        "first_week": pl.Int64,
        "last_week": pl.Int64,
        "statistic": pl.String,
        "bin": pl.String,
        "observed": pl.Int64,
    }
    | dict.fromkeys(("simulated_mean", "simulated_low", "simulated_high", "p_value"), pl.Float64)
    | {"note": pl.String}
)


def goodness_of_fit(
    stergm: Stergm, windows: list[Window], fits: list[WindowFit], simulations: int, executor: Executor
) -> pl.DataFrame:
    """Counts summed over each window's steps, with the central 95% of their simulated values.

    The degrees count agent-weeks by their number of new ties; the other statistics count new ties.
    Undirected ties have no reciprocity, and one degree, which is listed as `out_degree`.
    """
    too_large = [
        window
        for window in windows
        if TWOPATH in stergm.terms and stergm.history.network.n_nodes(window[1]) > MAX_NODES_WITH_TWOPATH
    ]
    tasks = [
        (window, week, fit.inference.estimate, simulations)
        for window, fit in zip(windows, fits, strict=True)
        if fit.inference is not None and window not in too_large
        for week in range(*window)
    ]
    totals: dict[Window, Array] = {}
    for task, counts in zip(
        tasks, executor.map(_simulate_step, stergm, tasks, "Simulating new ties"), strict=True
    ):
        totals[task[0]] = totals.get(task[0], 0) + counts
    labels = [(statistic, label) for statistic, bins in BINS.items() for label in bins]
    rows: list[tuple[object, ...]] = []
    for window, fit in zip(windows, fits, strict=True):
        for place, label in enumerate(labels):
            if window not in totals:
                rows.append(
                    (
                        *window,
                        *label,
                        None,
                        None,
                        None,
                        None,
                        None,
                        TOO_LARGE if window in too_large else fit.note,
                    )
                )
                continue
            observed, simulated = totals[window][0, place], totals[window][1:, place]
            low, high = np.quantile(simulated, [0.025, 0.975])
            p_value = null_summary(observed, simulated)["p_value"]
            rows.append((*window, *label, observed, simulated.mean(), low, high, p_value, None))
    table = pl.DataFrame(rows, schema=SCHEMA, orient="row")
    if stergm.history.network.directed:
        return table
    return table.filter(pl.col("statistic").is_in(["out_degree", "score_gap"]))


def _simulate_step(stergm: Stergm, task: tuple[Window, int, Array, int]) -> Array:
    """The observed counts, then those of each simulation."""
    window, week, theta, simulations = task
    covariates = stergm.covariates(week, window)
    if not covariates.graph.n_nodes:
        return np.zeros((1 + simulations, sum(map(len, BINS.values()))), int)
    z = covariates.score if stergm.standardize else covariates.score / (covariates.score.std(ddof=1) or 1)
    follower, followee = stergm.history.ties.changed("formation", week)
    n_nodes = covariates.graph.n_nodes
    at_once = np.isin(
        follower.astype(np.int64) * n_nodes + followee, followee.astype(np.int64) * n_nodes + follower
    )
    kind = FOLLOW_BACK * covariates.are_tied(followee, follower) + BOTH_WAYS * at_once
    drawn = draw_new_ties(covariates, theta, simulations, task_rng(stergm.seed, *window, week))
    counts = np.array([_counts(z, follower, followee, kind), *(_counts(z, *ties) for ties in drawn)])
    if not covariates.directed:
        counts[:, -len(GAPS) :] //= 2  # each tie was counted both ways
    return counts


def _counts(z: Array, follower: Array, followee: Array, kind: Array) -> Array:
    def binned(values: Array, bins: tuple[float, ...]) -> Array:
        return np.bincount(np.searchsorted(bins, values, "right") - 1, minlength=len(bins))

    degrees = [binned(np.bincount(end, minlength=len(z)), DEGREE_BINS) for end in (follower, followee)]
    return np.concatenate(
        [*degrees, np.bincount(kind, minlength=3), binned(np.abs(z[follower] - z[followee]), GAP_BINS)]
    )
