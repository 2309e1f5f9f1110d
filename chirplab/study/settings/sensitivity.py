"""The options of `robustness` and `calibrate`. A study remembers none of them."""

from dataclasses import dataclass
from typing import Any

from chirplab.sensitivity.calibration.options import Trials
from chirplab.sensitivity.robustness.options import Grid


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """Which scores to check, and where.

    Parameters
    ----------
    trait
        The trait to check, if the study has scores of several. By default the one that is analysed.
    scorer
        The scorer whose scores to use, if the study has several.
    allow_unscored
        Go on although some documents have no score yet; their weeks count as silent.
    scheduler
        The address of a Dask scheduler, to spread the work over its workers.
    workers
        Threads on this machine. By default, one for each core.
    """

    trait: str | None = None
    scorer: str | None = None
    allow_unscored: bool = False
    scheduler: str | None = None
    workers: int | None = None


@dataclass(frozen=True, kw_only=True)
class CheckKeywords(CheckOptions):
    """What only Python can add.

    Parameters
    ----------
    executor
        An Executor or a Dask client, in place of `scheduler` and `workers`.
    """

    executor: Any = None


@dataclass(frozen=True, kw_only=True)
class RobustnessOptions(CheckOptions, Grid): ...


@dataclass(frozen=True, kw_only=True)
class RobustnessKeywords(CheckKeywords, Grid): ...


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions(CheckOptions, Trials): ...


@dataclass(frozen=True, kw_only=True)
class CalibrateKeywords(CheckKeywords, Trials): ...
