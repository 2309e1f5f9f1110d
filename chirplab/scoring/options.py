"""The options that choose a scorer."""

from dataclasses import dataclass
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.llm.options import LLMOptions
from chirplab.scoring.traits import DEFAULT_TRAIT


@dataclass(frozen=True, kw_only=True)
class ScorerOptions(LLMOptions):
    """What to score, and with what: the LLM named in `model`, or else the embedded scorer.

    Parameters
    ----------
    trait
        A built-in trait's name, or a TOML file that defines another.
    prompt
        A text file to use as the LLM's system message. If it contains {text}, it is the whole request
        instead, with the document in that place.
    """

    trait: str | Path = DEFAULT_TRAIT
    prompt: str | Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_without_model("base_url", "parameters", "prompt")

    def refuse_without_model(self, *names: str) -> None:
        """Stop someone who means to use an LLM from getting the embedded scorer's scores."""
        if self.model is None and (given := [name for name in names if getattr(self, name)]):
            raise InputError(f"--{given[0].replace('_', '-')} is for an LLM. Name one with --model.")
