"""The last step: a study's report, and one week's network for other programs."""

from pathlib import Path

from chirplab.core.errors import ChirplabError
from chirplab.core.files import PathLike
from chirplab.store import tables
from chirplab.store.folder import StudyFolder
from chirplab.store.results import read_result, record_report
from chirplab.store.scores import read_scores
from chirplab.study.settings.report import ReportOptions


def report_study(folder: StudyFolder, options: ReportOptions) -> Path:
    with folder.writing():
        manifest, path = folder.manifest(), folder.path / "report.html"
        if not any("analysis" in stored.request for stored in manifest.results.values()):
            raise ChirplabError(f"{folder.path} has no results yet. Run `chirplab analyze` first.")
        if stale := manifest.stale_results():
            raise ChirplabError(
                f"The data have changed since these results were made: {', '.join(stale)}. "
                "Run `chirplab analyze` first."
            )
        from chirplab.report.study import write_study_report

        results = {name: read_result(folder, name) for name in manifest.results}
        write_study_report(path, manifest, results, options.hide_names)
        record_report(folder)
    return path


def export_week(
    folder: StudyFolder, path: PathLike, week: int | None, trait: str | None, scorer: str | None
) -> Path:
    from chirplab.structure.files.write import write_network

    scored = trait or scorer or folder.manifest().score_sets
    scores = read_scores(folder, trait, scorer) if scored else None
    return write_network(path, tables.follows(folder), scores, week, tables.agents(folder))
