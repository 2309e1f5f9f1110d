"""Runs the analyses that are out of date."""

import platform
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

from chirplab import __version__
from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.executor import Executor
from chirplab.core.wording import listed
from chirplab.core.workers import open_executor
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import NO_SCORES, SUPPLIED, Manifest, ScoreSet, StoredResult
from chirplab.store.published import RESULTS, homes
from chirplab.store.results import open_result, write_result
from chirplab.study.analyze.basis import BASIS, basis_of, rests_on
from chirplab.study.analyze.nulls import draw_nulls
from chirplab.study.analyze.parts import KeepingExecutor, drop_parts_of_removed_scores, parts_of
from chirplab.study.analyze.plan import Plan, Step
from chirplab.study.analyze.summary import AnalysisSummary
from chirplab.study.settings.analyze import ANALYSES, AnalyzeKeywords
from chirplab.study.warm_up import compile_in_background

LIBRARIES = ("numpy", "scipy", "numba", "polars")  # recorded with each result


def analyze_study(
    folder: StudyFolder,
    scores: ScoreSet | None,
    options: AnalyzeKeywords,
    settings: dict[str, Any],
    as_main: bool,
) -> AnalysisSummary:
    """The new results replace the old together, at the end. Until then the study shows what it showed."""
    manifest, key = folder.manifest(), scores.name if scores else NO_SCORES
    plan = Plan(folder, manifest, scores, options)
    for held in [scores, *plan.controls] if scores else []:
        check_scores(held, options)
    planned = plan.steps()
    asked = [step for step in planned if step.request["analysis"] in (options.only or ANALYSES)]
    results = {step.name: stored for step in planned if (stored := _current(step, folder, manifest))}
    seconds = {}
    with open_executor(options.scheduler, options.workers, options.executor) as executor:
        due, began = [step for step in asked if step.name not in results], time.perf_counter()
        compile_in_background(options.workers)
        draw_nulls(plan, due, executor)
        drawing = time.perf_counter() - began
        for step in due:
            began = time.perf_counter()
            results[step.name] = manifest.unfinished[step.name] = _run(step, folder, executor)
            folder.commit(manifest)
            seconds[step.name] = time.perf_counter() - began
    for step in (drawers := [step for step in due if step.null_statistic]):
        seconds[step.name] += drawing / len(drawers)
    analysis = manifest.analysis_of(key)
    # What `validate` and the demo stored has no request, and does not depend on these settings.
    basis = basis_of(planned)
    results = {
        name: stored
        for name, stored in analysis.results.items()
        if not stored.request or (BASIS in stored.request and rests_on(basis, name, stored))
    } | results
    missing = [step.name for step in planned if step.name not in results]
    removed = [name for name in analysis.results if name not in results]
    reasons = analysis.outdated | dict.fromkeys(removed, "the settings changed")
    analysis.outdated = {name: reason for name, reason in reasons.items() if name in missing}
    analysis.results, analysis.settings, analysis.missing = results, settings, missing
    manifest.main, manifest.unfinished = key if as_main else manifest.main, {}
    folder.commit(manifest)
    drop_parts_of_removed_scores(folder, manifest)
    return AnalysisSummary(
        _described(scores, plan.controls) if scores else None,
        "follows" in manifest.tables,
        seconds,
        [step.name for step in asked if step.name not in seconds],
        removed,
        homes(folder.path, manifest)[key] / RESULTS,
    )


def check_scores(scores: ScoreSet, options: AnalyzeKeywords) -> None:
    if scores.behind and not options.allow_unscored:
        raise InputError(
            f"{scores.unscored:,} documents have no score of {scores.name} yet, so their weeks would look "
            "silent. Run `chirplab score`, or add --allow-unscored."
        )
    if not scores.scored:
        raise InputError(
            f"Every score of {scores.name} is missing. The note column of Study.scores() says why."
        )


def _described(scores: ScoreSet, controls: list[ScoreSet]) -> str:
    given = f", given {listed([held.trait for held in controls])}" * bool(controls)
    if scores.scorer == SUPPLIED:
        return f"the supplied scores ({scores.trait}){given}"
    return f"{scores.trait}, as scored by {scores.scorer}{given}"


def _current(step: Step, folder: StudyFolder, manifest: Manifest) -> StoredResult | None:
    """The step's result, if any analysis has made it from the same data and settings."""
    for name, stored in manifest.all_results():
        request = {key: value for key, value in stored.request.items() if key != "versions"}
        if (name, stored.inputs, request, stored.version) == (
            step.name,
            step.inputs,
            step.request,
            __version__,
        ):
            with suppress(ChirplabError, FileNotFoundError):  # a damaged one is made again
                open_result(folder, stored)
                return stored
    return None


def _run(step: Step, folder: StudyFolder, executor: Executor) -> StoredResult:
    parts = parts_of(folder, step.name, step.scores)
    result = step.run(KeepingExecutor(executor, parts, step.inputs, step.request))
    parts.drop_unused()
    if step.scores:
        named = {"trait": step.scores.trait, "scorer": step.scores.scorer}
        unscored = {
            "documents not yet scored": step.scores.unscored,
            "documents with a missing score": step.scores.missing,
        }
        controls = {"controls": step.request["controls"]} if "controls" in step.request else {}
        result = replace(
            result, settings=named | dict(result.settings) | controls, dropped=unscored | dict(result.dropped)
        )
    return write_result(folder, result, step.inputs, step.request | {"versions": _versions()})


@cache
def _versions() -> dict[str, str]:
    return {"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
