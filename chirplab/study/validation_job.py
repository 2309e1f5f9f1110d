"""Takes a study or a labelled file through the checks of a scorer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.files import atomic_write
from chirplab.core.results import Result
from chirplab.homophily.topics import TopicsResult, measure_topics
from chirplab.scoring.embedded import EmbeddedScorer
from chirplab.scoring.reliability import sampled_reliability
from chirplab.scoring.scorers import JOURNAL_FILE, open_scorer
from chirplab.scoring.traits import DEFAULT_TRAIT, load_trait
from chirplab.scoring.validation import ValidationResult, evaluate_scorer
from chirplab.scoring.validation_agreement import compare_scores
from chirplab.scoring.validation_scorer import Scorer
from chirplab.store import tables
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest, ScoreSet
from chirplab.store.results import read_result, save_result
from chirplab.store.scores import read_scores
from chirplab.study.validation import DEFAULT_SAMPLE, LabelChecks, StudyChecks


def validate_labelled(labelled: Any, options: LabelChecks) -> ValidationResult:
    from chirplab.store.reader import read_table  # DuckDB, which a study's checks do without

    name = str(labelled) if isinstance(labelled, str | Path) else "labelled"
    if options.out and Path(options.out).resolve() == Path(name).resolve():
        raise InputError(f"--out would replace {name}. Name another file.")
    columns = {"text": options.text_column, "label": options.label_column}
    columns = {ours: theirs for ours, theirs in columns.items() if ours != theirs}
    table = read_table(labelled, "labelled_texts", columns=columns, encoding=options.encoding)
    with open_scorer(options, options.journal) as scorer:
        result = evaluate_scorer(
            table,
            scorer,
            low_label=options.low_label,
            high_label=options.high_label,
            repeat=not options.once,
            name=name,
        )
    if options.out:
        with atomic_write(Path(options.out)) as scratch:
            result.table.write_csv(scratch)
    return result


def validate_study(folder: StudyFolder, options: StudyChecks) -> dict[str, Result]:
    with folder.writing():
        manifest = folder.manifest()
        if options.compare:
            sets = [manifest.pick_scores(_trait_name(manifest, options), name) for name in options.compare]
            return {"agreement": _agreement(folder, *sets)}
        if "documents" not in manifest.tables:
            raise InputError(f"{folder.path} has no posts to split. Load some with `chirplab load --posts`.")
        if options.model is not None:
            with open_scorer(options, folder.journal / JOURNAL_FILE) as scorer:
                return {"reliability": _reliability(folder, scorer, options.sample, options.seed, None)}
        if not any(held.scorer == EmbeddedScorer.name for held in manifest.score_sets):
            raise InputError(
                "The study has no scores by the embedded scorer. Run `chirplab score`, "
                "or check an LLM by naming it with --model."
            )
        scores = manifest.pick_scores(_trait_name(manifest, options), EmbeddedScorer.name)
        return free_checks(folder, scores, options.seed, None, options.sample)


def free_checks(
    folder: StudyFolder, scores: ScoreSet, seed: int, executor: Executor | None, sample: int = DEFAULT_SAMPLE
) -> dict[str, Result]:
    """Store and return `reliability` and `topics` for the embedded scorer's scores; nothing for another's."""
    if scores.scorer != EmbeddedScorer.name:
        return {}
    scorer = EmbeddedScorer.from_provenance(scores.trait, scores.provenance)
    return {
        "reliability": _reliability(folder, scorer, sample, seed, executor),
        "topics": _topics(folder, scores, executor),
    }


def _trait_name(manifest: Manifest, options: StudyChecks) -> str | None:
    """A stored trait's name needs no file, and a study of one other trait needs no --trait."""
    if any(held.trait == options.trait for held in manifest.score_sets):
        return str(options.trait)
    return None if options.trait == DEFAULT_TRAIT else load_trait(options.trait).name


def _reliability(
    folder: StudyFolder, scorer: Scorer, sample: int, seed: int, executor: Executor | None
) -> Result:
    def with_posts(chosen: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(tables.stream_documents(folder, chosen.select("agent", "week")))

    def measure() -> Result:
        return sampled_reliability(tables.document_keys(folder), with_posts, scorer, sample, seed, executor)

    request = {"trait": scorer.trait.fingerprint, "scorer": scorer.name, "sample": sample, "seed": seed}
    # An LLM's journal knows which answers are still due, and gives the others for nothing.
    return _stored(
        folder, "reliability", ["documents"], request, measure, reuse=isinstance(scorer, EmbeddedScorer)
    )


def _topics(folder: StudyFolder, scores: ScoreSet, executor: Executor | None) -> Result:
    def measure() -> Result:
        rows = read_scores(folder, scores.trait, scores.scorer, directions=True)
        result = measure_topics(tables.follows(folder), rows, executor=executor)
        settings = {"trait": scores.trait, "scorer": scores.scorer, **result.settings}
        return TopicsResult(result.table, settings, result.dropped, result.details)

    return _stored(folder, "topics", ["follows", scores], {}, measure)


def _agreement(folder: StudyFolder, first: ScoreSet, second: ScoreSet) -> Result:
    def measure() -> Result:
        one, other = (read_scores(folder, held.trait, held.scorer) for held in (first, second))
        names = (first.scorer, second.scorer) if first.trait == second.trait else (first.name, second.name)
        return compare_scores(one, other, names)

    return _stored(folder, "agreement", [first, second], {"first": first.name}, measure)


def _stored(
    folder: StudyFolder,
    name: str,
    uses: list[str | ScoreSet],
    request: dict[str, Any],
    measure: Callable[[], Result],
    reuse: bool = True,
) -> Result:
    """The stored result if it is up to date, otherwise a new one."""
    manifest = folder.manifest()
    inputs, held = manifest.inputs(*uses), manifest.results.get(name)
    if reuse and held and (held.inputs, held.request) == (inputs, request):
        return read_result(folder, name)
    result = measure()
    save_result(folder, name, result, inputs, request)
    return result
