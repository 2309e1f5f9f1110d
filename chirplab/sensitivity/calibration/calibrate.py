"""How often would each estimator find an effect that is not there, and how small an effect would it find?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import NotEstimable
from chirplab.core.executor import Executor
from chirplab.core.kernels import task_rng
from chirplab.core.progress import displayed_by
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.sensitivity.calibration.network import NetworkPlanter
from chirplab.sensitivity.calibration.options import Trials
from chirplab.sensitivity.calibration.result import PLATFORMS, SCHEMA, CalibrationResult
from chirplab.sensitivity.calibration.search import POWER, smallest_detected, z_statistic
from chirplab.sensitivity.calibration.threads import ThreadPlanter
from chirplab.sensitivity.estimators import HEADLINES, UNADJUSTED, Estimator, Fit, fit, sign_found
from chirplab.sensitivity.evidence import ANALYSES, OF_THREADS, Evidence, Keywords
from chirplab.sensitivity.rates import beyond_chance, share_interval
from chirplab.sensitivity.wording import name_of

# The largest effects that are plausible, in the simulator's units. Their signs are those of homophily.
LARGEST = {"selection": -1.5, "influence": 0.6, "accommodation": 0.6, "reply-choice": -1.5}
FALSE_TOO_OFTEN = "It finds effects too often where there are none, so its power means little."

Planter = NetworkPlanter | ThreadPlanter


def calibrate_estimators(
    follows: Table,
    scores: Table,
    *,
    posts: Table | None = None,
    directed: bool = True,
    keywords: Keywords | None = None,
    platforms: int = Trials.platforms,
    seed: int = 0,
    executor: Executor | None = None,
) -> CalibrationResult:
    """Find each estimator's false positives, and the smallest effect that it would detect in data like these.

    Each simulated platform keeps the real ties and posting weeks. Its scores follow a model fitted to the
    real ones, score = level + slow part + fast part + noise. With nothing planted, the share of 95% intervals
    that leave out 0 is the rate of false positives. The detectable effect δ solves

        P(the interval leaves out 0, on the side of δ | δ is planted) = 0.8,

    and that power is then measured again on fresh platforms.

    Parameters
    ----------
    follows, scores, directed, executor
        As for `estimate_selection`.
    posts
        As for `estimate_accommodation`. With these, accommodation and reply choice are calibrated too.
    keywords
        Further keywords for the estimators, such as `{"influence": {"standardize": False}}`.
    platforms
        Platforms with nothing planted. About as many again go to each adjusted estimator's power.
    seed
        Fixes every simulation.

    Returns
    -------
    CalibrationResult

    Examples
    --------
    >>> import chirplab
    >>> real = chirplab.simulate(agents=300, weeks=10)  # stands in for your own tables
    >>> result = chirplab.calibrate_estimators(real.follows, real.scores, platforms=20)
    >>> -0.6 < result.tidy()["detectable"][0] < -0.1
    True

    References
    ----------
    Bloom (1995), Minimum detectable effects, Evaluation Review 19.
    Morris, White and Crowther (2019), Using simulation studies to evaluate statistical methods, Statistics in
    Medicine 38.
    """
    evidence = Evidence.from_tables(follows, scores, posts, directed, keywords)
    return calibrate(evidence, Trials(platforms=platforms, seed=seed), as_executor(executor))


def calibrate(evidence: Evidence, trials: Trials, executor: Executor) -> CalibrationResult:
    rows: list[dict[str, Any]] = []
    fits: list[dict[str, Any]] = []
    model: dict[str, float] = {}
    for kind, analyses in ((NetworkPlanter, ANALYSES[:2]), (ThreadPlanter, OF_THREADS)):
        known = [one for one in HEADLINES + UNADJUSTED if one.analysis in evidence.keywords]
        if not (estimators := [one for analysis in analyses for one in known if one.analysis == analysis]):
            continue
        try:
            planter = kind.fit(evidence)
        except NotEstimable as reason:
            rows += [one.row() | {"note": f"Nothing could be planted. {reason}"} for one in estimators]
            continue
        model |= planter.describe()
        experiment = _Experiment(planter, trials, executor, fits)
        nulls = experiment.run(estimators, "null", 0.0, trials.platforms)
        rows += [experiment.assess(one, own) for one, own in zip(estimators, nulls, strict=True)]
    details = {
        "platforms": pl.DataFrame(fits, PLATFORMS),
        "model": pl.DataFrame(list(model.items()), {"part": pl.String, "value": pl.Float64}, orient="row"),
    }
    settings = evidence.describe() | {"platforms": trials.platforms, "seed": trials.seed}
    return CalibrationResult(pl.DataFrame(rows, SCHEMA), settings, {}, details)


@dataclass
class _Experiment:
    """Every fit is added to `fits`. No two rounds share a platform."""

    planter: Planter
    trials: Trials
    executor: Executor
    fits: list[dict[str, Any]]

    def run(
        self, estimators: Sequence[Estimator], stage: str, effect: float, platforms: int
    ) -> list[list[Fit]]:
        """Each estimator's fits, on platforms with `effect` planted in the first one's analysis."""
        seeds = self._seeds(len(self.fits), platforms)
        label = (
            "Platforms with nothing planted"
            if stage == "null"
            else f"{name_of(*estimators[0])} of {effect:g}"
        )
        tasks = [(estimators, effect, seed) for seed in seeds]
        found = self.executor.map(_fit_platform, self.planter, tasks, label, resumable=True)
        by_estimator = [list(own) for own in zip(*found, strict=True)]
        for estimator, own in zip(estimators, by_estimator, strict=True):
            self.fits += [estimator.row() | {"stage": stage, "planted": effect} | row for row in own]
        return by_estimator

    def assess(self, estimator: Estimator, nulls: list[Fit]) -> dict[str, Any]:
        fitted, false = (
            sum(row["estimate"] is not None for row in nulls),
            sum(abs(sign_found(row)) for row in nulls),
        )
        row: dict[str, Any] = estimator.row() | {"n_null": len(nulls), "n_fitted": fitted}
        if not fitted:
            return row | {"note": f"No simulated platform could be fitted. {nulls[0]['note']}"}
        row |= _share("false_positives", false, len(nulls))
        if beyond_chance(false, len(nulls)):
            row["note"] = FALSE_TOO_OFTEN
            if estimator in UNADJUSTED:
                return row

        largest, platforms = (
            self._largest(estimator.analysis),
            self.trials.platforms // (2 if estimator.method == "adjusted" else 4),
        )
        sign = int(np.sign(largest))

        def evidence_at(size: float, count: int) -> list[float]:
            return [z_statistic(one, sign) for one in self.run([estimator], "search", sign * size, count)[0]]

        size = smallest_detected(evidence_at, abs(largest), platforms)
        planted = sign * min(size, abs(largest))
        (fresh,) = self.run([estimator], "check", planted, platforms)
        row |= _share("power", sum(sign_found(one) == sign for one in fresh), platforms)
        effect, is_enough = planted * self._unit(estimator), size <= abs(largest) or row["power"] >= POWER
        return row | {
            "detectable": effect if is_enough else None,
            "checked": effect,
            "planted": planted,
            "n_check": platforms,
        }

    def _largest(self, analysis: str) -> float:
        if analysis == "influence":  # with more, scores would grow without end
            return min(LARGEST[analysis], np.floor(100 * (1 - self.planter.describe()["persistence"])) / 100)
        return LARGEST[analysis]

    def _unit(self, estimator: Estimator) -> float:
        """The report's units in one of the simulator's: per SD for selection, and in points for influence."""
        analysis, evidence = estimator.analysis, self.planter.evidence
        if analysis in OF_THREADS or evidence.is_standardized(analysis) == (analysis == "selection"):
            return 1.0
        keywords = {analysis: {**evidence.keywords[analysis], "standardize": analysis == "selection"}}
        simulated = (
            self.planter.plant(analysis, 0.0, seed) for seed in self._seeds(0, self.trials.platforms)
        )
        for tables in chain([evidence], simulated):  # the real ones, unless only simulated ones can be fitted
            shown, planted = (
                fit(one, [estimator])[0]["estimate"] for one in (tables, replace(tables, keywords=keywords))
            )
            if shown and planted:
                return shown / planted
        return np.nan

    def _seeds(self, done: int, platforms: int) -> list[int]:
        return task_rng(self.trials.seed, done).integers(2**62, size=platforms).tolist()


def _fit_platform(planter: Planter, task: tuple[Sequence[Estimator], float, int]) -> list[Fit]:
    estimators, effect, seed = task
    with displayed_by(None):
        return fit(planter.plant(estimators[0].analysis, effect, seed), estimators)


def _share(name: str, hits: int, trials: int) -> dict[str, float]:
    low, high = share_interval(hits, trials)
    return {name: hits / trials, f"{name}_low": low, f"{name}_high": high}
