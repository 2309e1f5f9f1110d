"""Every run of every condition, built or priced."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.progress import displayed_by, track
from chirplab.experiments.folder import ConditionRecord, ExperimentFolder
from chirplab.generation.agents import Population, build_by_model, population_of
from chirplab.generation.asking import Asker, DryRunAsker, open_client
from chirplab.generation.built import BuiltNetwork
from chirplab.generation.conditions import CHOICES, Condition
from chirplab.generation.rules import build_by_rule
from chirplab.llm.client import LLMClient
from chirplab.llm.cost import Usage, money
from chirplab.llm.endpoint import Endpoint
from chirplab.llm.options import LLMOptions
from chirplab.llm.wire import digest

Item = TypeVar("Item")
Value = TypeVar("Value")

REJECTIONS = {
    "invented_names": "invented name",
    "repeated_names": "repeated name",
    "wrong_counts": "wrong count",
}
COUNTS = ("nodes", "ties", "expected_turns", "actual_turns", *REJECTIONS, "other_rejections", "other_turns")
RUNS = pl.Schema(
    {"run": pl.Int64, "condition": pl.String, "repeat": pl.Int64}
    | dict.fromkeys(("method", "rule", "model", "attribute"), pl.String)
    | dict.fromkeys((*COUNTS, "input_tokens", "output_tokens"), pl.Int64)
    | {"cost": pl.Float64, "note": pl.String}
)


def plan(conditions: Sequence[Condition]) -> list[ConditionRecord]:
    """What the folder records of each condition. Refuses a grid that could not be stored."""
    for name in ("key", "label"):
        for one, other in pairwise(sorted(conditions, key=lambda condition: getattr(condition, name))):
            if getattr(one, name) == getattr(other, name):
                raise InputError(
                    f"The conditions {one.label!r} and {other.label!r} cannot be told apart. Keep one."
                )
    _people_schema(conditions)
    return [
        {"label": one.label, "varied": dict(one.varied), "key": one.key, "settings": one.settings}
        | {"runs": int(one.options.runs), "prices": [one.options.cost(1e6, 0), one.options.cost(0, 1e6)]}
        for one in conditions
    ]


def estimate(conditions: Sequence[Condition], folder: ExperimentFolder) -> list[Usage]:
    """For each model, one attempt at every question that the journal does not answer."""
    estimates = []
    for group in _by_client(conditions):
        with open_client(group[0].options, folder.journal, read_only=True) as client:
            (usage,) = _quietly(client, partial(_count, client), [group])
        estimates.append(usage.priced(client.options))
    return estimates


async def _count(client: LLMClient, group: list[Condition]) -> Usage:
    total, populations = Usage(), _Populations()
    for condition in group:
        counter = DryRunAsker(client, condition.options.attempts)
        population = await populations.of(condition, counter)
        total += counter.unanswered
        for repeat in range(condition.options.runs):
            counter = DryRunAsker(client, condition.options.attempts)
            await build_by_model(condition, repeat, population, counter)
            # Runs start in order, so one that has not begun stands for the rest.
            if not counter.recalled:
                total += counter.unanswered * (condition.options.runs - repeat)
                break
            total += counter.unanswered
    return total


def build(
    conditions: Sequence[Condition],
    records: list[ConditionRecord],
    folder: ExperimentFolder,
    executor: Executor,
) -> list[Usage]:
    """Build every run, write the tables, and return what each model's client spent."""
    groups = _by_client(conditions)
    by_model: dict[tuple[str, int], BuiltNetwork] = {}
    provenance: dict[str, dict[str, Any]] = {}
    spent: list[Usage] = []
    for group in groups:
        options = group[0].options
        if options.max_cost is not None:
            options = replace(
                options, max_cost=max(options.max_cost - sum(one.cost or 0 for one in spent), 0)
            )
        with open_client(options, folder.journal, read_only=False) as client:
            by_model |= _ask_all(client, group)
            provenance |= dict.fromkeys((condition.key for condition in group), client.provenance)
            spent.append(client.usage)

    runs = [(place, repeat) for place, one in enumerate(conditions) for repeat in range(one.options.runs)]
    by_rule = executor.stream(
        _by_rule, conditions, [run for run in runs if conditions[run[0]].options.rule != "llm"]
    )
    people_schema = _people_schema(conditions)
    stored: list[ConditionRecord] = [
        record | {"finished": 0, "decisions": 0, "sent": provenance.get(record["key"])} for record in records
    ]

    def tables() -> Iterator[dict[str, pl.DataFrame]]:
        with track("Networks", len(runs)) as advance:
            for number, (place, repeat) in enumerate(runs):
                network = by_model.pop((conditions[place].key, repeat), None) or next(by_rule)
                stored[place]["finished"] += network.note is None
                stored[place]["decisions"] += network.decisions.height
                frames = {
                    "edges": network.edges if network.note is None else network.edges.clear(),
                    "personas": network.people.cast(
                        {name: people_schema[name] for name in network.people.columns}
                    ).match_to_schema(people_schema, missing_columns="insert"),
                    "decisions": network.decisions,
                }
                run = pl.lit(number, pl.Int64).alias("run")
                summary = {"run": number, "repeat": repeat} | _summary(conditions[place], network)
                yield {name: frame.select(run, pl.all()) for name, frame in frames.items()} | {
                    "runs": pl.DataFrame([summary], RUNS)
                }
                advance()

    folder.write(tables(), stored)
    return spent


