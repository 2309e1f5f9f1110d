"""The options of `grow` and `generate`, which are also the settings of an experiment file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chirplab.core.errors import InputError, check_choice, check_count
from chirplab.llm.options import LLMOptions

if TYPE_CHECKING:  # Python callers have more ways to say each thing than a command line has
    from chirplab.core.tables import Table

    Location = str | Path
    Weights = Location | Mapping[str, float]
    Words = str | Sequence[str]
    Source = Location | Table
    Sources = Source | Sequence[Source]
else:
    Location = Weights = Words = Source = str
    Sources = list[str]

GROWTH_RULES = ("llm", "highest-degree", "preferential", "partial-preferential", "logit")
FRIENDSHIP_RULES = ("llm", "logit")
METHODS = ("global", "local", "sequential")
FOUNDERS = 4
MAX_NODES = 2_000_000
MAX_OFFERS = 60_000_000  # choosers × candidates, in one run
MAX_RUNS = 100_000
RESERVED_NAMES = ("run", "agent", "id", "connections", "other")

# The growth paper's attributes: the words that a prompt uses, and the two categories.
ATTRIBUTES = {
    "gender": ("gender", ("Female", "Male")),
    "education": ("education", ("College degree", "No degree")),
    "ethnicity": ("ethnicity", ("Western", "Non-Western")),
    "socioeconomic": ("socio-economic status", ("Professional", "Working class")),
    "age": ("age", ("Under 30", "30 or over")),
    "religion": ("religious practice", ("Practicing", "Non-practicing")),
    "politics": ("political orientation", ("Liberal", "Conservative")),
    "interests": ("interests", ("Active", "Passive")),
}


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(LLMOptions):
    """What growth and friendship networks have in common.

    Parameters
    ----------
    runs
        How many networks to build.
    seed
        Fixes the personas, the candidates, their order and their names.
    weights
        For the logit rule: "degree=1,same_gender=2", a TOML file of weights, or the folder of a finished
        LLM run, whose choices are then fitted.
    template
        Your own prompt file, or a folder of them.
    attempts
        How often to ask for one decision before its run is stopped.
    dry_run
        Only estimate the requests, tokens and cost still to come.
    replace
        Overwrite results that other settings made. Paid answers are kept.
    report
        Also write report.html.
    reference
        A file or folder of real networks for the report to compare with.
    """

    rule: str = "llm"
    runs: int = 30
    seed: int = 0
    weights: Weights | None = None
    template: Location | None = None
    attempts: int = 8
    dry_run: bool = False
    replace: bool = False
    report: bool = False
    reference: Location | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("seed", self.seed)
        _check_limit("runs", check_count("runs", self.runs, 1), MAX_RUNS)
        for name, need in inapplicable(vars(self)).items():
            if getattr(self, name, None):
                raise InputError(
                    f"--{name.replace('_', '-')} has no effect without {need}. Drop it, or change that."
                )
        if self.rule == "llm" and self.model is None:
            raise InputError("Name a model with --model, or choose a --rule that needs none.")
        if self.rule == "logit" and self.weights is None:
            raise InputError('The logit rule needs --weights, such as "degree=1,same_gender=2".')


@dataclass(frozen=True, kw_only=True)
class GrowOptions(NetworkOptions):
    """How a network grows.

    Parameters
    ----------
    rule
        Who chooses: llm, highest-degree, preferential, partial-preferential or logit.
    nodes
        The final size, the four founders included.
    links
        The ties that each newcomer makes.
    sample
        The members that each newcomer sees. The preferential rule sees all.
    attribute
        One of gender, education, ethnicity, socioeconomic, age, religion, politics and interests, or
        your own with --categories. By default members show only their degree.
    categories
        The attribute's categories, separated by commas.
    """

    nodes: int = 350
    links: int = 3
    sample: int = 50
    attribute: str | None = None
    categories: Words | None = None

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, GROWTH_RULES)
        _check_limit("nodes", check_count("nodes", self.nodes, FOUNDERS + 1), MAX_NODES)
        check_count("sample", self.sample, 1)
        if check_count("links", self.links, 1) > self.candidates:
            raise InputError(
                f"A newcomer cannot make {self.links:,} links among {self.candidates:,} candidates. "
                "Lower --links, or raise --sample or --nodes."
            )
        listed = self.links if self.rule == "preferential" else self.candidates
        check_offers(self.nodes, listed)
        if self.attribute in RESERVED_NAMES or self.attribute == "":
            raise InputError(f"An attribute cannot be called {self.attribute!r}. Give it another name.")
        if self.categories is not None and (self.attribute is None or len(self.groups) < 2):
            raise InputError("--categories needs an --attribute and at least two different categories.")
        if self.attribute is not None and self.categories is None and self.attribute not in ATTRIBUTES:
            raise InputError(
                f"Unknown attribute {self.attribute!r}. Give its --categories, or choose from: "
                f"{', '.join(ATTRIBUTES)}."
            )
        super().__post_init__()

    @property
    def candidates(self) -> int:
        return self.nodes - 1 if self.rule == "preferential" else min(self.sample, self.nodes - 1)

    @property
    def groups(self) -> tuple[str, ...]:
        if self.categories is not None:
            return names(self.categories)
        return ATTRIBUTES[self.attribute][1] if self.attribute else ()


@dataclass(frozen=True, kw_only=True)
class GenerateOptions(NetworkOptions):
    """How personas choose their friends.

    Parameters
    ----------
    rule
        Who chooses: llm, or logit with --weights.
    method
        global: one prompt for the whole network. local: each persona chooses. sequential: each persona
        chooses in turn, and sees how many friends the others have.
    friend_lists
        With the sequential method, show who those friends are.
    nodes
        How many personas to draw; 50 by default.
    personas
        Your own personas: a table with a row for each and a column for each attribute.
    distributions
        Your own tables of weights to draw personas from, in place of the US figures.
    all_ages
        Draw children too, as the paper did.
    shuffle
        Permute each attribute among the personas, which removes their correlations.
    interests
        Have the model write each persona's interests first.
    show
        The attributes that choosers see, separated by commas; all by default.
    friends
        Tell each persona how many to choose, drawn from an exponential with this mean. The paper
        used 5, as the logit rule does by default.
    sample
        Offer each persona this many random candidates, not everyone.
    reasons
        Ask for a reason with each choice, then have the model say which attributes it rests on.
    """

    method: str = "sequential"
    friend_lists: bool = False
    nodes: int | None = None
    personas: Source | None = None
    distributions: Sources | None = None
    all_ages: bool = False
    shuffle: bool = False
    interests: bool = False
    show: Words | None = None
    friends: float | None = None
    sample: int | None = None
    reasons: bool = False

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, FRIENDSHIP_RULES)
        check_choice("method", self.method, METHODS)
        if self.nodes is not None:
            _check_limit("nodes", check_count("nodes", self.nodes, 2), MAX_NODES)
        if self.sample is not None:
            check_count("sample", self.sample, 1)
        mean: object = self.friends
        if mean is not None and not (isinstance(mean, Real) and 1 <= float(mean) < math.inf):
            raise InputError(f"friends must be a number of at least 1, not {mean!r}.")
        if self.method == "global" and self.rule != "llm":
            raise InputError("The global method needs an LLM. Use the local or sequential method.")
        if self.personas is not None and (self.nodes or self.all_ages or self.distributions is not None):
            raise InputError(
                "--personas already says who takes part. Drop --nodes, --all-ages and --distributions."
            )
        if self.distributions is not None and self.all_ages:
            raise InputError("--all-ages applies to the US figures, not to your own --distributions.")
        super().__post_init__()


def inapplicable(settings: Mapping[str, Any]) -> dict[str, str]:
    """The settings that mean nothing under the rule and method among `settings`, and what each needs."""
    rule, method = settings.get("rule", "llm"), settings.get("method", "sequential")
    needs = [
        (
            rule == "llm",
            "--rule llm",
            ("model", "parameters", "template", "interests", "reasons", "friend_lists"),
        ),
        (rule == "logit", "--rule logit", ("weights",)),
        (method == "sequential", "--method sequential", ("friend_lists",)),
        (method != "global", "--method local or sequential", ("friends", "sample", "reasons")),
    ]
    return {name: need for met, need, dependents in needs if not met for name in dependents}


def names(listed: Words) -> tuple[str, ...]:
    """The distinct names in a list, or in a text with commas between them."""
    parts = listed.split(",") if isinstance(listed, str) else listed
    return tuple(dict.fromkeys(name for part in parts if (name := str(part).strip())))


def is_inline_weights(weights: str | Path) -> bool:
    return isinstance(weights, str) and "=" in weights and not weights.endswith(".toml")


def check_offers(choosers: int, candidates: int) -> None:
    if choosers * candidates > MAX_OFFERS:
        raise InputError(
            f"{choosers:,} nodes with {candidates:,} candidates each are past the limit of {MAX_OFFERS:,} "
            "offers in a run. Lower --sample or --nodes."
        )


def _check_limit(name: str, value: int, limit: int) -> None:
    if value > limit:
        raise InputError(f"{name} {value:,} is past the limit of {limit:,}. Lower it.")
