"""The options that choose a scorer."""

from dataclasses import dataclass
from pathlib import Path

from chirplab.core.errors import InputError, check_count
from chirplab.llm.options import LLMOptions
from chirplab.llm.tokens import SMALLEST_CONTEXT
from chirplab.scoring.traits import DEFAULT_TRAIT

EMBEDDED = "embedded"  # the default scorer's name, under which studies store its scores


@dataclass(frozen=True, kw_only=True)
class ScorerOptions(LLMOptions):
    """What to score, and with what: the LLM named in `model`, or else the embedded scorer.

    Parameters
    ----------
    trait
        A built-in trait's name, or a TOML file that defines another.
    encoder
        For the embedded scorer: a sentence-transformers model, by name or folder, in place of the default
        English one. It needs the extra chirplab[encoders].
    prompt
        A text file to use as the LLM's system message. If it contains {text}, it is the whole request
        instead, with the document in that place.
    context_tokens
        Split documents beforehand to fit a context of this size. Without it, they are split when the
        server rejects them or its token count shows that it cut them.
    """

    trait: str | Path = DEFAULT_TRAIT
    encoder: str | None = None
    prompt: str | Path | None = None
    context_tokens: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_without_model("base_url", "parameters", "prompt", "context_tokens")
        self.refuse_with_model("encoder")
        if self.context_tokens is not None:
            check_count("context_tokens", self.context_tokens, SMALLEST_CONTEXT)

    def refuse_without_model(self, *names: str) -> None:
        """Stop someone who means to use an LLM from getting the embedded scorer's scores."""
        if self.model is None and (given := [name for name in names if getattr(self, name)]):
            raise InputError(f"--{given[0].replace('_', '-')} is for an LLM. Name one with --model.")

    def refuse_with_model(self, *names: str) -> None:
        if self.model is not None and (given := [name for name in names if getattr(self, name)]):
            raise InputError(f"--{given[0]} is for the embedded scorer. Leave it out, or leave out --model.")
