"""One cell of an experiment: its options with every file read, checked before anything is spent."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import task_rng
from chirplab.generation import prompts
from chirplab.generation.choice.terms import DEGREE_TERMS, check_weights
from chirplab.generation.options import (
    ATTRIBUTES,
    FOUNDERS,
    GenerateOptions,
    GrowOptions,
    check_offers,
    names,
)
from chirplab.generation.questions import MAX_TEXT, TYPICAL_FRIENDS
from chirplab.generation.turns import Turns, friendship_turns, growth_turns
from chirplab.llm.options import LLMOptions
from chirplab.llm.wire import digest

# Options that change how the job is done, or that are replaced by what they name.
NOT_SETTINGS = {one.name for one in fields(LLMOptions)} - {"model"} | {
    *("runs", "dry_run", "replace", "report", "reference"),
    *("personas", "distributions", "template", "weights", "categories", "show"),
}
SELF_EXPLAINING = ("rule", "model", "method", "attribute")
TURNS, CHOICES, NAMES = range(3)  # random streams
WORDS_AROUND_THE_LIST = 300  # characters


@dataclass(frozen=True, eq=False)
class Condition:
    """`varied` holds the settings that tell this cell from others. Growth has no fixed `personas`."""

    varied: Mapping[str, str]
    options: GrowOptions | GenerateOptions
    personas: pl.DataFrame | None = None
    templates: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Everything that decides the networks, as plain JSON."""
        settings = {name: value for name, value in vars(self.options).items() if name not in NOT_SETTINGS}
        settings = {
            name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()
        }
        settings |= {"parameters": self.options.request_parameters(), "templates": dict(self.templates)}
        settings |= {"weights": dict(self.weights), "show": list(self.shown), "nodes": self.nodes}
        if isinstance(self.options, GrowOptions):
            settings |= {"method": "grow", "categories": list(self.options.groups)}
        elif self.personas is not None:
            settings |= {"personas": digest(self.personas.write_csv()), "friends": self.mean_friends}
        return {name: value for name, value in settings.items() if value or name == "seed"}

    @cached_property
    def key(self) -> str:
        return digest(self.settings)

    @property
    def label(self) -> str:
        chooser = self.options.model or self.options.rule
        parts = [
            value if name in SELF_EXPLAINING else f"{name} {value}" for name, value in self.varied.items()
        ]
        return ", ".join(parts) or chooser

    @property
    def nodes(self) -> int:
        return (self.options.nodes or 0) if self.personas is None else self.personas.height

    @property
    def method(self) -> str:
        return "grow" if isinstance(self.options, GrowOptions) else self.options.method

    @property
    def candidates(self) -> int:
        return (
            self.nodes if self.method == "global" else min(self.options.sample or self.nodes, self.nodes - 1)
        )

    @property
    def degrees_shown(self) -> bool:
        return self.method in ("grow", "sequential")

    @property
    def mean_friends(self) -> float | None:
        if isinstance(self.options, GrowOptions) or (
            self.options.friends is None and self.options.rule == "llm"
        ):
            return None
        return float(self.options.friends or TYPICAL_FRIENDS)

    def has(self, switch: str) -> bool:
        """Whether an option that only friendship networks have is on."""
        return bool(getattr(self.options, switch, False))

    @cached_property
    def shown(self) -> dict[str, str]:
        """The columns that choosers see, with the words for each."""
        if isinstance(self.options, GrowOptions):
            name = self.options.attribute
            return {name: ATTRIBUTES[name][0] if name in ATTRIBUTES else name} if name else {}
        assert self.personas is not None
        known = [name for name in self.personas.columns if name not in ("agent", "id")]
        known += ["interests"] * self.options.interests
        wanted = known if self.options.show is None else names(self.options.show)
        if unknown := [name for name in wanted if name not in known]:
            raise InputError(f"The personas have no {unknown[0]!r} to show. Choose from: {', '.join(known)}.")
        return {name: name for name in known if name in wanted}

    @property
    def expected_turns(self) -> int:
        """The requests for decisions in one run, if every answer is usable."""
        if self.options.rule != "llm":
            return 0
        if isinstance(self.options, GrowOptions):  # a newcomer who must take everyone is not asked
            links = self.options.links
            return self.nodes - max(FOUNDERS, links + 1) if self.candidates > links else 0
        return 1 if self.method == "global" else self.nodes

    def rng(self, repeat: int, *stream: int) -> np.random.Generator:
        """Conditions are independent samples, and the same whatever else is in the grid."""
        return task_rng(self.options.seed, int(self.key[:8], 16), repeat, *stream)

    def turns(self, repeat: int, personas: pl.DataFrame | None = None) -> Turns:
        """`personas` takes the place of the condition's own, once their interests are written."""
        if isinstance(self.options, GrowOptions):
            return growth_turns(self.options, self.rng(repeat, TURNS))
        people = self.personas if personas is None else personas
        assert people is not None
        return friendship_turns(people, self.candidates, self.mean_friends, self.rng(repeat, TURNS))

    def check(self) -> None:
        """Refuse what could not be finished."""
        if self.personas is not None and self.method != "global":
            check_offers(self.nodes, self.candidates)
        if isinstance(self.options, GenerateOptions):
            self._check_friendship(self.options)
        people = self._example_people()
        if self.options.rule == "logit":
            check_weights(self.weights, people.select("agent", *self.shown))
        if (
            self.options.rule == "llm"
            and (size := self._longest_prompt(people)) > prompts.MAX_PROMPT_CHARACTERS
        ):
            how = "--method local and --sample" if self.method == "global" else "--sample"
            raise InputError(
                f"A prompt could reach {size:,} characters, past the limit of "
                f"{prompts.MAX_PROMPT_CHARACTERS:,}. Offer fewer candidates with {how}, or use fewer "
                "nodes or shorter personas."
            )

    def _check_friendship(self, options: GenerateOptions) -> None:
        assert self.personas is not None
        if (options.friends or 0) > self.candidates:
            raise InputError(
                f"A persona cannot choose {options.friends:g} friends among {self.candidates:,} candidates. "
                "Lower --friends, or raise --sample or --nodes."
            )
        if options.interests and "interests" in self.personas.columns:
            raise InputError("The personas already have interests. Drop --interests, or that column.")
        if not self.degrees_shown and any(self.weights.get(term) for term in DEGREE_TERMS):
            raise InputError(
                "The local method shows no degrees. Use --method sequential, or drop their weights."
            )

    def _example_people(self) -> pl.DataFrame:
        if isinstance(self.options, GrowOptions):
            groups = dict.fromkeys(self.shown, self.options.groups)
            return pl.DataFrame({"agent": range(len(self.options.groups) or 1), **groups})
        assert self.personas is not None
        return (
            self.personas.with_columns(interests=pl.lit("x" * MAX_TEXT))
            if self.has("interests")
            else self.personas
        )

    def _longest_prompt(self, people: pl.DataFrame) -> int:
        """A bound that holds whatever the model answers."""
        name = "x" * prompts.NAME_LENGTH
        lengths = [
            len(prompts.member_line(name, own, self.nodes, None)) + 1
            for own in prompts.fields(people, self.shown)
        ]
        if self.personas is None:
            listed = max(lengths) * (self.candidates + 1)
        else:
            listed = sum(sorted(lengths)[-self.candidates - 1 :])
        if self.has("friend_lists"):
            listed += self.candidates * self.nodes * len(f"{name}, ")
        return listed + max(map(len, self.templates.values())) + WORDS_AROUND_THE_LIST
