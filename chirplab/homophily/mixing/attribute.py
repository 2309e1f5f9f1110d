"""One column of the agents' attributes, as groups or as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.core.tables import check_numbers
from chirplab.network.attributes import is_quantity, may_be_codes

MAX_GROUPS = 500
BANDS = 5  # a number is cut into fifths for the tables by group


@dataclass(frozen=True, eq=False)
class Attribute:
    """Node i is in the group `names[group[i]]`. For a number, groups are bands and `numbers` holds it.

    `compared` are the two groups of isolation and polarization.
    """

    group: Array
    names: list[str]
    numbers: Array | None = None
    compared: tuple[int, int] = (0, 1)

    @classmethod
    def from_values(
        cls, values: pl.Series, numeric: bool | None, groups: Sequence[object] | None
    ) -> "Attribute":
        """`values` has no gaps."""
        if numeric is None:
            numeric = groups is None and is_quantity(values)
            if numeric and may_be_codes(values):
                name, codes = values.name, ", ".join(map(str, values.unique().sort().cast(pl.Int128)))
                raise InputError(
                    f"Are the values of {name!r} ({codes}) codes of groups or a quantity? Pass numeric=False "
                    f"or numeric=True; in a study, --mixing {name}:groups or --mixing {name}:number."
                )
        if numeric:
            if groups is not None:
                raise InputError("groups names two categories, so it cannot go with numeric=True.")
            return cls._from_numbers(check_numbers(values, "attributes").to_numpy(writable=True))
        distinct = values.unique().sort()
        if len(distinct) > MAX_GROUPS:
            raise InputError(
                f"attributes: column {values.name!r} has {len(distinct):,} different values; the limit is "
                f"{MAX_GROUPS} groups. Merge rare values, or convert the column to numbers."
            )
        group = (values.rank("dense").to_numpy() - 1).astype(np.int32)
        names = [str(value) for value in distinct]
        if groups is None:
            largest = np.argsort(-np.bincount(group, minlength=2), kind="stable")
            return cls(group, names, None, (int(largest[0]), int(largest[1])))
        place = {key: number for number, value in enumerate(distinct) for key in (value, str(value))}
        named = (
            [] if isinstance(groups, str) else [place.get(name, place.get(str(name), -1)) for name in groups]
        )
        if len(named) != 2 or named[0] == named[1] or -1 in named:
            raise InputError(
                f"groups must name two different values of {values.name!r} from: {', '.join(names)}."
            )
        return cls(group, names, None, (named[0], named[1]))

    @classmethod
    def _from_numbers(cls, numbers: Array) -> "Attribute":
        ordered = np.sort(numbers)
        lowest = np.unique(ordered[np.arange(BANDS) * len(ordered) // BANDS]) if len(ordered) else ordered
        group = (np.searchsorted(lowest, numbers, side="right") - 1).astype(np.int32)
        highest = [numbers[group == band].max() for band in range(len(lowest))]
        names = [
            f"{low:g} to {high:g}" if low < high else f"{low:g}"
            for low, high in zip(lowest, highest, strict=True)
        ]
        return cls(group, names, numbers)

    def of_first(self, n_nodes: int) -> "Attribute":
        numbers = None if self.numbers is None else self.numbers[:n_nodes]
        return Attribute(self.group[:n_nodes], self.names, numbers, self.compared)

    @property
    def sizes(self) -> Array:
        return np.bincount(self.group, minlength=len(self.names))
