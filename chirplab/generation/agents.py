"""Networks built by an LLM. A run is a function of its seeds and the answers, so a replay resumes it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import ChirplabError
from chirplab.core.kernels import task_rng
from chirplab.generation import prompts, questions
from chirplab.generation.asking import Asker, Attempts
from chirplab.generation.built import DECISIONS, BuiltNetwork
from chirplab.generation.conditions import NAMES, TURNS, Condition
from chirplab.generation.questions import Picks, Query
from chirplab.llm.cost import Usage

INTERESTS_STREAM = 2


@dataclass(frozen=True, eq=False)
class Population:
    """The personas of a condition, and what writing their interests took."""

    personas: pl.DataFrame | None
    usage: Usage


async def population_of(condition: Condition, asker: Asker) -> Population:
    """Have the model write interests if the condition asks for them. Equal personas share the answers."""
    personas = condition.personas
    if personas is None or not condition.has("interests"):
        return Population(personas, Usage())
    known = prompts.fields(personas, {name: name for name in personas.columns if name not in ("agent", "id")})

    async def interests_of(node: int) -> Attempts[str]:
        def word(wording: int) -> Query[str]:
            # Models dwell on whatever comes first.
            order = task_rng(condition.options.seed, INTERESTS_STREAM, node, wording).permutation(
                len(known[node])
            )
            you = prompts.profile((known[node][place] for place in order), "Their profile")
            return questions.interests_query(condition.templates["interests"], you)

        outcome = await asker.ask(word, f"interests/{condition.options.seed}/{node}")
        if outcome.value is None:
            raise ChirplabError(f"Interests of persona {node}: {outcome.failure}. Raise --attempts to go on.")
        return outcome

    outcomes = await _each(interests_of, personas.height, asker)
    return Population(
        personas.with_columns(interests=pl.Series([one.value for one in outcomes])), _usage(outcomes)
    )


async def build_by_model(
    condition: Condition, repeat: int, population: Population, asker: Asker
) -> BuiltNetwork:
    if condition.method == "global":
        assert population.personas is not None
        return await _whole_network(condition, repeat, population.personas, asker)
    return await _TurnByTurn(condition, repeat, population, asker).build()


async def _whole_network(
    condition: Condition, repeat: int, people: pl.DataFrame, asker: Asker
) -> BuiltNetwork:
    listed = condition.rng(repeat, TURNS).permutation(people.height).tolist()
    described = prompts.fields(people, condition.shown)

    def word(wording: int) -> Query[list[tuple[int, int]]]:
        names = prompts.fresh_names(len(listed), condition.rng(repeat, NAMES, wording))
        node_of = dict(zip(names, listed, strict=True))
        lines = (prompts.member_line(name, described[node], None, None) for name, node in node_of.items())
        return questions.network_query(condition.templates["global"], "\n".join(lines), node_of)

    outcome = await asker.ask(word, f"{condition.key}/{repeat}")
    decisions = pl.DataFrame([{"step": 0, "offered": listed, **_took(outcome)}], DECISIONS)
    ties = np.array(outcome.value or [], np.int32).reshape(-1, 2)
    return BuiltNetwork(people, ties, decisions, outcome.failure if outcome.value is None else None)


class _TurnByTurn:
    """One run of growth, or of the local or sequential method."""

    def __init__(self, condition: Condition, repeat: int, population: Population, asker: Asker) -> None:
        self.condition, self.repeat, self.asker = condition, repeat, asker
        self.turns = condition.turns(repeat, population.personas)
        self.described = prompts.fields(self.turns.people, condition.shown)
        self.friends: list[set[int]] = [set() for _ in self.described]
        self.log: dict[int, dict[str, Any]] = {}
        self.note: str | None = None
        for one, other in self.turns.first_ties.tolist():
            self._tie(one, other)

    async def build(self) -> BuiltNetwork:
        n_turns = len(self.turns.chooser)
        if self.condition.degrees_shown:
            for turn in range(n_turns):
                await self._play(turn)
        else:
            await _each(self._play, n_turns, self.asker)
        classified = await _each(self._classify, n_turns, self.asker) if self.condition.has("reasons") else []
        rows = [self.log[turn] for turn in sorted(self.log)]
        made = np.array([(row["chooser"], node) for row in rows for node in row["chosen"] or ()], np.int32)
        ties = np.concatenate([self.turns.first_ties, made.reshape(-1, 2)])
        return BuiltNetwork(
            self.turns.people, ties, pl.DataFrame(rows, DECISIONS), self.note, _usage(classified)
        )

    async def _play(self, turn: int) -> None:
        if self.note:
            return
        chooser, count = int(self.turns.chooser[turn]), int(self.turns.picks[turn]) or None
        offered = self.turns.offered[turn, : self.turns.n_offered[turn]].tolist()
        degrees = [len(self.friends[node]) for node in offered] if self.condition.degrees_shown else None
        outcome: Attempts[Picks] = Attempts([(node, None) for node in offered])
        if self.condition.method != "grow" or count != len(offered):
            outcome = await self.asker.ask(
                lambda wording: self._word(turn, wording, chooser, offered, count), self._replicate(turn)
            )
        row = {"step": turn, "chooser": chooser, "offered": offered, "degrees": degrees, "chosen": None}
        self.log[turn] = row | _took(outcome)
        if outcome.value is None:
            self.note = f"step {turn} got {outcome.failure}"
            return
        self.log[turn]["chosen"] = [node for node, _ in outcome.value]
        if self.condition.has("reasons"):
            self.log[turn]["reasons"] = [reason for _, reason in outcome.value]
        for node, _ in outcome.value:
            self._tie(chooser, node)

    def _word(
        self, turn: int, wording: int, chooser: int, offered: list[int], count: int | None
    ) -> Query[Picks]:
        with_friends = self.condition.has("friend_lists")
        named = offered
        if with_friends:
            named = list(
                dict.fromkeys([*offered, *sorted(set().union(*(self.friends[node] for node in offered)))])
            )
        names = prompts.fresh_names(len(named), self.condition.rng(self.repeat, NAMES, turn, wording))
        name_of = dict(zip(named, names, strict=True)) | {chooser: "you"}
        lines = [
            prompts.member_line(
                name_of[node],
                self.described[node],
                len(self.friends[node]) if self.condition.degrees_shown else None,
                sorted(name_of[friend] for friend in self.friends[node]) if with_friends else None,
            )
            for node in offered
        ]
        return questions.choice_query(
            self.condition.templates[self.condition.method],
            prompts.profile(self.described[chooser]),
            "\n".join(lines),
            {name_of[node]: node for node in offered},
            count,
            self.condition.has("reasons"),
        )

    async def _classify(self, turn: int) -> Attempts[list[list[str]]]:
        if self.note or not self.log[turn]["reasons"]:
            return Attempts()
        topics = [*self.condition.shown, *["connections"] * self.condition.degrees_shown, "other"]
        query = questions.topics_query(self.condition.templates["reasons"], self.log[turn]["reasons"], topics)
        outcome = await self.asker.ask(lambda _: query, self._replicate(turn))
        self.log[turn]["topics"] = outcome.value
        return outcome

    def _tie(self, one: int, other: int) -> None:
        self.friends[one].add(other)
        self.friends[other].add(one)

    def _replicate(self, turn: int) -> str:
        return f"{self.condition.key}/{self.repeat}/{turn}"


async def _each(
    work: Callable[[int], Awaitable[questions.Value]], count: int, asker: Asker
) -> list[questions.Value]:
    async def when_there_is_room(number: int) -> questions.Value:
        async with asker.room:
            return await work(number)

    return await asyncio.gather(*map(when_there_is_room, range(count)))


def _took(outcome: Attempts[Any]) -> dict[str, Any]:
    return {name: value for name, value in vars(outcome).items() if name != "value"}


def _usage(outcomes: list[Attempts[Any]]) -> Usage:
    return sum((Usage(one.turns, one.input_tokens, one.output_tokens) for one in outcomes), Usage())
