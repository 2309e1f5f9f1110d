"""Does an agent's score move with those of its followees?"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from chirplab.core.errors import NotEstimable, check_choices
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.core.tables import Table
from chirplab.core.windows import Window, WindowSetting, check_window, choose_windows
from chirplab.core.workers import as_executor
from chirplab.influence.adjusted.fit import fit_adjusted
from chirplab.influence.adjusted.sample import InfluenceData
from chirplab.influence.controls import with_controls
from chirplab.influence.inference import WindowFit
from chirplab.influence.published.fit import fit_published
from chirplab.influence.published.panel import RegressionPanel
from chirplab.influence.result import InfluenceResult, Task
from chirplab.network.covariates import covariate_arrays
from chirplab.network.noise import check_reliability
from chirplab.network.panel import ScoredNetwork

METHODS = ("adjusted", "ols", "iv")
CHANGES_PER_WINDOW = 500


def estimate_influence(
    follows: Table,
    scores: Table,
    window: WindowSetting = "auto",
    methods: str | Collection[str] = METHODS,
    standardize: bool = True,
    *,
    directed: bool = True,
    covariates: Table | None = None,
    controls: Table | None = None,
    fill: bool = True,
    communities: Table | None = None,
    reliability: float | None = None,
    reliability_error: float | None = None,
    executor: Executor | None = None,
) -> InfluenceResult:
    """Estimate how scores respond to the agent's own past and to its followees'.

    With X the score and P the mean of X over an agent's followees, every method fits

        X(i,t) − X(i,t−1) = self·X(i,t−1) + peer·P(i,t−1) + agent effect + week effect + error

    Parameters
    ----------
    follows
        `follower`, `followee`, `week`, and optionally `end_week` and `weight`, which weights the mean P.
    scores
        `agent`, `week`, `score`. Gaps are allowed; agents who are never scored leave, with their ties.
        "adjusted" also uses each score's `std_error`, and the `n_posts` behind it, if they are there.
    window
        Weeks in each window. "auto" takes eight, or more where scores are sparse. The whole period is fitted
        too, and comes last; None fits it alone.
    methods
        "adjusted" allows for silent weeks, noise, a slow drift, selection, short panels and shocks that
        neighbours share. "ols" and "iv" are the published estimators, which these can mislead; "iv"
        instruments P with the mean score of those two steps away.
    standardize
        Rescale by the standard deviations in each fit's sample. Samples differ, so use False to compare
        methods. Verdicts are the same either way.
    directed
        With False, each end of a tie follows the other.
    covariates
        `agent`, `week` and numeric columns, each of which becomes a term. A value of week t enters the change
        into week t; lag a covariate that the score may move. Changes that lack a value are left out.
    controls
        `agent`, `week` and the scores of other traits. Each adds the terms "self.NAME" and "peer.NAME", which
        are its own X(i,t−1) and P(i,t−1). Gaps take the last earlier score. Noise in them is not allowed for.
    fill
        For "ols" and "iv": fill silent weeks as published, with the last score and, before it, the first.
        With False, they use changes between consecutive scored weeks and means over those who were scored.
    communities
        For "adjusted": `agent` and `community`. By default they are found in the network.
    reliability
        For "adjusted": the share of the scores' variance that is not noise, such as the correlation between
        two independent scorings. By default the noise is estimated, which widens the intervals.
    reliability_error
        The standard error of a `reliability` that was measured. With it, the scores may show further noise;
        without it, `reliability` is taken as exact.
    executor
        Runs the windows; by default, local threads.

    Returns
    -------
    InfluenceResult
        One row for each method, window and term, with 95% intervals clustered by agent. An adjusted interval
        may be lopsided or infinite, and `std_error` is a finite one's width over 2 × 1.96. `p_holm` corrects
        for the number of windows, and adjusted `peer` rows have a `verdict`. A window that cannot be
        estimated has nulls and a `note`. Further tables: "guards" and "assumptions".

    Examples
    --------
    >>> import chirplab
    >>> simulated = chirplab.simulate(influence=0.2, slow_sd=6)
    >>> result = chirplab.estimate_influence(simulated.follows, simulated.scores, None, standardize=False)
    >>> peer = result.tidy().filter(method="adjusted", term="peer")
    >>> round(peer["estimate"].item(), 1), peer["verdict"].item()
    (0.2, 'positive')

    References
    ----------
    Arellano and Bover (1995), Another look at the instrumental variable estimation of error-components
    models, Journal of Econometrics 68.
    Anderson and Rubin (1949), Estimation of the parameters of a single equation in a complete system of
    stochastic equations, Annals of Mathematical Statistics 20.
    """
    methods = check_choices("method", methods, METHODS)
    window, stated = check_window(window), check_reliability(reliability, reliability_error)
    executor = as_executor(executor)
    data = ScoredNetwork.from_tables(follows, scores, directed)
    windows = choose_windows(window, _weekly_changes(data), CHANGES_PER_WINDOW)
    given, traits = (
        covariate_arrays(covariates, data.network),
        covariate_arrays(controls, data.network, "controls"),
    )
    extra = with_controls(given, traits, data.network)

    fits: dict[Task, WindowFit] = {}
    dropped = dict(data.dropped)
    if "adjusted" in methods:
        adjusted = InfluenceData.build(data, extra, communities, **stated)
        fits |= _Job(adjusted, standardize).run(executor, ["adjusted"], windows, "Adjusted influence")
        used = fits["adjusted", *windows[-1]].rows["peer"].get("n_obs", 0)
        dropped["scores that end no usable change (adjusted)"] = len(adjusted.scores) - used
        del adjusted  # before the published panel takes its memory
    if published := [method for method in methods if method != "adjusted"]:
        panel = RegressionPanel.build(data, extra, fill, "iv" in methods, executor)
        fits |= _Job(panel, standardize).run(executor, published, windows, "Published influence")
        dropped |= panel.left_out()
    settings = {
        "window": window,
        "methods": list(methods),
        "standardize": bool(standardize),
        "directed": bool(directed),
        "covariates": list(given),
        "controls": list(traits),
        "fill": bool(fill),
        "communities": "found" if communities is None else "given",
    }
    return InfluenceResult.from_fits(fits, settings | stated, dropped)


def _weekly_changes(data: ScoredNetwork) -> Array:
    """For each week, the agents who were scored in it and in the week before."""
    scored = np.isfinite(data.panel.observed)
    return (scored[1:] & scored[:-1]).sum(axis=1)


@dataclass(frozen=True)
class _Job:
    data: InfluenceData | RegressionPanel
    standardize: bool

    def run(
        self, executor: Executor, methods: list[str], windows: list[Window], label: str
    ) -> dict[Task, WindowFit]:
        tasks = [(method, *weeks) for method in methods for weeks in windows]
        longest_first = sorted(tasks, key=lambda task: task[1] - task[2])
        finished = dict(zip(longest_first, executor.map(_fit, self, longest_first, label), strict=True))
        return {task: finished[task] for task in tasks}


def _fit(job: _Job, task: Task) -> WindowFit:
    method, first_week, last_week = task
    try:
        if isinstance(job.data, InfluenceData):
            return fit_adjusted(job.data, (first_week, last_week), job.standardize)
        return WindowFit(fit_published(job.data, first_week, last_week, method == "iv", job.standardize))
    except NotEstimable as reason:
        why = {"note": str(reason)}
        return WindowFit(dict.fromkeys(job.data.terms, why), why if method == "adjusted" else None)
