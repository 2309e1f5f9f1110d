"""The options of the checks on a scorer."""

from dataclasses import dataclass
from pathlib import Path

from chirplab.core.errors import InputError, check_count
from chirplab.scoring.options import ScorerOptions
from chirplab.scoring.scorers import JOURNAL_FILE
from chirplab.study.settings.load import Pairs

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
