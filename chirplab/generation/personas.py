"""Personas drawn from tables of weights, by default those of the United States."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_count
from chirplab.core.kernels import task_rng
from chirplab.core.tables import Table, as_frame, check_numbers, column_names, refuse_rows
from chirplab.generation.published import published

ADULT = 18
DRAW, SHUFFLE = 0, 1  # random streams


def sample_personas(
    count: int = 50, seed: int = 0, all_ages: bool = False, distributions: Mapping[str, Table] | None = None
) -> pl.DataFrame:
    """Draw personas, one row each.

    Parameters
    ----------
    count, seed
        How many to draw, and the seed.
    all_ages
        Include children, as Chang et al. did. By default all are 18 or older.
    distributions
        Tables by name, drawn from in order, in place of the US figures for gender, age, race, religion
        and party. Each has a column `weight`. Its columns that an earlier table drew are conditions; its
        other columns are drawn together, in proportion to `weight` among the rows that match.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.sample_personas(count=5).height
    5

    References
    ----------
    Chang et al., "LLMs Generate Structurally Realistic Social Networks But Overestimate Political
    Homophily".
    """
    rng = task_rng(check_count("seed", seed), DRAW)
    personas = pl.DataFrame({"agent": np.arange(check_count("count", count, 1))})
    for name, table in (distributions or us_distributions(all_ages)).items():
        personas = _draw(personas, _checked(table, name), name, rng)
    return personas.drop("agent")


def us_distributions(all_ages: bool = False) -> dict[str, pl.DataFrame]:
    """Return the built-in tables, in the form that `sample_personas` takes."""
    age = pl.col("age")
    nonbinary = pl.when(age < ADULT).then(0.03).when(age < 49).then(0.013).otherwise(0.001)
    group = pl.col("variable").str.split("|")
    census = published("us_population").filter(age >= (0 if all_ages else ADULT)).unpivot(index="age")
    by_gender = [
        census.select(gender=gender, age=age, race=group.list.last(), weight=pl.col("value") * share)
        for gender, share in ((group.list.first(), 1 - nonbinary), (pl.lit("Nonbinary"), nonbinary))
    ]
    return {
        "population": pl.concat(by_gender),
        "religion": published("us_religion").unpivot(
            index="race", variable_name="religion", value_name="weight"
        ),
        "party": published("us_party").unpivot(
            index=["race", "gender"], variable_name="party", value_name="weight"
        ),
    }


def shuffle_attributes(personas: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Permute each attribute on its own, which keeps the size of every group and removes correlations."""
    rng = task_rng(seed, SHUFFLE)
    return personas.with_columns(
        column.gather(rng.permutation(personas.height)) for column in personas if column.name != "id"
    )


def _checked(table: Table, name: str) -> pl.DataFrame:
    frame = as_frame(table, name, ["weight"], column_names(table, name))
    weights = check_numbers(frame["weight"], name)
    bad = weights.is_null() | (weights < 0)
    refuse_rows(weights, bad, name, "is not a weight", "Give every row a count or share of at least 0.")
    for column in frame.drop("weight"):
        refuse_rows(column, column.is_null(), name, "is blank", "Fill the cell, or remove a row of totals.")
    return frame.with_columns(weights).filter(pl.col("weight") > 0)


def _draw(personas: pl.DataFrame, table: pl.DataFrame, name: str, rng: np.random.Generator) -> pl.DataFrame:
    attributes = [column for column in table.columns if column != "weight"]
    given = [column for column in attributes if column in personas.columns]
    drawn = [column for column in attributes if column not in given]
    if not drawn or table.is_empty():
        raise InputError(f"{name} draws nothing. It needs a new attribute, and a row with a positive weight.")
    # The order of a file's rows and columns must not change who is drawn.
    table = table.sort(*sorted(attributes), "weight")
    options = _rows_by(table, given)
    uniform, picked = rng.random(personas.height), np.empty(personas.height, np.int64)
    for values, members in _rows_by(personas, given).items():
        if values not in options:
            lacking = " and ".join(f"{column} {value!r}" for column, value in zip(given, values, strict=True))
            raise InputError(f"{name} has no row with a positive weight for {lacking}. Add one.")
        rows = options[values]
        totals = np.cumsum(table["weight"].to_numpy()[rows])
        picked[members] = rows[np.searchsorted(totals, uniform[members] * totals[-1])]
    return personas.hstack(table.select(drawn)[picked])


def _rows_by(frame: pl.DataFrame, columns: list[str]) -> dict[tuple[object, ...], np.ndarray]:
    if not columns:
        return {(): np.arange(frame.height)}
    groups = frame.with_row_index("#").group_by(columns, maintain_order=True)
    return {values: group["#"].to_numpy() for values, group in groups}
