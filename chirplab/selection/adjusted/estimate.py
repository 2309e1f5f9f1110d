"""Adjusted selection: do agents tie when their scores happen to be closer than usual?

    odds of a new tie i→j in week t + 1
        =  sender(i,t) · receiver(j,t) · affinity(i,j) · exp(θ·|X(i,t) − X(j,t)| + controls)

X is the true score. `adjusted` leaves the lasting affinity free; `association` takes it to be the same for
all pairs. The steps, in order:

1. List the new ties (`new_ties`).
2. Set two ties of one week against the pair with their followees swapped (`swaps`). The sender and receiver
   effects cancel (Jochmans 2018, Semiparametric analysis of network formation).

Then, in each window (`window`):

3. Find each pair's expected true gap from its noisy and stale scores (`true_scores`).
4. Build an instrument from the timing of the ties, in which the affinity cancels (`timing`).
5. Solve the logit of swaps with that instrument, with errors for shared ties and agents (`swap_model`).
6. Widen the interval for doubt about the noise (`intervals`).
"""

from dataclasses import dataclass, replace

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.core.windows import Window
from chirplab.network.communities import fingerprints
from chirplab.network.graph import Graph
from chirplab.network.noise import KnownNoise
from chirplab.network.panel import ScoredNetwork, ScorePanel
from chirplab.network.score_list import ScoreList
from chirplab.selection.adjusted.diagnostics import Diagnostics, Guard, describe_noise, describe_staleness
from chirplab.selection.adjusted.new_ties import list_new_ties
from chirplab.selection.adjusted.pair_history import PairHistory
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.scores import WindowScores, usual_spacing, weeks_with_data
from chirplab.selection.adjusted.swaps import pair_up
from chirplab.selection.adjusted.true_scores import TrueScores
from chirplab.selection.adjusted.window import MIN_TIES, WindowEstimator
from chirplab.selection.fits import ONE_WEEK, WindowFit
from chirplab.selection.terms import Term

SWAP_METHODS: tuple[str, ...] = ("adjusted", "association")
MODELLED_SCORES = 40_000  # enough to fit the model of the scores, unless the ties are many more
TOO_FEW = (
    "Only {} new ties joined agents who had been scored before and could be compared with others of their "
    f"week; the model needs {MIN_TIES}."
)


@dataclass(frozen=True)
class AdjustedOptions:
    methods: tuple[str, ...]
    standardize: bool
    carry: int | None
    reliability: float | None
    reliability_error: float | None


@dataclass(frozen=True, eq=False)
class _WholePeriod:
    """What the windows share. `shuffled` lists the agents in an order that does not depend on their ids."""

    sample: SwapSample
    scores: ScoreList
    weeks: Array
    spacing: int
    shuffled: Array
    ties_by_week: Array
    terms: list[str]
    options: AdjustedOptions


def fit_adjusted(
    data: ScoredNetwork,
    attributes: dict[Term, Array],
    covariates: dict[Term, ScorePanel],
    windows: list[Window],
    options: AdjustedOptions,
    executor: Executor,
) -> tuple[dict[str, list[WindowFit]], Diagnostics]:
    """Fit each window. Terms of one agent alone are absorbed by the effects, so only those of pairs enter."""
    network, pairs = data.network, PairHistory.of(data.network)
    of_pairs = {term: values for term, values in attributes.items() if term.kind in ("nodematch", "absdiff")}
    terms = ["absdiff", *(term.name for term in of_pairs | covariates), *pairs.terms]
    first = pairs.is_first
    colour = fingerprints(
        Graph.from_sorted_ties(network.n_agents, pairs.follower[first], pairs.followee[first])
    )
    ties, dropped = list_new_ties(data, pairs, colour, options.carry, covariates.values())
    diagnostics = Diagnostics(dropped=dropped)
    if len(ties) < MIN_TIES:
        nothing = [WindowFit(terms, n_events=0, note=TOO_FEW.format(len(ties)))] * len(windows)
        return dict.fromkeys(options.methods, nothing), diagnostics

    sample = SwapSample(ties, pair_up(ties, pairs, executor), of_pairs, covariates)
    n_compared = sample.swaps.n_ties
    dropped["ties with none to be compared with"] = len(ties) - n_compared

    scores = ScoreList.of(data.panel)
    weeks = weeks_with_data(scores, pairs.week)
    ties_by_week = np.bincount(pairs.week, minlength=network.n_weeks + 1) // (1 if network.directed else 2)
    del pairs, first
    about_scores = scores, weeks, usual_spacing(scores, weeks), np.argsort(colour, kind="stable")
    whole = _WholePeriod(sample, *about_scores, ties_by_week, terms, options)
    fits, guards = zip(*executor.map(_fit_window, whole, windows, "Fitting adjusted selection"), strict=True)
    diagnostics.guards += guards[-1]
    if (adjusted := fits[-1].get("adjusted")) and adjusted.inference:
        dropped["ties among agents whose scores had not changed"] = n_compared - (adjusted.n_events or 0)
    return {method: [fit[method] for fit in fits] for method in options.methods}, diagnostics


def _fit_window(whole: _WholePeriod, window: Window) -> tuple[dict[str, WindowFit], list[Guard]]:
    options, sample = whole.options, whole.sample.within(window)
    n_ties = sample.swaps.n_ties
    try:
        if n_ties < MIN_TIES:
            raise NotEstimable(ONE_WEEK if window[0] == window[1] else TOO_FEW.format(n_ties))
        scores = WindowScores.cut(whole.scores, whole.weeks, whole.spacing, window)
        unaided, true = _true_scores(scores, whole, max(MODELLED_SCORES, n_ties // 2))
    except NotEstimable as reason:
        return dict.fromkeys(options.methods, WindowFit(whole.terms, n_events=n_ties, note=str(reason))), []

    estimator = WindowEstimator(sample, unaided, true, whole.terms, options.standardize)
    n_new, fresh = whole.ties_by_week[window[0] + 1 : window[1] + 1].sum(), scores.fresh_share(sample.ties)
    fits = {}
    for method in options.methods:
        try:
            fit = estimator.adjusted() if method == "adjusted" else estimator.association()
        except NotEstimable as reason:
            fit = WindowFit(whole.terms, n_events=n_ties, note=str(reason))
        shortage = (
            f"It rests on {fit.n_events:,} of {n_new:,} new ties, and about {fresh:.0%} of those have both "
            "ends scored in the week before. More ties, or scores in more weeks, would help."
        )
        fits[method] = replace(fit, shortage=shortage)
    return fits, [describe_staleness(scores, fresh), describe_noise(true)]


def _true_scores(
    scores: WindowScores, whole: _WholePeriod, most_scores: int
) -> tuple[TrueScores, TrueScores]:
    """The true scores as the panel alone shows them, and with any stated reliability."""
    if not scores.variance > 0:
        raise NotEstimable("The score does not vary among the agents, so there is no gap to select on.")
    listed, options = scores.listed, whole.options
    is_modelled = np.zeros(len(whole.shuffled), bool)
    is_modelled[whole.shuffled[:: -(-len(listed) // most_scores)]] = True
    chosen = np.flatnonzero(is_modelled[listed.agent])
    unaided = TrueScores.fit(scores, KnownNoise.of(listed), chosen)
    if options.reliability is None:
        return unaided, unaided
    stated = KnownNoise.of(listed, options.reliability, options.reliability_error)
    return unaided, TrueScores.fit(scores, stated, chosen)
