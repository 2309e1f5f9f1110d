"""The grid of choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Final, Literal

from chirplab.core.errors import InputError, check_count

FOREVER: Final = "forever"


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The alternatives to try on each axis. An empty list leaves an axis out.

    Parameters
    ----------
    periods
        Other periods, in days. By default twice the present one, and four times if six periods remain.
    tie_memories
        Other tie memories for interactions, in weeks, or forever. By default half, double and forever.
    least_activity
        Keep only agents with at least so many posts, or scored weeks where posts are not counted. By default
        enough to leave out about a quarter, and about a half.
    hubs
        Shares of agents to leave out, beginning with those who have the most partners.
    groups
        Subgroups, as a column of the agents table (gender), or as one of its values (gender=female).
    placebos
        How many times to shuffle the agents' scores.
    seed
        Fixes the shuffles.
    """

    periods: Sequence[int] | None = None
    tie_memories: Sequence[int | Literal["forever"]] | None = None
    least_activity: Sequence[int] | None = None
    hubs: Sequence[float] = (0.01,)
    groups: Sequence[str] = ()
    placebos: int = 20
    seed: int = 0

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            name: check_count(name, getattr(self, name)) for name in ("placebos", "seed")
        }
        for name in ("periods", "tie_memories", "least_activity"):
            if (values := getattr(self, name)) is not None:
                checked[name] = [
                    one
                    if (name, one) == ("tie_memories", FOREVER)
                    else check_count(f"Each of {name}", one, 1)
                    for one in _distinct(values)
                ]
        for share in _distinct(self.hubs):
            if not (isinstance(share, Real) and 0 < float(share) < 1):
                raise InputError(
                    f"Each of hubs must be a share between 0 and 1, such as 0.01, not {share!r}."
                )
        checked |= {"hubs": list(map(float, _distinct(self.hubs))), "groups": _distinct(self.groups)}
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _distinct(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | Real) else list(dict.fromkeys(values))
