"""Every step in turn, for every set of scores, repeating no finished work."""

from dataclasses import replace
from pathlib import Path

from chirplab.core.options import Named, fields_in
from chirplab.scoring.options import EMBEDDED
from chirplab.scoring.traits import BUILT_IN
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, Manifest
from chirplab.store.published import PAGE, homes
from chirplab.study.analyze.step import analyze_and_remember, analyze_scores
from chirplab.study.inputs import OF_INPUTS
from chirplab.study.load import load_and_remember
from chirplab.study.report import write_report
from chirplab.study.score.choice import ScorerChoice, choose_scorer
from chirplab.study.score.job import score_study
from chirplab.study.score.step import score_and_remember
from chirplab.study.score.summary import ScoreSummary
from chirplab.study.settings.analyze import AnalyzeOptions
from chirplab.study.settings.file import read_recipe, remembering
from chirplab.study.settings.load import LoadOptions
from chirplab.study.settings.recipe import SECTIONS, Recipe, changed, unset_names
from chirplab.study.settings.score import ScoreOptions
from chirplab.study.status import Status
from chirplab.study.warm_up import compile_in_background

NARROWING = ("trait", "scorer", "model", "only", "weeks")  # with any of these, other scores are left alone


def run_study(folder: StudyFolder, named: Named) -> Path | None:
    unset = unset_names(named, [*OF_INPUTS, *(name for _, names in SECTIONS.values() for name in names)])
    analysis = fields_in(AnalyzeOptions, named)
    options = AnalyzeOptions(**analysis)  # so that a slip there does not wait for the load and the scoring
    compile_in_background(options.workers)
    with folder.writing(create=True):
        print(load_and_remember(folder, fields_in(LoadOptions, named), unset))
        recipe = read_recipe(folder)
        with remembering(folder, report=changed(recipe, "report", named, unset)):
            pass  # names stay hidden, however the rest ends
        if choice := _scorer_to_run(folder, recipe, named, unset):
            print(scoring := score_and_remember(folder, choice))
            if not (isinstance(scoring, ScoreSummary) and scoring.finished):
                return None
            if any(name in named for name in ("trait", "scorer", "model")):
                analysis |= {"trait": None, "scorer": None}
                unset = [*unset, "trait", "scorer"]
        if updates_all := not any(named.get(name) for name in NARROWING):
            _score_other_traits(folder, named)  # first, since one may be a control
        print(analyze_and_remember(folder, analysis, unset))
        path = _report(folder, folder.manifest().main)
        if updates_all:
            _analyze_other_scores(folder, named)
    return path


def _scorer_to_run(
    folder: StudyFolder, recipe: Recipe, named: Named, unset: list[str]
) -> ScorerChoice | None:
    """None where the scores to analyse are ready-made, or are complete and cannot be asked for again."""
    manifest, scoring = folder.manifest(), fields_in(ScoreOptions, named)
    if named.get("scorer") == EMBEDDED and not named.get("model"):
        scoring["model"] = None
    if not (named.get("model") or named.get("dry_run")) and _uses_stored_scores(manifest, recipe, named):
        return None
    choice = choose_scorer(folder, recipe, scoring, unset)
    held = manifest.find_scores(choice.trait, choice.scorer)
    if not held or held.behind or "model" in named:
        return choice
    # Published numbers may rest on an earlier version's scores, so only a request replaces them.
    is_from_format_1 = held.scorer == EMBEDDED and not held.by_post
    return None if choice.obstacle or (is_from_format_1 and not (scoring or unset)) else choice


def _uses_stored_scores(manifest: Manifest, recipe: Recipe, named: Named) -> bool:
    if "documents" not in manifest.tables:
        return True
    trait, scorer = named.get("trait"), named.get("scorer")
    supplied = [held.trait for held in manifest.score_sets if held.scorer == SUPPLIED]
    if scorer:
        return scorer not in (EMBEDDED, recipe["scorer"].get("model"))
    if trait:
        return trait in supplied and not (recipe["scorer"] and trait in BUILT_IN)
    return bool(supplied) and not recipe["scorer"]


def _score_other_traits(folder: StudyFolder, named: Named) -> None:
    """Only the remembered LLM is ever asked, so another LLM's scores wait until it is named."""
    recipe = read_recipe(folder)
    for trait in recipe["scorer"].get("embedded_traits", []):
        local: Named = {name: named[name] for name in ("scheduler", "workers") if name in named}
        choice = choose_scorer(folder, recipe | {"scorer": {"trait": trait}}, local)
        held = folder.manifest().find_scores(choice.trait, choice.scorer)
        if not choice.obstacle and (held is None or held.behind):
            made = held.provenance if held else {}  # each set goes on as it was made
            options = replace(choice.options, fast="fast" in made, encoder=made.get("model"))
            print(score_study(folder, options))


def _analyze_other_scores(folder: StudyFolder, named: Named) -> None:
    manifest = folder.manifest()
    for scores in manifest.score_sets:
        if scores.name != manifest.main and scores.scored and not scores.behind:
            print(analyze_scores(folder, scores, named, as_main=False))
            _report(folder, scores.name)


def _report(folder: StudyFolder, key: str) -> Path:
    status = Status.of(folder)
    path = homes(folder.path, status.manifest)[key] / PAGE
    if not status.report_is_current(key):
        write_report(folder, key)
    print(f"Report: {path}")
    return path
