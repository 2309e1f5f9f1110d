"""Saving results, and getting them back as their estimator returned them."""

import re
from collections.abc import Iterable, Mapping
from pkgutil import resolve_name
from typing import Any

from chirplab import __version__
from chirplab.core.errors import InputError
from chirplab.core.results import Result
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest, StoredResult
from chirplab.store.parquet import read_frame, write_frame

# A study stores only the kind, so these classes may move. Each is imported when a result of its kind is read.
KINDS = {
    "table": "chirplab.core.results:Result",
    "agreement": "chirplab.scoring.validation.agreement:AgreementResult",
    "drawing": "chirplab.structure.drawing.draw:NetworkDrawing",
    "dynamics": "chirplab.homophily.dynamics:DynamicsResult",
    "homophily": "chirplab.homophily.weekly:HomophilyResult",
    "influence": "chirplab.influence.result:InfluenceResult",
    "reliability": "chirplab.scoring.validation.reliability:ReliabilityResult",
    "selection": "chirplab.selection.result:SelectionResult",
    "structure": "chirplab.structure.weekly:StructureResult",
    "topics": "chirplab.homophily.topics:TopicsResult",
    "weekly mixing": "chirplab.homophily.mixing.measure:WeeklyMixingResult",
}


def result_name(*words: str) -> str:
    """A name that is safe as a file name, from words such as "mixing" and a user's column."""
    return "-".join(re.sub(r"[^\w-]+", "_", word) for word in words)


def save_result(
    folder: StudyFolder,
    name: str,
    result: Result,
    inputs: Mapping[str, str],
    request: Mapping[str, Any] | None = None,
) -> None:
    """Store a result and write its table to results/<name>.parquet.

    `inputs` comes from `Manifest.inputs`, taken when the data were read.
    """
    if name != result_name(name):
        raise InputError(f"{name!r} cannot name a result. Use letters, digits, - and _.")
    with folder.writing():
        manifest = folder.manifest()
        manifest.results[name] = StoredResult(
            kind=_kind_of(result),
            file=write_frame(folder, "result", result.table),
            details={key: write_frame(folder, "detail", table) for key, table in result.details.items()},
            settings=dict(result.settings),
            dropped={reason: int(count) for reason, count in result.dropped.items()},
            inputs=dict(inputs),
            request=dict(request or {}),
            version=__version__,
        )
        folder.commit(manifest)


def read_result(folder: StudyFolder, name: str) -> Result:
    """A stored result, up to date or not; `Manifest.changed_inputs` tells which."""

    def read(manifest: Manifest) -> Result:
        if name not in manifest.results:
            cure = (
                f"Choose from: {', '.join(manifest.results)}"
                if manifest.results
                else "Run `chirplab analyze`"
            )
            raise InputError(f"The study has no result {name!r}. {cure}.")
        stored = manifest.results[name]
        details = {key: read_frame(folder, file) for key, file in stored.details.items()}
        return _result_class(stored)(
            read_frame(folder, stored.file), stored.settings, stored.dropped, details
        )

    return folder.read(read)


def remove_results(folder: StudyFolder, names: Iterable[str]) -> None:
    with folder.writing():
        manifest = folder.manifest()
        for name in set(names) & set(manifest.results):
            del manifest.results[name]
            (folder.results / f"{name}.parquet").unlink(missing_ok=True)
        folder.commit(manifest)


def record_report(folder: StudyFolder) -> None:
    """Note that report.html now shows the stored results."""
    with folder.writing():
        manifest = folder.manifest()
        manifest.report = manifest.result_files()
        folder.commit(manifest)


def _kind_of(result: Result) -> str:
    kinds = {place: kind for kind, place in KINDS.items()}
    return kinds[f"{type(result).__module__}:{type(result).__name__}"]


def _result_class(stored: StoredResult) -> type[Result]:
    if stored.kind not in KINDS:
        raise InputError(f"{stored.kind!r} is not a kind of result. Run `chirplab analyze` again.")
    return resolve_name(KINDS[stored.kind])
