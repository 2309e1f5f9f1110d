"""The last step: a study's report, and one week's network for other programs."""

import zipfile
from dataclasses import replace
from pathlib import Path

from chirplab.core.errors import ChirplabError
from chirplab.core.files import PathLike, atomic_write
from chirplab.core.options import Named
from chirplab.report.fingerprint import fingerprint
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import LastReport, StoredReport
from chirplab.store.published import PAGE, homes, stored_report
from chirplab.study.load_state import require_loaded
from chirplab.study.remake import remake_results
from chirplab.study.settings.file import read_recipe, remembering
from chirplab.study.settings.recipe import SECTIONS, changed, report_settings, unset_names
from chirplab.study.settings.report import ReportOptions


def report_step(folder: StudyFolder, named: Named) -> Path:
    with folder.writing():
        section = changed(require_loaded(folder), "report", named, unset_names(named, SECTIONS["report"][1]))
        with remembering(folder, report=section):
            return write_report(folder, folder.manifest().main)


def write_report(folder: StudyFolder, key: str) -> Path:
    """Report on the analysis of the scores named `key`, under the remembered settings."""
    analysis = folder.manifest().analyses[key]
    if analysis.awaits_new_data:
        raise ChirplabError(
            f"The data have changed since these results were made: {', '.join(analysis.outdated)}. "
            "Run `chirplab analyze` first."
        )
    if not any("analysis" in stored.request for stored in analysis.results.values()):
        raise ChirplabError(f"{folder.path} has no results yet. Run `chirplab analyze` first.")
    remake_results(folder, key)
    manifest, settings = folder.manifest(), report_settings(read_recipe(folder))
    analysis, page = manifest.analyses[key], homes(folder.path, manifest)[key] / PAGE
    last, unreported = analysis.last_report, replace(analysis, report=None, last_report=None)
    described = replace(manifest, analyses={key: unreported}, main=key)
    made_from = fingerprint((folder.path.name, described, settings))
    files, fingerprints = (stored_report(folder.store / last.file), last.fingerprints) if last else ({}, {})
    if analysis.report and files and fingerprints[PAGE] == made_from:
        return page
    from chirplab.report.figures import EarlierFigures
    from chirplab.report.study import study_report
    from chirplab.store.results import open_result

    results = {name: open_result(folder, stored) for name, stored in analysis.results.items()}
    figures = EarlierFigures(files, fingerprints)
    files = study_report(folder.path.name, described, results, ReportOptions(**settings).hide_names, figures)
    file = folder.new_file("report", ".zip")
    with atomic_write(file) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    for other in manifest.analyses.values():  # no other page may go on showing names that are now hidden
        if other.report and other.report.settings != settings:
            other.report = None
    analysis.report = StoredReport(file.name, analysis.result_files(), settings)
    analysis.last_report = LastReport(file.name, figures.now | {PAGE: made_from})
    folder.commit(manifest)
    return page


def export_week(
    folder: StudyFolder, path: PathLike, week: int | None, trait: str | None, scorer: str | None
) -> Path:
    from chirplab.store import tables
    from chirplab.store.scores import read_scores
    from chirplab.structure.files.write import write_network

    scored = trait or scorer or folder.manifest().score_sets
    scores = read_scores(folder, trait, scorer) if scored else None
    return write_network(
        path,
        tables.follows(folder),
        scores,
        week,
        tables.agents(folder),
        directed=folder.manifest().ties.directed,
    )
