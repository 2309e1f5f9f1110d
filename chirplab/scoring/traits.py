"""What is scored: a scale from one pole at 0 to another at 100."""

import math
import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike, atomic_write, read_toml

BUILT_IN = {path.stem: path for path in Path(__file__).with_name("builtin_traits").glob("*.toml")}
DEFAULT_TRAIT = "gender_style"
MAX_EXAMPLES = 5_000


@dataclass(frozen=True)
class Weights:
    """A trained scale: the log odds of the high pole, from an `encoder`'s embedding and from word pieces.

    `origin` says in a sentence what it was learned from, and how well.
    """

    origin: str
    encoder: str
    intercept: float
    embedding: list[float]
    words: dict[str, float]


@dataclass(frozen=True)
class Trait:
    """A scale for texts. A trait file holds these fields as TOML.

    Attributes
    ----------
    name
        What the study calls these scores.
    low, high
        The poles at 0 and at 100, in a word or two.
    low_examples, high_examples
        Texts typical of each pole. The embedded scorer learns the scale from them.
    description
        What the scale means, for an LLM's prompt.
    weights
        What `chirplab train` learned. The embedded scorer then uses these in place of the examples.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.Trait(name="mood", low="gloomy", high="cheerful").high
    'cheerful'

    References
    ----------
    The manual's page on scoring, docs/scoring.md.
    """

    name: str
    low: str
    high: str
    low_examples: tuple[str, ...] = ()
    high_examples: tuple[str, ...] = ()
    description: str = ""
    weights: Weights | None = field(default=None, repr=False, hash=False)

    def __post_init__(self) -> None:
        for key in ("name", "low", "high", "description"):
            value = getattr(self, key)
            if not isinstance(value, str) or not (value.strip() or key == "description"):
                raise InputError(f'{key} must be some text, not {value!r}. Write {key} = "…".')
            object.__setattr__(self, key, _tidied(value))
        if not re.fullmatch(r"\w[\w -]{0,59}", self.name):
            raise InputError(f"name {self.name!r} cannot be used. Use up to 60 letters, digits, - and _.")
        if self.low.casefold() == self.high.casefold():
            raise InputError(f"low and high are both {self.low!r}. Name two different poles.")
        for key in ("low_examples", "high_examples"):
            object.__setattr__(self, key, _checked_examples(key, getattr(self, key)))
        if shared := sorted(set(self.low_examples) & set(self.high_examples)):
            raise InputError(f"{shared[0]!r} is an example of both poles. Keep it under one.")


def load_trait(trait: Trait | PathLike = DEFAULT_TRAIT) -> Trait:
    """Return a built-in trait by name, or read one from a TOML file.

    Parameters
    ----------
    trait
        The name of a built-in trait, or the path of a trait file.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.load_trait("gender_style").high
    'feminine'

    References
    ----------
    The manual's page on scoring, docs/scoring.md.
    """
    if isinstance(trait, Trait):
        return trait
    if trait not in BUILT_IN and not Path(trait).exists():
        raise InputError(
            f"There is no trait or file {str(trait)!r}. Name a TOML file, or one of: {', '.join(BUILT_IN)}."
        )
    path = BUILT_IN.get(str(trait), trait)
    settings = read_toml(path)
    keys = [setting.name for setting in fields(Trait)]
    if unknown := [key for key in settings if key not in keys]:
        raise InputError(f"{path}: unknown setting {unknown[0]!r}. Choose from: {', '.join(keys)}.")
    if missing := [key for key in keys[:3] if key not in settings]:
        raise InputError(f'{path} has no {missing[0]}. Add a line {missing[0]} = "…".')
    try:
        if "weights" in settings:
            settings["weights"] = _checked_weights(settings["weights"])
        return Trait(**settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def save_trait(trait: Trait, path: PathLike) -> None:
    """Write a trait file."""
    import tomli_w  # tomlkit takes seconds over thousands of words

    settings = {key: value for key, value in asdict(trait).items() if value}
    with atomic_write(Path(path)) as scratch:
        scratch.write_text(tomli_w.dumps(settings), encoding="utf-8")


def check_replaceable(path: Path) -> None:
    """Training may replace its own earlier work, and nothing that a person wrote."""
    if path.exists() and not (path.suffix == ".toml" and "weights" in read_toml(path)):
        raise InputError(f"{path} exists and is no trained trait. Name another file with --out.")


def _checked_weights(settings: object) -> Weights:
    import msgspec

    cure = "Only `chirplab train` writes this table: train again."
    try:
        weights = msgspec.convert(settings, Weights)
    except msgspec.ValidationError as error:
        raise InputError(f"weights: {error}. {cure}") from error
    if not all(map(math.isfinite, [weights.intercept, *weights.embedding, *weights.words.values()])):
        raise InputError(f"weights: a number is not finite. {cure}")
    return weights


def _checked_examples(key: str, examples: object) -> tuple[str, ...]:
    if not isinstance(examples, list | tuple):
        raise InputError(f'{key} must be a list of texts. Write {key} = ["…", "…"].')
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"{key} has {len(examples):,} texts. Keep at most {MAX_EXAMPLES:,}.")
    for place, example in enumerate(examples, 1):
        if not isinstance(example, str) or not example.strip():
            raise InputError(
                f"{key}, item {place}: {example!r} is not a text. Write one in quotes, or remove it."
            )
    return tuple(_tidied(example) for example in examples)


def _tidied(text: str) -> str:
    return text.replace("\r\n", "\n").strip()
