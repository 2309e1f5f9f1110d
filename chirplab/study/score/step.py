"""The scoring step: the remembered scorer, with the changes that a call names."""

from chirplab.core.options import Named
from chirplab.store.folder import StudyFolder
from chirplab.study.load_state import require_loaded
from chirplab.study.score.choice import ScorerChoice, choose_scorer
from chirplab.study.score.job import score_study
from chirplab.study.score.summary import ScoreEstimate, ScoreSummary
from chirplab.study.settings.file import read_recipe, remembering
from chirplab.study.settings.recipe import SECTIONS, unset_names


def score_step(folder: StudyFolder, named: Named) -> ScoreSummary | ScoreEstimate:
    recipe = require_loaded(folder)
    choice = choose_scorer(folder, recipe, named, unset_names(named, SECTIONS["scorer"][1]))
    return score_and_remember(folder, choice)


def score_and_remember(folder: StudyFolder, choice: ScorerChoice) -> ScoreSummary | ScoreEstimate:
    choice.authorize(folder)
    if choice.options.dry_run:  # asking for a price is no decision to pay it
        return score_study(folder, choice.options)
    recipe = read_recipe(folder)
    analysis = recipe["analysis"]
    if any(
        choice.section.get(name) != recipe["scorer"].get(name) for name in ("trait", "model", "each_post")
    ):
        analysis = {name: value for name, value in analysis.items() if name not in ("trait", "scorer")}
    with remembering(folder, scorer=choice.section, analysis=analysis):
        return score_study(folder, choice.options)
