"""Draws each null network once, for homophily, structure and the study's other traits together."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.parts import Parts
from chirplab.network.nulls.weekly import NullStatistic, draw_missing
from chirplab.study.analyze.parts import parts_of
from chirplab.study.analyze.plan import Plan, Step


def draw_nulls(plan: Plan, due: Sequence[Step], executor: Executor) -> None:
    """Each step then finds its null values among its parts."""
    if needed := [_statistic(plan, step) for step in due if step.null_statistic]:
        draw_missing(needed, _of_other_scores(plan), executor, "Null networks")


def _statistic(plan: Plan, step: Step) -> tuple[NullStatistic, Parts]:
    assert step.null_statistic
    return step.null_statistic(), parts_of(plan.folder, step.name, step.scores)


def _of_other_scores(plan: Plan) -> Iterator[tuple[NullStatistic, Parts]]:
    for scores in plan.manifest.score_sets if plan.score_set else ():
        if scores != plan.score_set and scores.scored and not scores.behind:
            with suppress(InputError):  # such as weeks that these scores lack; their own analysis will say so
                yield _statistic(plan, next(replace(plan, score_set=scores).homophily()))
