"""The options of a report."""

from dataclasses import dataclass

from chirplab.study.settings.unset import Unsetting


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Unsetting):
    """What the report shows.

    Parameters
    ----------
    hide_names
        Show no agent's name in the report or its exports.
    """

    hide_names: bool = False
