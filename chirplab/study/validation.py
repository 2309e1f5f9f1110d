"""`Study.validate`, `validate_scorer` and their options."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chirplab.core.errors import InputError, check_count
from chirplab.core.options import fields_of, takes
from chirplab.scoring.options import ScorerOptions
from chirplab.scoring.scorers import JOURNAL_FILE
from chirplab.study.base import StudyBase
from chirplab.study.load_options import Pairs

if TYPE_CHECKING:
    from chirplab.core.results import Result
    from chirplab.llm.cost import Usage
    from chirplab.scoring.validation import ValidationResult

DEFAULT_SAMPLE = 1000


@dataclass(frozen=True, kw_only=True)
class Checks(ScorerOptions):
    """What every check of a scorer takes.

    Parameters
    ----------
    dry_run
        Estimate an LLM's requests, tokens and cost, without sending or storing anything.
    """

    dry_run: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_without_model("dry_run")


@dataclass(frozen=True, kw_only=True)
class StudyChecks(Checks):
    """How to check a study's scores.

    Parameters
    ----------
    sample
        For a study: the most documents to split in two. Each half is scored.
    seed
        For a study: fixes the sample and the halves.
    compare
        For a study: two scorers, as `status` names them, whose stored scores to compare. Nothing is scored.
    """

    sample: int = DEFAULT_SAMPLE
    seed: int = 0
    compare: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("sample", self.sample, 1)
        check_count("seed", self.seed)
        if self.compare is not None and (isinstance(self.compare, str) or len(set(self.compare)) != 2):
            raise InputError(f"compare must name two different scorers, not {self.compare!r}.")
        if self.compare and self.model:
            raise InputError("--compare uses stored scores and asks no model. Leave out --model.")


@dataclass(frozen=True, kw_only=True)
class LabelChecks(Checks):
    """How to check a scorer against labelled texts.

    Parameters
    ----------
    columns
        For a file: your names for its columns, such as text=body label=party. In Python, also a dict.
    low_label
        For a file: the label of the pole at 0. By default the pole's name; for gender style also male.
    high_label
        For a file: the label of the pole at 100. By default the pole's name; for gender style also female.
    once
        For a file: score it once, and leave out the agreement between two runs.
    encoding
        For a file: its encoding, if it is not UTF-8.
    journal
        For a file: where an LLM's answers are kept, so that none is bought twice.
    out
        For a file: also write the table here, as CSV.
    """

    columns: Pairs | None = None
    low_label: str | None = None
    high_label: str | None = None
    once: bool = False
    encoding: str | None = None
    journal: str | Path = JOURNAL_FILE
    out: str | Path | None = None


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(StudyChecks, LabelChecks):
    """The options of `chirplab validate`, which takes a study or a file."""


@dataclass(frozen=True, repr=False)
class ValidationSummary:
    """The results that were stored, by name."""

    results: Mapping[str, "Result"]

    def __repr__(self) -> str:
        parts = []
        for name, result in self.results.items():
            shown = result.title if name == "topics" else str(result)
            conclusion = getattr(result, "conclusion", "")
            parts.append("\n".join(filter(None, [shown, conclusion, f"Stored as results/{name}.parquet"])))
        return "\n\n".join(parts)


class Validating(StudyBase):
    @takes(StudyChecks)
    def validate(self, options: StudyChecks) -> "ValidationSummary | Usage":
        """Check the study's scores, and store the answers as results.

        `reliability` tells change from noise by scoring two halves of each sampled document. For the
        embedded scorer, `topics` tells style from topic. With `compare`, only `agreement` is made.
        An LLM is asked only if `model` names it.
        """
        from chirplab.study.validation_job import validate_study

        return validate_study(self.folder, options)


@takes(LabelChecks)
def validate_scorer(labelled: Any, options: LabelChecks) -> "ValidationResult | Usage":
    """Measure how well a scorer recovers the labels of a file or table of texts.

    Gives accuracy, each pole's precision, recall and F, AUC with an interval, and the agreement between
    two runs. Above 50 counts as the high pole; exactly 50 is counted apart.
    """
    from chirplab.study.validation_job import validate_labelled

    return validate_labelled(labelled, options)


def validate_path(path: Path, options: ValidateOptions) -> "ValidationSummary | ValidationResult | Usage":
    """Check a study or a labelled file, whichever `path` is."""
    study = Validating(path)
    if not study.folder.path.exists():
        raise InputError(f"{path} does not exist. Name a study's folder, or a file of labelled texts.")
    kind, what = (StudyChecks, "a study") if study.folder.path.is_dir() else (LabelChecks, "a labelled file")
    chosen = fields_of(kind, options)
    for field in fields(options):
        if field.name not in chosen and getattr(options, field.name) != field.default:
            raise InputError(f"--{field.name.replace('_', '-')} does not apply to {what}. Leave it out.")
    return study.validate(**chosen) if kind is StudyChecks else validate_scorer(path, **chosen)
