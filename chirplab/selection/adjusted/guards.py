"""The adjusted estimator's choices of ties. Each is made once, for the whole period, and says what it did."""

from dataclasses import dataclass, replace

import numpy as np

from chirplab.core.kernels import Array
from chirplab.selection.adjusted.sample import SwapSample
from chirplab.selection.adjusted.strata import Communities
from chirplab.selection.adjusted.swap_model import CLEAR
from chirplab.selection.adjusted.swaps import OTHER_PATH, TWO_PATH

MIN_FRESH_TIES = 100
MIN_OPEN_TIES = 200
MIN_CLOSING_SHARE = 0.08  # below this, ties that ignore scores dilute the estimate too little to matter
SCREENED_SWAPS = 50_000
PATHS = {
    TWO_PATH: ("two-paths", "followees of followees"),
    OTHER_PATH: ("shared contacts", "other agents with a contact in common"),
}


@dataclass(frozen=True)
class Guard:
    guard: str
    applied: bool
    value: float | None
    note: str


def guard_stale_scores(age: Array, scores_change: bool, carry: int | None) -> tuple[Array, Guard]:
    """Choose ties by the `age` of their older score. A stale score attenuates like a noisy one."""
    if carry is None:
        carry = 0 if scores_change and np.count_nonzero(age == 0) >= MIN_FRESH_TIES else int(age.max())
    usable = age <= carry
    stale = float(np.mean(age[usable] > 0)) if usable.any() and scores_change else 0.0
    if stale:
        note = (
            f"{stale:.0%} of the ties used have a score from before the previous week. The test holds, "
            "but if scores moved since, the estimate is too close to zero."
        )
    elif scores_change:
        note = "Only ties whose two ends were both scored in the week before were used."
    else:
        note = "No agent's score ever changes, so earlier scores are as good as fresh ones."
    return usable, Guard("stale scores", not stale, stale, note)


def guard_communities(communities: Communities) -> Guard:
    count = np.count_nonzero(np.bincount(communities.of_agent) > 1)
    if count > 1:
        note = f"The network has {count:,} communities, so ties were compared only within them."
    else:
        note = "No communities were found that predict ties held out from the search."
    return Guard("communities", bool(count > 1), communities.modularity, note)


def guard_closure(sample: SwapSample, kind: int, paths: Array) -> tuple[SwapSample, Guard]:
    """If a kind of path draws ties, leave out the pairs that have one; failing that, control for it.

    Influence makes such pairs similar, and ties among them may form whatever the scores. `paths` holds
    each tie's own log(1 + paths).
    """
    name, who = PATHS[kind]
    screened = replace(sample, path_controls=(*(other for other in PATHS if other != kind), kind))
    screened = screened.with_swaps(slice(None, None, len(sample.swaps) // SCREENED_SWAPS + 1))
    fit = screened.fit()
    last = len(fit.coefficients) - 1
    effect = fit.coefficients[last]
    if effect <= 0 or (last not in fit.faults and fit.z(last) < CLEAR):
        return sample, Guard(name, False, None, f"New ties do not clearly favour {who}.")
    share = float(-np.expm1(-effect * paths[kind, screened.swaps.one]).mean())
    found = f"About {share:.0%} of new ties come from a pull towards {who}"
    if share > MIN_CLOSING_SHARE:
        rest = sample.with_swaps(np.flatnonzero(~sample.swaps.has_path[kind]))
        if rest.swaps.n_ties() >= MIN_OPEN_TIES:
            return rest, Guard(name, True, share, f"{found}, so such pairs were left out.")
    controlled = replace(sample, path_controls=(*sample.path_controls, kind))
    return controlled, Guard(name, True, share, f"{found}, so the model controls for their number.")
