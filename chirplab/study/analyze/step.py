"""The analysis step: the remembered options, with the changes that a call names."""

from collections.abc import Iterable

from chirplab.core.options import Named
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import NO_SCORES, ScoreSet
from chirplab.study.analyze.choice import analysis_options, analysis_section, choose_scores, settings_for
from chirplab.study.analyze.controls import refuse_own_control
from chirplab.study.analyze.job import analyze_study
from chirplab.study.analyze.summary import AnalysisSummary
from chirplab.study.load_state import require_loaded
from chirplab.study.settings.analyze import AnalyzeOptions
from chirplab.study.settings.file import read_recipe, remembering
from chirplab.study.settings.recipe import SECTIONS, unset_names


def analyze_step(folder: StudyFolder, named: Named) -> AnalysisSummary:
    return analyze_and_remember(folder, named, unset_names(named, SECTIONS["analysis"][1]))


def analyze_and_remember(folder: StudyFolder, named: Named, unset: Iterable[str]) -> AnalysisSummary:
    with folder.writing():
        recipe = require_loaded(folder)
        scores = choose_scores(folder, recipe, named, unset)
        refuse_own_control(
            folder.manifest(), scores, AnalyzeOptions(control=named.get("control", ())).control
        )
        with remembering(folder, analysis=analysis_section(folder, recipe, named, unset, scores)):
            return analyze_scores(folder, scores, named, as_main=True)


def analyze_scores(
    folder: StudyFolder, scores: ScoreSet | None, named: Named, as_main: bool
) -> AnalysisSummary:
    settings = settings_for(read_recipe(folder), scores.name if scores else NO_SCORES)
    return analyze_study(folder, scores, analysis_options(folder, settings, named), settings, as_main)
