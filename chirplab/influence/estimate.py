"""Does an agent's score move with those of its followees?"""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real

import numpy as np

from chirplab.core.errors import InputError, NotEstimable, check_choices
from chirplab.core.executor import Executor
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.influence.adjusted.fit import fit_adjusted
from chirplab.influence.adjusted.sample import InfluenceData
from chirplab.influence.covariates import covariate_arrays
from chirplab.influence.inference import Rows
from chirplab.influence.published.fit import fit_published
from chirplab.influence.published.panel import RegressionPanel
from chirplab.influence.result import InfluenceResult, Task, WindowFit
from chirplab.network.panel import ScoredNetwork

METHODS = ("adjusted", "ols", "iv")


def estimate_influence(
    follows: Table,
    scores: Table,
    window: int | None = 8,
    methods: str | Collection[str] = METHODS,
    standardize: bool = True,
    *,
    covariates: Table | None = None,
    fill: bool = True,
    communities: Table | None = None,
    reliability: float | None = None,
    executor: Executor | None = None,
) -> InfluenceResult:
    """Estimate how scores respond to the agent's own past and to its followees'.

    With X the score and P the mean of X over an agent's followees, every method fits

        X(i,t) − X(i,t−1) = self·X(i,t−1) + peer·P(i,t−1) + agent effect + week effect + error

    Parameters
    ----------
    follows
        `follower`, `followee`, `week`, and optionally `end_week`.
    scores
        `agent`, `week`, `score`. Gaps are allowed; agents who are never scored leave, with their ties.
    window
        Weeks in each window. The whole period is fitted too, and comes last; None fits it alone.
    methods
        "adjusted" allows for silent weeks, scorer noise, selection, short panels and shocks that neighbours
        share. "ols" and "iv" are the published estimators, which these can mislead; "iv" instruments P with
        the mean score of those two steps away.
    standardize
        Rescale by the standard deviations in each fit's sample. Samples differ, so use False to compare
        methods.
    covariates
        `agent`, `week` and numeric columns, each of which becomes a term. A value of week t enters the change
        into week t; lag a covariate that the score may move. Changes that lack a value are left out.
    fill
        For "ols" and "iv": fill silent weeks as published, with the last score and, before it, the first.
        With False, they use changes between consecutive scored weeks and means over those who were scored.
    communities
        For "adjusted": `agent` and `community`. By default they are found in the network.
    reliability
        For "adjusted": the share of the scores' variance that is not scorer error, such as the correlation
        between two independent scorings. By default the noise is estimated, which widens the intervals.
    executor
        Runs the windows; by default, local threads.

    Returns
    -------
    InfluenceResult
        One row for each method, window and term, with 95% intervals clustered by agent. Adjusted intervals
        and p-values are Anderson-Rubin's: an interval may be lopsided or infinite, and `std_error` is a
        finite one's width over 2 × 1.96. `p_holm` corrects for the number of windows. A window that cannot
        be estimated has nulls and a `note`. Further tables: "guards" and "assumptions".
    """
    methods = check_choices("method", methods, METHODS)
    if reliability is not None and not (isinstance(reliability, Real) and 0 < reliability <= 1):
        raise InputError(f"reliability must be above 0 and at most 1, not {reliability!r}.")
    executor = as_executor(executor)
    data = ScoredNetwork.from_tables(follows, scores)
    windows = data.network.windows(window)
    extra = covariate_arrays(covariates, data.network)

    fits: dict[Task, WindowFit] = {}
    dropped = dict(data.dropped)
    if "adjusted" in methods:
        adjusted = InfluenceData.build(data, extra, communities)
        fits |= _Job(adjusted, standardize, reliability).run(
            executor, ["adjusted"], windows, "Adjusted influence"
        )
        used = fits["adjusted", *windows[-1]][0]["peer"].get("n_obs", 0)
        dropped["scores that end no usable change (adjusted)"] = (
            int(np.isfinite(data.panel.observed).sum()) - used
        )
    if published := [method for method in methods if method != "adjusted"]:
        panel = RegressionPanel.build(data, extra, fill, "iv" in methods, executor)
        fits |= _Job(panel, standardize, None).run(executor, published, windows, "Published influence")
        dropped |= panel.left_out()
    settings = {
        "window": window and int(window),
        "methods": list(methods),
        "standardize": bool(standardize),
        "covariates": list(extra),
        "fill": bool(fill),
        "communities": "found" if communities is None else "given",
        "reliability": reliability and float(reliability),
    }
    return InfluenceResult.from_fits(fits, settings, dropped)


@dataclass(frozen=True)
class _Job:
    data: InfluenceData | RegressionPanel
    standardize: bool
    reliability: float | None

    def run(
        self, executor: Executor, methods: list[str], windows: list[tuple[int, int]], label: str
    ) -> dict[Task, WindowFit]:
        tasks = [(method, *weeks) for method in methods for weeks in windows]
        longest_first = sorted(tasks, key=lambda task: task[1] - task[2])
        finished = dict(zip(longest_first, executor.map(_fit, self, longest_first, label), strict=True))
        return {task: finished[task] for task in tasks}


def _fit(job: _Job, task: Task) -> WindowFit:
    method, first_week, last_week = task
    try:
        if isinstance(job.data, InfluenceData):
            return fit_adjusted(job.data, first_week, last_week, job.standardize, job.reliability)
        return fit_published(job.data, first_week, last_week, method == "iv", job.standardize), {}
    except NotEstimable as reason:
        verdict = "cannot tell" if method == "adjusted" else None
        rows: Rows = {term: {"note": str(reason)} for term in job.data.terms}
        rows["peer"]["verdict"] = verdict
        return rows, {"note": str(reason)}
