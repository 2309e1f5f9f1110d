"""Do the verdicts survive other reasonable choices?"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import NotEstimable, check_count
from chirplab.core.executor import Executor
from chirplab.core.multiplicity import holm
from chirplab.core.options import fields_of
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.sensitivity.estimators import FIT, HEADLINES, Estimator, Fit, fit, no_fit, sign_found
from chirplab.sensitivity.evidence import OF_THREADS, Evidence, Keywords
from chirplab.sensitivity.robustness.options import Grid
from chirplab.sensitivity.robustness.result import RobustnessResult
from chirplab.sensitivity.robustness.variants import AXES, Alternatives, Variant, apply, list_variants

OF_WEEKS = {"period", "tie_memory"}  # threads know nothing of these
SCHEMA = (
    dict.fromkeys(["analysis", "method", "term", "axis", "variant", "outcome"], pl.String)
    | FIT
    | {"p_holm": pl.Float64}
    | dict.fromkeys(AXES[:-1], pl.String)
)


def check_robustness(
    follows: Table,
    scores: Table,
    *,
    posts: Table | None = None,
    attributes: Table | None = None,
    other_scores: Mapping[str, Table] | None = None,
    directed: bool = True,
    period: int = 7,
    keywords: Keywords | None = None,
    executor: Executor | None = None,
    **grid: Any,
) -> RobustnessResult:
    """Fit the headline estimates again under other choices, and say whether each verdict survives.

    Every combination of period, tie memory, least activity and hubs is fitted. So is each half of the time,
    each subgroup, each other scorer, and a placebo in which agents exchange their scores. A longer period's
    score is the mean of its weeks', Σ nₜ·xₜ / Σ nₜ, where n is the number of posts.

    Parameters
    ----------
    follows, scores, directed, executor
        As for `estimate_selection`.
    posts
        As for `estimate_accommodation`. With these, accommodation and reply choice are checked too.
    attributes
        `agent`, and the columns that `groups` names.
    other_scores
        Other scorers' weekly scores of the same trait, by name.
    period
        The days in one of the tables' weeks.
    keywords
        Further keywords for the estimators, such as `{"influence": {"standardize": False}}`.
    **grid
        `periods`, `tie_memories`, `least_activity`, `hubs`, `groups`, `placebos` and `seed`, as for
        `Study.robustness`.

    Returns
    -------
    RobustnessResult

    Examples
    --------
    >>> import chirplab
    >>> simulated = chirplab.simulate(selection=-0.5)
    >>> result = chirplab.check_robustness(simulated.follows, simulated.scores, placebos=0)
    >>> result.tidy().filter(analysis="selection", method="adjusted", axis="half")["outcome"].to_list()
    ['agrees', 'agrees']

    References
    ----------
    Simonsohn, Simmons and Nelson (2020), Specification curve analysis, Nature Human Behaviour 4.
    """
    evidence = Evidence.from_tables(follows, scores, posts, directed, keywords)
    scorers = {name: (table, None) for name, table in (other_scores or {}).items()}
    others = Alternatives(check_count("period", period, 1), {}, scorers, attributes)
    return refit(evidence, Grid(**grid), others, as_executor(executor))


def refit(evidence: Evidence, grid: Grid, others: Alternatives, executor: Executor) -> RobustnessResult:
    variants, untried = list_variants(evidence, grid, others)
    fits = executor.map(
        _fit_variant, (evidence, variants), range(len(variants)), "Fitting variants", resumable=True
    )
    rows = []
    for estimator in _estimators(evidence, ()):
        own = [
            estimator.row() | _describe(variant) | fitted[tried.index(estimator)]
            for variant, fitted in zip(variants, fits, strict=True)
            if estimator in (tried := _estimators(evidence, variant))
        ]
        real = [row for row in own[1:] if row["axis"] != "placebo" and row["p_value"] is not None]
        for row, p_holm in zip(real, holm(np.array([row["p_value"] for row in real])), strict=True):
            row["p_holm"] = p_holm
        rows += [own[0], *(row | {"outcome": outcome(own[0], row)} for row in own[1:])]
    details = {
        "untried": pl.DataFrame(list(untried.items()), {"axis": pl.String, "reason": pl.String}, orient="row")
    }
    settings = evidence.describe() | asdict(Grid(**fields_of(Grid, grid)))
    return RobustnessResult(pl.DataFrame(rows, SCHEMA), settings, {}, details)


def outcome(main: Fit, variant: Fit) -> str:
    """Losing significance is no contradiction while the interval still holds the main estimate."""
    if variant["estimate"] is None:
        return "not fitted"
    expected, found = sign_found(main), sign_found(variant)
    if variant["axis"] == "placebo":
        return "false positive" if found else "nothing"
    if found == expected:
        return "too thin" if variant["verdict"] == "cannot tell" else "agrees"
    if found:
        return "reverses" if expected else "appears"
    if variant["ci_low"] <= main["estimate"] <= variant["ci_high"]:
        return "too thin"
    return "fades" if variant.get("period") else "vanishes"


def _estimators(evidence: Evidence, variant: Variant) -> list[Estimator]:
    axes = {choice.axis for choice in variant}
    spared = set(OF_THREADS) if axes & OF_WEEKS else set()
    if "tie_memory" in axes:  # selection sees only contacts, so these would be repeats
        spared.add("selection")
    return [one for one in HEADLINES if one.analysis in evidence.keywords.keys() - spared]


def _describe(variant: Variant) -> dict[str, str]:
    labels = {choice.axis: choice.label for choice in variant}
    axis = "combined" if len(variant) > 1 else variant[0].axis if variant else "main"
    return labels | {"axis": axis, "variant": ", ".join(labels.values()) or "main analysis"}


def _fit_variant(shared: tuple[Evidence, list[Variant]], number: int) -> list[Fit]:
    evidence, variant = shared[0], shared[1][number]
    estimators = _estimators(evidence, variant)
    try:
        changed = apply(variant, evidence)
    except NotEstimable as reason:
        return [no_fit(str(reason))] * len(estimators)
    reasons = {one: lack for one in estimators if (lack := _lack(changed, one.analysis))}
    fits = iter(fit(changed, [one for one in estimators if one not in reasons]))
    return [no_fit(reasons[one]) if one in reasons else next(fits) for one in estimators]


def _lack(evidence: Evidence, analysis: str) -> str | None:
    if analysis in OF_THREADS:
        return "This scorer has no score for each post." if evidence.posts is None else None
    tables = {"ties": evidence.follows, "scores": evidence.scores}
    return next((f"No {name} are left." for name, table in tables.items() if table.is_empty()), None)
