"""The variants of an analysis: every combination of the analyst's choices, then each other sample."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, NotEstimable, check_choice
from chirplab.core.kernels import task_rng
from chirplab.core.tables import Table, check_attributes, column_names
from chirplab.core.wording import counted
from chirplab.network.attributes import without_markers
from chirplab.sensitivity.evidence import Evidence
from chirplab.sensitivity.robustness import agents, timing
from chirplab.sensitivity.robustness.options import FOREVER, Grid

AXES = ("period", "tie_memory", "least_activity", "hubs", "half", "subgroup", "scorer", "placebo")
FEWEST_PERIODS = 6
MOST_SUBGROUPS, MOST_COMBINATIONS = 12, 2_000
NOT_A_MULTIPLE = (
    "Weekly scores merge only into whole multiples of {} days. Other periods need a study with a score for "
    "each post, and ties with times."
)


class Choice(NamedTuple):
    """One departure from the main analysis."""

    axis: str
    label: str
    change: Callable[[Evidence], Evidence]


Variant = tuple[Choice, ...]


@dataclass(frozen=True, eq=False)
class Alternatives:
    """The present `period` in days, and the further tables that some variants need.

    Each of the other `periods` has its follows and scores, and each of the `scorers` its scores and posts.
    """

    period: int = 7
    periods: Mapping[int, tuple[pl.DataFrame, pl.DataFrame]] = field(default_factory=dict)
    scorers: Mapping[str, tuple[Table, Table | None]] = field(default_factory=dict)
    attributes: Table | None = None


def list_variants(
    evidence: Evidence, grid: Grid, others: Alternatives
) -> tuple[list[Variant], dict[str, str]]:
    """The variants, beginning with the main analysis; and for each axis that has none, the reason."""
    crossed = [
        _periods(evidence, grid, others),
        _memories(evidence, grid, others.period),
        _least_activity(evidence, grid),
        [_hubs(evidence, share) for share in grid.hubs],
    ]
    if (count := prod(1 + len(choices) for choices in crossed)) > MOST_COMBINATIONS:
        raise InputError(
            f"That makes {count:,} combinations, past the limit of {MOST_COMBINATIONS:,}. Name fewer."
        )
    combined = (
        tuple(filter(None, choices)) for choices in product(*([*choices, None] for choices in crossed))
    )
    samples = [
        Choice("half", "first half of the time", partial(timing.half, second=False)),
        Choice("half", "second half of the time", partial(timing.half, second=True)),
        *(choice for named in grid.groups for choice in _subgroups(named, others.attributes)),
        *(_scorer(evidence, name, *tables) for name, tables in others.scorers.items()),
        *(
            Choice("placebo", f"shuffle {n + 1}", partial(_shuffle, grid.seed, n))
            for n in range(grid.placebos)
        ),
    ]
    variants = sorted(
        [*combined, *((choice,) for choice in {one.label: one for one in samples}.values())], key=len
    )
    reasons = dict.fromkeys(AXES, "None was asked for.")
    reasons |= {"subgroup": "None was named.", "scorer": "No other scorer has scored this trait."}
    if not evidence.contacts:
        reasons["tie_memory"] = "The ties are not interactions."
    if grid.least_activity is None:
        reasons["least_activity"] = "The agents are about equally active."
    tried = {choice.axis for variant in variants for choice in variant}
    return variants, {axis: reason for axis, reason in reasons.items() if axis not in tried}


def apply(variant: Variant, evidence: Evidence) -> Evidence:
    for choice in variant:
        evidence = choice.change(evidence)
    return evidence


def _periods(evidence: Evidence, grid: Grid, others: Alternatives) -> list[Choice]:
    periods = grid.periods
    if periods is None:
        weeks = np.ptp(evidence.scores["week"].to_numpy()) + 1
        periods = [2 * others.period] + [4 * others.period] * int(weeks >= 4 * FEWEST_PERIODS)
    return [
        Choice(
            "period",
            f"{days}-day periods",
            partial(_with_period, days, others.period, others.periods.get(days)),
        )
        for days in periods
        if days != others.period
    ]


def _with_period(days: int, present: int, tables: Any, evidence: Evidence) -> Evidence:
    evidence = timing.without_stated_noise(evidence)
    if tables:
        return timing.with_weeks(evidence, days / present, *tables)
    if days % present:
        raise NotEstimable(NOT_A_MULTIPLE.format(present))
    return timing.merged_weeks(evidence, days // present)


def _memories(evidence: Evidence, grid: Grid, period: int) -> list[Choice]:
    if not evidence.contacts:
        if grid.tie_memories:
            raise InputError("Only interactions have a tie memory, and these ties are not. Leave it out.")
        return []
    present, memories = timing.memory_of(evidence), grid.tie_memories
    if memories is None:
        memories = [1, 4] if present == FOREVER else [max(present // 2, 1), 2 * present, FOREVER]
    return [
        Choice(
            "tie_memory",
            "ties last " + ("for ever" if isinstance(memory, str) else counted(memory * period, "day")),
            partial(timing.with_memory, weeks=memory),
        )
        for memory in memories
        if memory != present
    ]


def _least_activity(evidence: Evidence, grid: Grid) -> list[Choice]:
    counts, least = agents.activity(evidence), grid.least_activity
    if least is None:
        levels, number = np.unique(counts["activity"].to_numpy(), return_counts=True)
        left_out = np.cumsum(number[:-1]) / counts.height
        nearest = {np.abs(left_out - share).argmin() for share in (0.25, 0.5) if len(left_out)}
        least = [int(np.ceil(levels[place + 1])) for place in sorted(nearest)]
    noun = "post" if "n_posts" in evidence.scores.columns else "score"
    return [
        Choice(
            "least_activity",
            f"at least {counted(count, noun)}",
            partial(agents.without, agents=counts.filter(pl.col("activity") < count)["agent"]),
        )
        for count in least
    ]


def _hubs(evidence: Evidence, share: float) -> Choice:
    hubs = agents.hubs(evidence, share)
    return Choice("hubs", f"without hubs (top {100 * share:g}%)", partial(agents.without, agents=hubs))


def _subgroups(named: str, attributes: Table | None) -> Iterator[Choice]:
    column, is_one, value = named.partition("=")
    columns = (
        []
        if attributes is None
        else [name for name in column_names(attributes, "attributes") if name != "agent"]
    )
    if not columns:
        raise InputError(
            f"The subgroup {named!r} needs a table of the agents' attributes, and there is none."
        )
    table = check_attributes(attributes, [check_choice("column of the agents table", column, columns)])
    group = without_markers(table[column]).cast(pl.String)
    values = group.drop_nulls().unique().sort().to_list()
    if is_one and value not in values:
        raise InputError(f"No agent has {named}. Its values include: {', '.join(values[:MOST_SUBGROUPS])}.")
    if not is_one and not 0 < len(values) <= MOST_SUBGROUPS:
        raise InputError(
            f"{column} has {counted(len(values), 'value')}, and subgroups need from 1 to {MOST_SUBGROUPS}. "
            f"Name those that you want, as {column}=VALUE."
        )
    for one in [value] if is_one else values:
        members = table["agent"].filter(group == one)
        yield Choice("subgroup", f"{column} = {one}", partial(agents.subgroup, members=members))


def _scorer(evidence: Evidence, name: str, scores: Table, posts: Table | None) -> Choice:
    keywords = timing.without_stated_noise(evidence).keywords
    posts = None if evidence.posts is None else posts
    other = Evidence.from_tables(evidence.ties, scores, posts, evidence.directed, keywords)
    return Choice("scorer", f"scored by {name}", partial(_instead, other))


def _instead(other: Evidence, _: Evidence) -> Evidence:
    return other


def _shuffle(seed: int, number: int, evidence: Evidence) -> Evidence:
    return agents.shuffled(evidence, task_rng(seed, number))