def _by_rule(conditions: Sequence[Condition], run: tuple[int, int]) -> BuiltNetwork:
    condition, repeat = conditions[run[0]], run[1]
    rule, rng = condition.options.rule, condition.rng(repeat, CHOICES)
    return build_by_rule(condition.turns(repeat), rule, condition.weights, condition.degrees_shown, rng)


def _by_client(conditions: Sequence[Condition]) -> list[list[Condition]]:
    """The LLM conditions, grouped by model, server and prices. A group's runs go on together."""
    groups: dict[str, list[Condition]] = {}
    for condition in conditions:
        if condition.options.rule == "llm":
            Endpoint(condition.options)  # a bad address is refused before any other model is paid
            client = [getattr(condition.options, one.name) for one in fields(LLMOptions)]
            groups.setdefault(repr(client), []).append(condition)
    return list(groups.values())


def _ask_all(client: LLMClient, group: list[Condition]) -> dict[tuple[str, int], BuiltNetwork]:
    runs = [(condition, repeat) for condition in group for repeat in range(condition.options.runs)]
    further = sum(one.nodes * (one.has("interests") + one.has("reasons") * one.options.runs) for one in group)
    total, populations = sum(condition.expected_turns for condition, _ in runs) + further, _Populations()
    with track(f"Asking {client.options.model}", total) as advance:

        def settled() -> None:
            cost = client.usage.cost
            advance(1, "" if cost is None else f"cost {money(cost)}")

        asker = Asker(client, group[0].options.attempts, settled)

        async def one_run(run: tuple[Condition, int]) -> BuiltNetwork:
            condition, repeat = run
            population = await populations.of(condition, asker)
            network = await build_by_model(condition, repeat, population, asker)
            is_first = repeat == 0 and populations.first_user(condition) is condition
            return replace(network, other=network.other + population.usage) if is_first else network

        networks = _quietly(client, one_run, runs)
    return {
        (condition.key, repeat): network for (condition, repeat), network in zip(runs, networks, strict=True)
    }


def _quietly(
    client: LLMClient, work: Callable[[Item], Awaitable[Value]], items: Sequence[Item]
) -> list[Value]:
    """The client would count whole runs, which may take hours each."""
    with displayed_by(None):
        return client.map(work, items, "")


class _Populations:
    """Interests are written, and counted, once for all the conditions that share personas."""

    def __init__(self) -> None:
        self._populations: dict[str, tuple[Condition, asyncio.Task[Population]]] = {}

    async def of(self, condition: Condition, asker: Asker) -> Population:
        if (key := self._key(condition)) not in self._populations:
            self._populations[key] = condition, asyncio.create_task(population_of(condition, asker))
        return await self._populations[key][1]

    def first_user(self, condition: Condition) -> Condition:
        return self._populations[self._key(condition)][0]

    def _key(self, condition: Condition) -> str:
        return digest(
            [
                condition.settings.get("personas"),
                condition.settings["seed"],
                condition.templates.get("interests"),
            ]
        )


def _people_schema(conditions: Sequence[Condition]) -> pl.Schema:
    schema: dict[str, Any] = {"agent": pl.Int64}
    for condition in conditions:
        own = {} if condition.personas is None else dict(condition.personas.schema)
        added = [*condition.shown, *["interests"] * condition.has("interests")]
        for name, kind in (own | {name: pl.String() for name in added if name not in own}).items():
            known = schema.setdefault(name, kind)
            if known.is_numeric() != kind.is_numeric():
                raise InputError(
                    f"{name} is a number for some personas and text for others. Rename one column."
                )
            schema[name] = kind if known == kind else pl.Float64()
    return pl.Schema(schema)


def _summary(condition: Condition, network: BuiltNetwork) -> dict[str, Any]:
    options, decisions, other = condition.options, network.decisions, network.other
    rejected = Counter(decisions["rejections"].drop_nulls().explode().drop_nulls())
    tokens = (
        int(decisions["input_tokens"].sum()) + other.input_tokens,
        int(decisions["output_tokens"].sum()) + other.output_tokens,
    )
    return {
        "condition": condition.label,
        "method": condition.method,
        "rule": options.rule,
        "model": options.model,
        "attribute": condition.settings.get("attribute"),
        "nodes": condition.nodes,
        "ties": None if network.note else network.n_ties,
        "expected_turns": condition.expected_turns,
        "actual_turns": decisions["turns"].sum(),
        **{column: rejected.pop(reason, 0) for column, reason in REJECTIONS.items()},
        "other_rejections": rejected.total(),
        "other_turns": other.requests,
        "input_tokens": tokens[0],
        "output_tokens": tokens[1],
        "cost": options.cost(*tokens),
        "note": network.note,
    }
