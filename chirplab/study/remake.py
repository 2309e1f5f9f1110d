"""Results that another version made are made again, since a report describes today's estimators."""

from chirplab import __version__
from chirplab.core.errors import InputError
from chirplab.store.folder import StudyFolder
from chirplab.study.analyze.choice import analysis_options
from chirplab.study.status import describe_other_versions


def remake_results(folder: StudyFolder, key: str) -> None:
    """In the analysis of the scores named `key`, under the settings that first made them."""
    _remake_estimates(folder, key)
    _remake_truth(folder, key)


def _remake_estimates(folder: StudyFolder, key: str) -> None:
    manifest = folder.manifest()
    analysis = manifest.analyses[key]
    requests = [stored.request for stored in analysis.of_other_versions.values()]
    if not requests:
        return
    from chirplab.study.analyze.job import analyze_study

    settings, described = analysis.settings or {}, describe_other_versions(analysis)
    if "covariates" not in settings and any("covariates" in request for request in requests):
        raise InputError(
            f"{described}. That version did not record which file held the covariates of influence. "
            "Run `chirplab analyze --covariates FILE` first."
        )
    print(f"{described}. Making them again.")
    scores = next((held for held in manifest.score_sets if held.name == key), None)
    # Any documents without a score were accepted when these results were made.
    named = {"only": sorted({request["analysis"] for request in requests}), "allow_unscored": True}
    print(analyze_study(folder, scores, analysis_options(folder, settings, named), settings, as_main=False))


def _remake_truth(folder: StudyFolder, key: str) -> None:
    manifest = folder.manifest()
    stored = manifest.results.get("truth")
    if key == manifest.main and stored and stored.version != __version__ and "selection" in manifest.results:
        from chirplab.store.results import open_result
        from chirplab.study.truth import set_beside_estimates

        if "planted" in (truth := open_result(folder, stored).table).columns:
            print(
                f"The planted truth was set beside estimates of chirplab {stored.version}. Making it again."
            )
            set_beside_estimates(folder, truth["planted"].to_list())
