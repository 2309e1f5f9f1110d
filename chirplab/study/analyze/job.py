"""Runs the analyses that are out of date, and stores each as it finishes."""

import hashlib
import json
import platform
import shutil
import time
from dataclasses import replace
from functools import cache
from importlib.metadata import version

from chirplab import __version__
from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.executor import Executor
from chirplab.core.workers import open_executor
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, Manifest, ScoreSet
from chirplab.store.results import read_result, remove_results, save_result
from chirplab.study.analyze.parts import ResumingExecutor
from chirplab.study.analyze.plan import Plan, Step
from chirplab.study.analyze.summary import AnalysisSummary
from chirplab.study.settings.analyze import AnalyzeKeywords

LIBRARIES = ("numpy", "scipy", "numba", "polars")  # recorded with each result


def analyze_study(folder: StudyFolder, options: AnalyzeKeywords) -> AnalysisSummary:
    with folder.writing():
        manifest = folder.manifest()
        scores = _chosen_scores(manifest, options)
        steps = Plan(folder, manifest, scores, options).steps()
        due = [step for step in steps if not (_is_current(step, manifest) and _opens(folder, step.name))]
        seconds = {}
        with open_executor(options.scheduler, options.workers, options.executor) as executor:
            for step in due:
                began = time.perf_counter()
                _run(step, folder, executor)
                seconds[step.name] = time.perf_counter() - began
        remove_results(folder, _outdated(folder.manifest(), scores))
        shutil.rmtree(folder.parts, ignore_errors=True)
    up_to_date = [step.name for step in steps if step.name not in seconds]
    return AnalysisSummary(
        _described(scores) if scores else None,
        "follows" in manifest.tables,
        seconds,
        up_to_date,
        folder.results,
    )


def _chosen_scores(manifest: Manifest, options: AnalyzeKeywords) -> ScoreSet | None:
    ties_alone = not (
        manifest.score_sets or "documents" in manifest.tables or options.trait or options.scorer
    )
    if ties_alone or (not manifest.score_sets and set(options.only or ["all"]) <= {"structure", "mixing"}):
        return None
    scores = manifest.pick_scores(options.trait, options.scorer)
    if scores.behind and not options.allow_unscored:
        raise InputError(
            f"{scores.unscored:,} documents have no score of {scores.name} yet, so their weeks would look "
            "silent. Run `chirplab score`, or add --allow-unscored."
        )
    if not scores.scored:
        raise InputError(
            f"Every score of {scores.name} is missing. The note column of Study.scores() says why."
        )
    return scores


def _described(scores: ScoreSet) -> str:
    if scores.scorer == SUPPLIED:
        return f"the supplied scores ({scores.trait})"
    return f"{scores.trait}, as scored by {scores.scorer}"


def _is_current(step: Step, manifest: Manifest) -> bool:
    stored = manifest.results.get(step.name)
    if stored is None or (stored.inputs, stored.version) != (step.inputs, __version__):
        return False
    return {name: value for name, value in stored.request.items() if name != "versions"} == step.request


def _opens(folder: StudyFolder, name: str) -> bool:
    try:
        read_result(folder, name)
    except ChirplabError:
        return False
    return True


def _run(step: Step, folder: StudyFolder, executor: Executor) -> None:
    job = json.dumps([step.name, step.inputs, step.request, __version__], sort_keys=True)
    result = step.run(
        ResumingExecutor(executor, folder.parts / hashlib.sha256(job.encode()).hexdigest()[:16])
    )
    if step.scores:
        named = {"trait": step.scores.trait, "scorer": step.scores.scorer}
        unscored = {
            "documents not yet scored": step.scores.unscored,
            "documents with a missing score": step.scores.missing,
        }
        result = replace(
            result, settings=named | dict(result.settings), dropped=unscored | dict(result.dropped)
        )
    save_result(folder, step.name, result, step.inputs, step.request | {"versions": _versions()})


def _outdated(manifest: Manifest, scores: ScoreSet | None) -> set[str]:
    """Results that this call did not repeat, and that describe earlier data or another set of scores."""
    allowed = manifest.inputs(*manifest.tables, *([scores] if scores else [])).items()
    analyses = {name: stored for name, stored in manifest.results.items() if "analysis" in stored.request}
    of_other_scores = {name for name, stored in analyses.items() if not stored.inputs.items() <= allowed}
    return of_other_scores | set(manifest.stale_results())


@cache
def _versions() -> dict[str, str]:
    return {"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
