"""Which scores an analysis uses, and its options: the remembered ones, with the changes that a call names."""

import io
import os
from collections.abc import Iterable

from chirplab.core.errors import InputError
from chirplab.core.files import located, relative_path, write_together
from chirplab.core.options import Named
from chirplab.ingest.filters import PRESET_WINDOWS
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import NO_SCORES, Manifest, ScoreSet
from chirplab.study.score.choice import choose_scorer
from chirplab.study.settings.analyze import AnalyzeKeywords
from chirplab.study.settings.recipe import NONE, Recipe, Section, changed, of_this_call

CHOICE = ("trait", "scorer")


def choose_scores(
    folder: StudyFolder, recipe: Recipe, named: Named, unset: Iterable[str] = ()
) -> ScoreSet | None:
    """The set that the call names, or the settings; else the scorer's own; else the one analysed last."""
    manifest, remembered = folder.manifest(), changed(recipe, "analysis", {}, unset)
    chosen = named if any(named.get(name) for name in CHOICE) else remembered
    trait, scorer = (chosen.get(name) for name in CHOICE)
    if not (manifest.score_sets or trait or scorer):
        of_network = set(AnalyzeKeywords(only=named.get("only", ())).only or ["all"]) <= {
            "structure",
            "mixing",
        }
        if of_network or "documents" not in manifest.tables:
            return None
    return manifest.pick_scores(trait, scorer, prefer=_preferred(folder, manifest, recipe))


def analysis_section(
    folder: StudyFolder, recipe: Recipe, named: Named, unset: Iterable[str], scores: ScoreSet | None
) -> Section:
    """What the study will remember. A reliability belongs to the scores for which it was given."""
    settings = {name: value for name, value in named.items() if name not in (*CHOICE, "covariates")}
    checked = AnalyzeKeywords(
        **{
            name: value
            for name, value in settings.items()
            if hasattr(AnalyzeKeywords, name) and name != "unset"
        }
    )
    stored = {name: getattr(checked, name) for name in settings if hasattr(checked, name)}
    if "window" in stored and stored["window"] is None:
        stored["window"] = NONE
    if "covariates" in named:
        stored["covariates"] = _covariates_path(folder, named["covariates"])
    if scores and any(named.get(name) for name in CHOICE):
        stored |= {"trait": scores.trait, "scorer": scores.scorer}
    unset = set(unset)
    if "reliability" in {*stored, *unset}:
        known = recipe["analysis"].get("reliability")
        key, given = scores.name if scores else NO_SCORES, stored.get("reliability")
        by_scores = (known if isinstance(known, dict) else {}) | {key: given and float(given)}
        stored["reliability"] = {
            name: value for name, value in by_scores.items() if value is not None
        } or None
    return changed(recipe, "analysis", stored, unset)


def settings_for(recipe: Recipe, key: str) -> Section:
    """The settings that shape the analysis of the scores named `key`."""
    settings = {name: value for name, value in recipe["analysis"].items() if name not in CHOICE}
    if isinstance(settings.get("reliability"), dict):
        settings["reliability"] = settings["reliability"].get(key)
    settings.setdefault("window", PRESET_WINDOWS.get(recipe["filters"].get("preset")))
    return {name: value for name, value in settings.items() if value is not None}


def analysis_options(folder: StudyFolder, settings: Section, named: Named) -> AnalyzeKeywords:
    keywords = settings | of_this_call(AnalyzeKeywords, named)
    if keywords.get("window") == NONE:
        keywords["window"] = None
    if "covariates" in keywords:
        keywords["covariates"] = located(keywords["covariates"], folder.path)
    return AnalyzeKeywords(**keywords)


def _preferred(folder: StudyFolder, manifest: Manifest, recipe: Recipe) -> str:
    if recipe["scorer"] and len(manifest.score_sets) > 1:
        try:
            name = choose_scorer(folder, recipe, {}).name
        except InputError:  # its trait file has gone, which matters only to scoring
            return manifest.main
        if any(held.name == name for held in manifest.score_sets):
            return name
    return manifest.main


def _covariates_path(folder: StudyFolder, covariates: object) -> str | None:
    if covariates is None or isinstance(covariates, str | os.PathLike):
        return None if covariates is None else relative_path(covariates, folder.path)
    from chirplab.ingest.readers.reader import read_table

    content = io.BytesIO()  # a table in memory has no path to remember, so the study keeps a copy
    read_table(covariates, "covariates").write_parquet(content)
    write_together({folder.path / "covariates.parquet": content.getvalue()})
    return "covariates.parquet"
