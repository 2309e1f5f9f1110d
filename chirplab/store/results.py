"""Saving results, and getting them back as their estimator returned them."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from chirplab import __version__
from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.results import Result
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Analysis, Manifest, StoredResult, scores_name
from chirplab.store.parquet import read_frame, write_frame
from chirplab.store.published import RESULTS, homes

# A study stores only the kind, so these classes may move. Each is imported when a result of its kind is read.
KINDS = {
    "table": "chirplab.core.results:Result",
    "accommodation": "chirplab.conversation.accommodation.result:AccommodationResult",
    "agreement": "chirplab.scoring.validation.agreement:AgreementResult",
    "calibration": "chirplab.sensitivity.calibration.result:CalibrationResult",
    "drawing": "chirplab.structure.drawing.draw:NetworkDrawing",
    "dynamics": "chirplab.homophily.dynamics:DynamicsResult",
    "homophily": "chirplab.homophily.weekly:HomophilyResult",
    "influence": "chirplab.influence.result:InfluenceResult",
    "reliability": "chirplab.scoring.validation.reliability:ReliabilityResult",
    "reply choice": "chirplab.conversation.reply_choice.result:ReplyChoiceResult",
    "robustness": "chirplab.sensitivity.robustness.result:RobustnessResult",
    "selection": "chirplab.selection.result:SelectionResult",
    "structure": "chirplab.structure.weekly:StructureResult",
    "topics": "chirplab.homophily.topics:TopicsResult",
    "weekly mixing": "chirplab.homophily.mixing.measure:WeeklyMixingResult",
    "words": "chirplab.scoring.words.result:WordsResult",
}


def save_result(
    folder: StudyFolder,
    name: str,
    result: Result,
    inputs: Mapping[str, str],
    request: Mapping[str, Any] | None = None,
) -> Path:
    """Add one result to the analysis of the scores that it describes, and return the path of its table.

    `inputs` comes from `Manifest.inputs`, taken when the data were read.
    """
    with folder.writing():
        manifest, named = folder.manifest(), result.settings
        used = [held.name for held in manifest.score_sets if manifest.inputs(held).keys() <= inputs.keys()]
        if len(used) == 1:
            key, analysis = used[0], manifest.analysis_of(used[0])
        else:  # a check of a scorer whose scores the study lacks, or of no one set
            key = scores_name(named["trait"], named["scorer"]) if "scorer" in named else manifest.main
            analysis = manifest.analyses.setdefault(key, Analysis())
        analysis.results[name] = write_result(folder, result, inputs, request or {})
        analysis.outdated.pop(name, None)
        folder.commit(manifest)
    return homes(folder.path, manifest)[key] / RESULTS / f"{name}.parquet"


def write_result(
    folder: StudyFolder, result: Result, inputs: Mapping[str, str], request: Mapping[str, Any]
) -> StoredResult:
    """Add a result's tables to the store, for a commit to name."""
    return StoredResult(
        kind=_kind_of(result),
        file=write_frame(folder, "result", result.table),
        details={key: write_frame(folder, "detail", table) for key, table in result.details.items()},
        settings=dict(result.settings),
        dropped={reason: int(count) for reason, count in result.dropped.items()},
        inputs=dict(inputs),
        request=dict(request),
        version=__version__,
    )


def open_result(folder: StudyFolder, stored: StoredResult) -> Result:
    details = {key: read_frame(folder, file) for key, file in stored.details.items()}
    return _result_class(stored)(read_frame(folder, stored.file), stored.settings, stored.dropped, details)


def read_result(
    folder: StudyFolder, name: str, trait: str | None = None, scorer: str | None = None
) -> Result:
    """A result of the scores that match, by default those that were analysed last."""

    def read(manifest: Manifest) -> Result:
        analysis = _analysis_with(manifest, name, trait, scorer)
        if name in analysis.results:
            return open_result(folder, analysis.results[name])
        if name in analysis.outdated:
            raise ChirplabError(
                f"The result {name!r} is out of date: {analysis.outdated[name]}. "
                "Run `chirplab status` to see what to run again."
            )
        cure = f"Choose from: {', '.join(analysis.results)}" if analysis.results else "Run `chirplab analyze`"
        raise InputError(
            f"The study has no result {name!r}{' of these scores' * bool(trait or scorer)}. {cure}."
        )

    return folder.read(read)


def _analysis_with(manifest: Manifest, name: str, trait: str | None, scorer: str | None) -> Analysis:
    if trait or scorer:
        return manifest.analyses.get(
            manifest.pick_scores(trait, scorer, prefer=manifest.main).name, Analysis()
        )
    main = manifest.analyses[manifest.main]
    # A check of another scorer is found without naming it. An estimate of other scores never is.
    checks = [
        one for one in manifest.analyses.values() if name in one.results and not one.results[name].request
    ]
    return checks[0] if len(checks) == 1 and name not in (*main.results, *main.outdated) else main


def _kind_of(result: Result) -> str:
    kinds = {place: kind for kind, place in KINDS.items()}
    return kinds[f"{type(result).__module__}:{type(result).__name__}"]


def _result_class(stored: StoredResult) -> type[Result]:
    if stored.kind not in KINDS:
        raise InputError(f"{stored.kind!r} is not a kind of result. Run `chirplab analyze` again.")
    return resolve_name(KINDS[stored.kind])
