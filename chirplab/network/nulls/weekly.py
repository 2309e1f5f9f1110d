"""Statistics of each week's null networks. Those of the same network share one set of draws."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from chirplab.core.executor import Executor
from chirplab.core.kernels import task_rng
from chirplab.core.parts import Parts, fingerprint
from chirplab.core.progress import track
from chirplab.network.graph import Graph
from chirplab.network.nulls.models import ALL_NULL_MODELS, null_graphs
from chirplab.network.weekly import WeeklyNetwork

Values = list[list[float]]  # for each draw


@dataclass(frozen=True)
class NullStatistic(ABC):
    """What to measure in `nulls` draws of each model, in each of the `weeks`."""

    network: WeeklyNetwork
    weeks: Sequence[int]
    models: Sequence[str]
    nulls: int
    seed: int

    uses_weights: ClassVar[bool]

    @abstractmethod
    def of(self, draw: Graph, week: int) -> list[float]: ...

    def inputs(self, week: int) -> tuple[Any, ...]:
        """What the values depend on besides the draws."""
        return ()


class Draws(NamedTuple):
    """All that decides one set of draws."""

    week: int
    model: str
    network: str
    nulls: int
    seed: int


def null_values(statistic: NullStatistic, executor: Executor, label: str) -> dict[tuple[int, str], Values]:
    """The values by week and model."""
    found: Parts | dict[str, Values] = {} if executor.parts is None else executor.parts
    draw_missing([(statistic, found)], (), executor, label)
    return {(draws.week, draws.model): found[key] for draws, key in _keys(statistic)}


def draw_missing(
    needed: Sequence[tuple[NullStatistic, Parts | dict[str, Values]]],
    spare: Iterable[tuple[NullStatistic, Parts]],
    executor: Executor,
    label: str,
) -> None:
    """Add to each statistic's parts the values that they lack.

    The `spare` statistics cause no draws, but are measured in those that are made anyway.
    """
    lacking: dict[Draws, list[tuple[int, str]]] = defaultdict(list)
    wanted = list(needed)
    for place, (statistic, parts) in enumerate(wanted):
        for draws, key in _keys(statistic):
            if key not in parts:
                lacking[draws].append((place, key))
    for place, (statistic, parts) in enumerate(spare if lacking else (), len(wanted)):
        wanted.append((statistic, parts))
        for draws, key in _keys(statistic):
            if draws in lacking and key not in parts:
                lacking[draws].append((place, key))

    # Late weeks are the largest; starting with them keeps every worker busy to the end.
    order = sorted(lacking, reverse=True)
    tasks = [(draws, [place for place, _ in lacking[draws]]) for draws in order]
    outputs = executor.stream(_measure_draws, [statistic for statistic, _ in wanted], tasks)
    with track(label, len(tasks)) as advance:
        for draws, output in zip(order, outputs, strict=True):
            for (place, key), values in zip(lacking[draws], output, strict=True):
                wanted[place][1][key] = values
            advance()


def _keys(statistic: NullStatistic) -> Iterator[tuple[Draws, str]]:
    for week in statistic.weeks if statistic.nulls and statistic.models else ():
        inputs = fingerprint(type(statistic).__name__, *statistic.inputs(week))
        for model in statistic.models:
            draws = Draws(week, model, statistic.network.fingerprint(week), statistic.nulls, statistic.seed)
            yield draws, fingerprint(draws, inputs)


def _measure_draws(statistics: Sequence[NullStatistic], task: tuple[Draws, list[int]]) -> list[Values]:
    draws, chosen = task[0], [statistics[place] for place in task[1]]
    network = chosen[0].network
    graph = network.graph(draws.week)
    graph = graph if any(statistic.uses_weights for statistic in chosen) else graph.unweighted
    if not graph.n_ties:
        return [[statistic.of(graph, draws.week)] * draws.nulls for statistic in chosen]
    rng = task_rng(draws.seed, draws.week, ALL_NULL_MODELS.index(draws.model))
    values: list[Values] = [[] for _ in chosen]
    for draw in null_graphs(graph, draws.model, draws.nulls, rng, network.directed):
        for statistic, found in zip(chosen, values, strict=True):
            found.append(statistic.of(draw, draws.week))
    return values
