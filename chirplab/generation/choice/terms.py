"""The terms of a choice rule. A candidate's utility is the sum of each term times its weight.

degree          ln of the candidate's degree, or 0 without ties
no_ties         1 if the candidate has no ties
position        the place in the list, from 0 for the first to 1 for the last
same_party      1 if chooser and candidate share that attribute
gap_age         the absolute difference in a number
party=Democrat  1 if the candidate is in that category
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array

DEGREE_TERMS = ("degree", "no_ties")
POSITION = "position"
FEW_GROUPS = 12


def degree_term(term: str, degree: Array) -> Array:
    return np.log(np.maximum(degree, 1)) if term == "degree" else (degree == 0).astype(np.float64)


def position_term(place: Array, n_offered: Array) -> Array:
    return place / np.maximum(n_offered - 1, 1)


def attribute_term(term: str, people: pl.DataFrame, chooser: Array, candidate: Array) -> Array:
    """The term for each pair of rows of `people`. A blank is the same as nothing."""
    kind, _, name = term.partition("_")
    if kind == "same" and name in people.columns:
        code = people[name].rank("dense").fill_null(0).to_numpy()
        return (code[chooser] == code[candidate]) & (code[chooser] > 0)
    if kind == "gap" and name in people.columns and _is_complete_number(people[name]):
        number = people[name].cast(pl.Float64).to_numpy()
        return np.abs(number[chooser] - number[candidate])
    name, is_category, category = term.partition("=")
    if is_category and name in people.columns:
        return (people[name].cast(pl.String) == category).fill_null(False).to_numpy()[candidate]
    choices = ", ".join([*DEGREE_TERMS, POSITION, *attribute_terms(people, people.height + 1)])
    raise InputError(
        f"Unknown term {term!r}. Give the choosers its attribute (--attribute, or --show), "
        f"or choose from: {choices}."
    )


def attribute_terms(people: pl.DataFrame, size: int) -> list[str]:
    """The terms that are fitted by default, for networks of `size` nodes.

    An attribute with two categories also gets a term for the first, since one side may attract both.
    """
    terms = []
    for name in comparable_attributes(people, size):
        if _is_complete_number(people[name]):
            terms.append(f"gap_{name}")
        elif not people[name].dtype.is_numeric():
            groups = people[name].drop_nulls().cast(pl.String).unique().sort()
            terms += [f"same_{name}", f"{name}={groups[0]}"] if len(groups) == 2 else [f"same_{name}"]
    return terms


def terms_with_gaps(people: pl.DataFrame) -> list[str]:
    """The terms that `attribute_terms` leaves out because some people lack the number."""
    numbers = (people[name] for name in comparable_attributes(people, people.height))
    return [f"gap_{column.name}" for column in numbers if column.dtype.is_numeric() and column.has_nulls()]


def comparable_attributes(people: pl.DataFrame, size: int) -> list[str]:
    """The attributes that vary and are numbers or groups, which leaves out names and free text."""
    most_groups = min(size - 1, max(FEW_GROUPS, size // 2))
    return [
        column.name
        for column in people.drop("run", "agent", "id", strict=False)
        if (groups := column.drop_nulls().n_unique()) > 1
        and (column.dtype.is_numeric() or groups <= most_groups)
    ]


def check_weights(weights: Mapping[str, float], people: pl.DataFrame) -> None:
    """Refuse a weight whose term cannot be computed for `people`, or that could apply to nobody."""
    everyone = np.arange(people.height)
    for term in weights:
        if term not in (*DEGREE_TERMS, POSITION):
            values = attribute_term(term, people, everyone, everyone)
            if "=" in term and not values.any():
                raise InputError(f"Nobody is in the category {term!r} of the weights. Check its spelling.")


def _is_complete_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and not column.has_nulls()
