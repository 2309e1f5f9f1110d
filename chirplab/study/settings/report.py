"""The options of a report."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """What the report shows.

    Parameters
    ----------
    hide_names
        Show no agent's name in the report or its exports.
    """

    hide_names: bool = False
