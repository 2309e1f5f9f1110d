"""Takes a study or a labelled file through the checks of a scorer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.files import atomic_write
from chirplab.core.options import fields_of, takes
from chirplab.core.results import Result
from chirplab.llm.cost import Usage
from chirplab.llm.questions import Question
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.scoring.llm_scorer import LLMScorer
from chirplab.scoring.scorers import JOURNAL_FILE, open_scorer
from chirplab.scoring.traits import DEFAULT_TRAIT, Trait, load_trait
from chirplab.scoring.validation.accuracy import ValidationResult
from chirplab.scoring.validation.agreement import compare_scores
from chirplab.scoring.validation.labels import evaluate_scorer
from chirplab.scoring.validation.reliability import sampled_reliability, score_halves
from chirplab.scoring.validation.scorer import Scorer, scorer_settings
from chirplab.store import tables
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest, ScoreSet
from chirplab.store.results import save_result
from chirplab.store.scores import read_scores
from chirplab.study.checks import obstacle_to, stored_reliability, stored_topics
from chirplab.study.labelled import read_labelled
from chirplab.study.load_state import require_loaded
from chirplab.study.settings.validate import LabelChecks, StudyChecks, ValidateOptions

Checked = TypeVar("Checked", bound=Result)


@dataclass(frozen=True, repr=False)
class ValidationSummary:
    """The results that were stored, by name."""

    results: Mapping[str, Result]
    paths: Mapping[str, Path]
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        parts = []
        for name, result in self.results.items():
            shown = result.title if name == "topics" else str(result)
            conclusion = getattr(result, "conclusion", "")
            parts.append(
                "\n".join(filter(None, [shown, conclusion, f"Stored as {self.paths[name].as_posix()}"]))
            )
        return "\n\n".join([*parts, *self.notes])


@takes(LabelChecks)
def validate_scorer(labelled: Any, options: LabelChecks) -> ValidationResult | Usage:
    """Measure how well a scorer recovers the labels of a file or table of texts.

    Gives accuracy, each pole's precision, recall and F, AUC with an interval, and the agreement between
    two runs. Above 50 counts as the high pole; exactly 50 is counted apart. Labels that are ratings get
    Pearson's and Spearman's correlation with the scores instead.

    Examples
    --------
    >>> import chirplab
    >>> labelled = {"text": ["The striker scored.", "I baked a lovely cake!"], "label": ["male", "female"]}
    >>> chirplab.validate_scorer(labelled).tidy().filter(measure="auc")["value"][0]
    1.0

    References
    ----------
    The manual's page on the methods behind the scores, docs/scoring-methods.md.
    """
    if (
        options.out
        and isinstance(labelled, str | Path)
        and Path(options.out).resolve() == Path(labelled).resolve()
    ):
        raise InputError(f"--out would replace {labelled}. Name another file.")
    table, name = read_labelled(labelled, options.columns, options.encoding)

    def check(scorer: Scorer) -> ValidationResult:
        low, high = options.low_label, options.high_label
        return evaluate_scorer(
            table, scorer, low_label=low, high_label=high, repeat=not options.once, name=name
        )

    with open_scorer(options, options.journal, options.dry_run) as scorer:
        if options.dry_run:
            return _price(check, scorer)
        result = _with_spending(check(scorer), scorer)
    if options.out:
        with atomic_write(Path(options.out)) as scratch:
            result.table.write_csv(scratch)
    return result


def validate_study(folder: StudyFolder, options: StudyChecks) -> ValidationSummary | Usage:
    require_loaded(folder)
    if options.encoder:
        raise InputError("A study's checks use its stored scores. Leave out --encoder.")
    if options.dry_run:
        with open_scorer(options, folder.journal / JOURNAL_FILE, read_only=True) as scorer:
            return _price(lambda scorer: _reliability(folder, scorer, options.sample, options.seed), scorer)
    results: dict[str, Result] = {}
    paths: dict[str, Path] = {}
    notes: list[str] = []

    def store(name: str, result: Result, *used: str | ScoreSet) -> None:
        paths[name] = save_result(folder, name, result, manifest.inputs(*used)).relative_to(folder.path)
        results[name] = result

    with folder.writing():
        manifest = folder.manifest()
        if options.compare:
            first, second = (
                manifest.pick_scores(_trait(manifest, options), name) for name in options.compare
            )
            store("agreement", _agreement(folder, first, second), first, second)
        elif options.model is not None:
            with open_scorer(options, folder.journal / JOURNAL_FILE) as scorer:
                store("reliability", _reliability(folder, scorer, options.sample, options.seed), "documents")
                results["reliability"] = _with_spending(results["reliability"], scorer)
        else:
            scores = _embedded_scores(manifest, options)
            if obstacle := obstacle_to("reliability", scores):
                notes.append(f"No reliability: {obstacle}.")
            else:
                reliability = stored_reliability(folder, scores, options.seed, options.sample)
                store("reliability", reliability, "documents", scores)
            if obstacle := obstacle_to("topics", scores):
                notes.append(f"No topic check: {obstacle}.")
            elif "follows" in manifest.tables:
                store("topics", stored_topics(folder, scores), "follows", scores)
    return ValidationSummary(results, paths, notes)


def _embedded_scores(manifest: Manifest, options: StudyChecks) -> ScoreSet:
    if not any(held.scorer == EmbeddedScorer.name for held in manifest.score_sets):
        raise InputError(
            "The study has no scores by the embedded scorer. Run `chirplab score`, "
            "or check an LLM by naming it with --model."
        )
    return manifest.pick_scores(_trait(manifest, options), EmbeddedScorer.name)


def _trait(manifest: Manifest, options: StudyChecks) -> str | None:
    """A stored trait's name needs no file, and a study of one other trait needs no --trait."""
    if any(held.trait == options.trait for held in manifest.score_sets):
        return str(options.trait)
    return None if options.trait == DEFAULT_TRAIT else load_trait(options.trait).name


