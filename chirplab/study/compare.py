"""Sets of scores side by side, from what their studies have stored."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, count
from pathlib import Path
from typing import Any

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike, relative_path
from chirplab.core.wording import listed
from chirplab.report.comparison.differences import difference_table
from chirplab.report.comparison.estimates import QUESTIONS, ComparedSet, estimate_table
from chirplab.report.comparison.page import comparison_page
from chirplab.report.comparison.result import StudyComparison
from chirplab.report.context import Context
from chirplab.scoring.validation.agreement import compare_scores
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Analysis, Manifest, ScoreSet
from chirplab.store.published import PAGE
from chirplab.store.results import open_result
from chirplab.store.scores import read_scores
from chirplab.study.analyze.choice import settings_for
from chirplab.study.comparison_folder import choose_folder, write_comparison
from chirplab.study.settings.file import read_recipe
from chirplab.study.study import Study

MEASURES = ("correlation", "rank_correlation", "within_correlation", "mean_difference")
AGREEMENT: dict[str, Any] = {"first": pl.String, "second": pl.String, "n": pl.Int64} | dict.fromkeys(
    MEASURES, pl.Float64
)


def compare_studies(
    *studies: Study | PathLike | Sequence[Study | PathLike], out: PathLike | None = None
) -> StudyComparison:
    """Set every trait and scorer of the studies side by side, and write one page with its exports.

    The estimates are the stored ones, and no study is changed. The result says which sets are not analysed,
    and where units, periods, kinds of tie or settings differ so that numbers are not comparable. Two verdicts
    that differ do not show that the two effects differ.

    Parameters
    ----------
    *studies
        Studies or their folders, singly or in a list.
    out
        The folder for the page. By default it is `comparison`, or else `comparison-2` and so on. Only an
        unedited comparison of the same studies is ever replaced.

    Returns
    -------
    StudyComparison

    Examples
    --------
    >>> import chirplab
    >>> for name, selection in {"choosy": -0.6, "curious": 0.6}.items():
    ...     platform, study = chirplab.simulate(selection=selection), chirplab.Study(name)
    ...     _ = study.load(follows=platform.follow_log, scores=platform.scores)
    ...     _ = study.analyze(only="selection")
    >>> chirplab.compare_studies("choosy", "curious").tidy().select("set", "verdict").rows()
    [('choosy', 'negative'), ('curious', 'positive')]

    References
    ----------
    Gelman and Stern (2006), The difference between "significant" and "not significant" is not itself
    statistically significant, The American Statistician 60.
    """
    folders = _folders(studies)
    manifests = {name: folder.manifest() for name, folder in folders.items()}
    if bare := [name for name, manifest in manifests.items() if not manifest.score_sets]:
        raise InputError(f"{folders[bare[0]].path} has no scores to compare. Run `chirplab run` on it first.")
    held = [scores for manifest in manifests.values() for scores in manifest.score_sets]
    label = partial(_label, len(folders) > 1, held)
    sets = [
        one for name, folder in folders.items() for one in folder.read(partial(_sets, name, folder, label))
    ]
    table = estimate_table(sets)
    if table.is_empty():
        raise InputError(
            "There is no estimate to compare. " + " ".join(f"{one.label}: {one.problem}" for one in sets)
        )
    places = sorted(str(folder.path.resolve()) for folder in folders.values())
    home = choose_folder(out, places)
    pairs = [
        _agreement(folders[one.study], one, other)
        for one, other in combinations(sets, 2)
        if one.study == other.study
    ]
    details = {
        "sets": pl.DataFrame(map(_described, sets), schema_overrides={"problem": pl.String}),
        "differences": difference_table(sets),
        "agreement": pl.DataFrame(pairs, AGREEMENT),
    }
    comparison = StudyComparison(table, {"studies": list(folders), "page": str(home / PAGE)}, {}, details)
    write_comparison(home, places, comparison_page(comparison))
    return comparison


def _folders(studies: Sequence[Any]) -> dict[str, StudyFolder]:
    """Each study once, under as much of the end of its path as tells it from the others."""
    named = [one for item in studies for one in (item if isinstance(item, list | tuple) else [item])]
    if not named:
        raise InputError("Name at least one study to compare.")
    folders = {
        (folder := StudyFolder(one.path if isinstance(one, Study) else one)).path.resolve(): folder
        for one in named
    }
    endings = ([Path(*path.parts[-length:]).as_posix() for path in folders] for length in count(1))
    return dict(
        zip(next(names for names in endings if len(set(names)) == len(names)), folders.values(), strict=True)
    )


def _label(several_studies: bool, held: list[ScoreSet], study: str, scores: ScoreSet) -> str:
    """Only as much as tells the set from the others."""
    several_traits = len({one.trait for one in held}) > 1
    several_scorers = len({one.scorer for one in held if one.trait == scores.trait}) > 1
    name = scores.name if several_scorers else scores.trait
    if not several_studies:
        return name
    return f"{name} in {study}" if several_traits or several_scorers else study


def _sets(
    study: str, folder: StudyFolder, label: Callable[[str, ScoreSet], str], manifest: Manifest
) -> list[ComparedSet]:
    sets = []
    for scores in manifest.score_sets:
        analysis = manifest.analyses.get(scores.name, Analysis())
        own = replace(manifest, analyses=manifest.analyses | {scores.name: analysis}, main=scores.name)
        results = {
            name: open_result(folder, one) for name, one in analysis.results.items() if name in QUESTIONS
        }
        one = ComparedSet(label(study, scores), study, scores, Context(own, results, hide_names=True), None)
        sets.append(replace(one, problem=_problem(folder, one, analysis)))
    return sets


def _problem(folder: StudyFolder, one: ComparedSet, analysis: Analysis) -> str | None:
    scores, shown = one.scores, one.headline_results()
    step = "run" if scores.behind else "analyze"
    command = shlex.join(
        [
            "chirplab",
            step,
            relative_path(folder.path, Path.cwd()),
            "--trait",
            scores.trait,
            "--scorer",
            scores.scorer,
        ]
    )
    if outdated := [name for name in QUESTIONS if name in analysis.outdated]:
        problem = f"Left out as out of date: {listed(outdated)} ({analysis.outdated[outdated[0]]})."
    elif missing := [
        name for name in QUESTIONS if name not in shown and name in (*analysis.missing, *analysis.results)
    ]:
        earlier = ", or only by an earlier version" * (missing[0] in analysis.results)
        problem = f"Not analysed{earlier}: {listed(missing)}."
    elif not (shown or "follows" in one.context.manifest.tables):
        return "The study has no ties. Load some with --follows."
    elif not shown:
        problem = "Not analysed."
    elif analysis.settings not in (None, settings_for(read_recipe(folder), scores.name)):
        problem = "The study's settings have changed since these estimates were made."
    else:
        return None
    return f"{problem} Run `{command}`."


def _described(one: ComparedSet) -> dict[str, Any]:
    manifest = one.context.manifest
    return {
        "set": one.label,
        "study": one.study,
        "trait": one.scores.trait,
        "scorer": one.scores.scorer,
        "n_agents": manifest.agents,
        "n_weeks": manifest.weeks,
        "n_ties": manifest.tables["follows"].rows if "follows" in manifest.tables else 0,
        "n_scores": one.scores.scored,
        "simulated": any(name == "truth" for name, _ in manifest.all_results()),
        "problem": one.problem,
    }


def _agreement(folder: StudyFolder, one: ComparedSet, other: ComparedSet) -> dict[str, Any]:
    first, second = (read_scores(folder, held.trait, held.scorer) for held in (one.scores, other.scores))
    table = compare_scores(first, second).table
    measures = dict(table.filter(pl.col("measure").is_in(MEASURES)).select("measure", "value").rows())
    if one.scores.trait != other.scores.trait:
        measures["mean_difference"] = None
    return {"first": one.label, "second": other.label, "n": table["n"][0]} | measures
