"""The options of training a scorer."""

from dataclasses import dataclass
from pathlib import Path

from chirplab.core.errors import InputError, check_count
from chirplab.study.settings.load import Pairs
from chirplab.study.settings.score import ScoringOptions

DEFAULT_NAME = "trained"
MAX_TEXTS = 100_000


@dataclass(frozen=True, kw_only=True)
class Training:
    """What all training takes.

    Parameters
    ----------
    name
        What to call the new trait. By default "trained", or for a study its trait's name with "_taught".
    encoder
        A sentence-transformers model to learn with, in place of the default English one.
    seed
        Fixes the folds, and a study's sample.
    out
        Where to write the trait file. The command's default is NAME.toml, here or in the study's folder.
    """

    name: str | None = None
    encoder: str | None = None
    seed: int = 0
    out: str | Path | None = None

    def __post_init__(self) -> None:
        check_count("seed", self.seed)


@dataclass(frozen=True, kw_only=True)
class LabelTraining(Training):
    """How to read labelled texts.

    Parameters
    ----------
    columns
        For a file: your names for its columns, such as text=body label=party author=user.
        In Python, also a dict.
    low_label
        For a file: the class to put at 0. By default the smaller of two, or the first in the alphabet.
    high_label
        For a file: the class to put at 100. Name both to pick two classes out of more.
    encoding
        For a file: its encoding, if it is not UTF-8.
    """

    columns: Pairs | None = None
    low_label: str | None = None
    high_label: str | None = None
    encoding: str | None = None


@dataclass(frozen=True, kw_only=True)
class StudyTraining(Training):
    """How much to learn from.

    Parameters
    ----------
    sample
        For a study: the number of documents that the LLM scores.
    """

    sample: int = 2000

    def __post_init__(self) -> None:
        super().__post_init__()
        if check_count("sample", self.sample, 1) > MAX_TEXTS:
            raise InputError(f"sample must be at most {MAX_TEXTS:,}, not {self.sample:,}.")


@dataclass(frozen=True, kw_only=True)
class Teaching(StudyTraining, ScoringOptions):
    """The options of `Study.train`: those of training, and those of scoring for its LLM."""


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Teaching, LabelTraining):
    """The options of `chirplab train`, which takes a study or a file."""
