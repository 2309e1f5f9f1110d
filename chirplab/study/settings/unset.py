"""The option that every step with remembered settings has."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Unsetting:
    """A study remembers a step's settings until they are changed or unset.

    Parameters
    ----------
    unset
        Remembered settings to put back to their defaults, by name, such as window or hide-names.
    """

    unset: Sequence[str] = ()