def _reliability(folder: StudyFolder, scorer: Scorer, sample: int, seed: int) -> Result:
    def with_posts(chosen: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(tables.stream_documents(folder, chosen.select("agent", "week")))

    if "documents" not in folder.manifest().tables:
        raise InputError(f"{folder.path} has no posts to split. Load some with `chirplab load --posts`.")
    keys, score = tables.document_keys(folder), partial(score_halves, scorer, None)
    return sampled_reliability(keys, with_posts, score, scorer_settings(scorer), sample, seed)


def _agreement(folder: StudyFolder, first: ScoreSet, second: ScoreSet) -> Result:
    one, other = (read_scores(folder, held.trait, held.scorer) for held in (first, second))
    names = (first.scorer, second.scorer) if first.trait == second.trait else (first.name, second.name)
    return compare_scores(one, other, names)


@dataclass
class _Unasked:
    """Stands in for an LLM scorer, and collects the questions that it would send."""

    scorer: LLMScorer
    questions: list[Question]
    trait: Trait
    name: str

    def score(self, texts: Iterable[str | None], executor: Executor | None = None) -> pl.DataFrame:
        texts = list(texts)
        self.questions.extend(self.scorer.unanswered(texts))
        return self.scorer.recall(texts)

    def second_run(self) -> "_Unasked":
        return replace(self, scorer=self.scorer.second_run())


def _with_spending(result: Checked, scorer: Scorer) -> Checked:
    if not isinstance(scorer, LLMScorer):
        return result
    return replace(result, settings={**result.settings, "spent": str(scorer.client.usage)})


def _price(check: Callable[[Scorer], Result], scorer: Scorer) -> Usage:
    assert isinstance(scorer, LLMScorer)
    unasked = _Unasked(scorer, [], scorer.trait, scorer.name)
    check(unasked)
    return scorer.client.estimate(unasked.questions)


def validate_path(path: Path, options: ValidateOptions) -> ValidationSummary | ValidationResult | Usage:
    """Check a study or a labelled file, whichever `path` is."""
    folder = StudyFolder(path)
    if not folder.path.exists():
        raise InputError(f"{path} does not exist. Name a study's folder, or a file of labelled texts.")
    kind, what = (StudyChecks, "a study") if folder.path.is_dir() else (LabelChecks, "a labelled file")
    chosen = fields_of(kind, options)
    for field in fields(options):
        if field.name not in chosen and getattr(options, field.name) != field.default:
            raise InputError(f"--{field.name.replace('_', '-')} does not apply to {what}. Leave it out.")
    return (
        validate_study(folder, StudyChecks(**chosen))
        if kind is StudyChecks
        else validate_scorer(path, **chosen)
    )
