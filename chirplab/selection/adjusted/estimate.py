"""Adjusted selection: a model of first contacts with sender-week and receiver-week effects.

    odds of a new tie i→j in week t + 1  =  sender(i,t) · receiver(j,t) · exp(θ·|X(i,t) − X(j,t)| + controls)

The steps, in order:

1. List the first contacts (`new_ties`), and keep those whose ends have fresh scores (`guards`).
2. Set two ties of one week and stratum against the pair with their followees swapped (`strata`, `swaps`).
   The sender and receiver effects cancel (Jochmans 2018, Semiparametric analysis of network formation).
3. Control for triadic closure, or leave out the pairs that it draws (`guards`).
4. Fit the conditional logit of the swaps, with errors for shared ties and agents (`swap_model`).
5. Undo the attenuation from noisy scores (`noise`, `attenuation`).
"""

from dataclasses import asdict, dataclass, field

import numpy as np
import polars as pl

from chirplab.core.errors import NotEstimable
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.network.panel import ScorePanel
from chirplab.selection.adjusted import guards
from chirplab.selection.adjusted.attenuation import GapEffect
from chirplab.selection.adjusted.new_ties import first_contacts
from chirplab.selection.adjusted.noise import ScoreLog
from chirplab.selection.adjusted.sample import SwapSample, pair_up
from chirplab.selection.adjusted.strata import NO_STRATUM
from chirplab.selection.adjusted.swaps import Contacts
from chirplab.selection.fits import ONE_WEEK, Window, WindowFit
from chirplab.selection.history import TieHistory
from chirplab.selection.terms import Term

MIN_TIES = 20
TOO_FEW = "Only {} new ties could be compared with others of their week; the model needs " + f"{MIN_TIES}."


@dataclass(frozen=True)
class AdjustedOptions:
    standardize: bool
    carry: int | None
    reliability: float | None


@dataclass
class Diagnostics:
    """What was decided and dropped on the way to the sample, however far that got."""

    decisions: list[guards.Guard] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)

    def guard_table(self) -> pl.DataFrame:
        schema = {"guard": pl.String, "applied": pl.Boolean, "value": pl.Float64, "note": pl.String}
        return pl.DataFrame([asdict(guard) for guard in self.decisions], schema=pl.Schema(schema))


def fit_adjusted(
    history: TieHistory,
    panel: ScorePanel,
    attributes: dict[Term, Array],
    windows: list[Window],
    options: AdjustedOptions,
    executor: Executor,
) -> tuple[list[WindowFit], Diagnostics]:
    """Fit each window. Terms of one agent alone are absorbed by the effects, so only those of pairs enter."""
    of_pairs = {term: values for term, values in attributes.items() if term.kind in ("nodematch", "absdiff")}
    terms, diagnostics, scores = (
        ["absdiff", *(term.name for term in of_pairs)],
        Diagnostics(),
        ScoreLog.from_panel(panel),
    )
    try:
        sample = _draw_sample(history, scores, of_pairs, options.carry, diagnostics, executor)
    except NotEstimable as reason:
        return [WindowFit(terms, note=str(reason)) for _ in windows], diagnostics
    stale = diagnostics.decisions[0]
    shared = sample, terms, options, None if stale.applied else stale.note
    fits, noise = zip(*executor.map(_fit_window, shared, windows, "Fitting adjusted selection"), strict=True)
    diagnostics.decisions += filter(None, noise[-1:])
    return list(fits), diagnostics


def _draw_sample(
    history: TieHistory,
    scores: ScoreLog,
    attributes: dict[Term, Array],
    carry: int | None,
    diagnostics: Diagnostics,
    executor: Executor,
) -> SwapSample:
    ties, communities, diagnostics.dropped = first_contacts(history)
    ends = np.array([scores.latest[ties.week, agent] for agent in (ties.follower, ties.followee)])
    scored = np.flatnonzero(ends.min(axis=0) >= 0)
    diagnostics.dropped["ties with an end not yet scored"] = len(ties) - len(scored)
    if not len(scored):
        raise NotEstimable(
            "No new tie, other than follow-backs, joins two agents who had been scored before."
        )
    age = ties.week[scored] - scores.week[ends.min(axis=0)[scored]]
    usable, stale = guards.guard_stale_scores(age, scores.ever_change, carry)
    diagnostics.decisions += [stale, guards.guard_communities(communities)]
    kept = scored[usable]
    stratum = communities.strata(ties.follower[kept], ties.followee[kept])
    placed = stratum != NO_STRATUM
    diagnostics.dropped["ties with a stale score"] = len(scored) - len(kept)
    diagnostics.dropped["ties between agents of uncertain community"] = int((~placed).sum())
    ties, ends, stratum = ties.take(kept[placed]), ends[:, kept[placed]], stratum[placed]
    if len(ties) < MIN_TIES:
        raise NotEstimable(TOO_FEW.format(len(ties)))

    order, swaps, paths = pair_up(ties, stratum, Contacts.from_history(history), executor)
    sample = SwapSample(ties.take(order), swaps, scores, ends[:, order], attributes)
    if (n_compared := swaps.n_ties()) < MIN_TIES:
        raise NotEstimable(TOO_FEW.format(n_compared))
    for kind in guards.PATHS:
        sample, guard = guards.guard_closure(sample, kind, paths)
        diagnostics.decisions.append(guard)
    diagnostics.dropped["ties with none to be compared with"] = len(ties) - n_compared
    diagnostics.dropped["ties of, or compared with, pairs joined by a path"] = (
        n_compared - sample.swaps.n_ties()
    )
    return sample


def _fit_window(
    shared: tuple[SwapSample, list[str], AdjustedOptions, str | None], window: Window
) -> tuple[WindowFit, guards.Guard | None]:
    whole, terms, options, caveat = shared
    sample = whole.within(window)
    n_ties = sample.swaps.n_ties()
    try:
        if n_ties < MIN_TIES:
            raise NotEstimable(ONE_WEEK if window[0] == window[1] else TOO_FEW.format(n_ties))
        effect = GapEffect(sample, sample.scores.variance(window), options.standardize)
        inference, faults, noise = effect.estimate(options.reliability)
    except NotEstimable as reason:
        return WindowFit(terms, n_events=n_ties, note=str(reason)), None
    notes = [caveat, noise.note if noise.applied and options.reliability is None else None]
    return WindowFit(terms, inference, faults, n_ties, note=" ".join(filter(None, notes)) or None), noise
