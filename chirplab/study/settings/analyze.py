"""The options of an analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from chirplab.core.errors import check_choices, check_count
from chirplab.core.windows import WindowSetting, check_window
from chirplab.study.settings.score import parse_weeks
from chirplab.study.settings.unset import Unsetting

ANALYSES = (
    "selection",  # first, since these two are quick and have the most settings to get wrong
    "influence",
    "accommodation",
    "reply-choice",
    "homophily",
    "structure",
    "dynamics",
    "mixing",
    "drawings",
    "words",
    "topics",
    "reliability",
)


@dataclass(frozen=True, kw_only=True)
class AnalyzeOptions(Unsetting):
    """Which analyses to run, and how.

    Parameters
    ----------
    nulls
        Draws of each null model for each week.
    seed
        Fixes every random draw.
    window
        Weeks in each window of selection and influence. By default chosen from the amount of data.
    trait
        The trait to analyse, if the study has scores of several.
    scorer
        The scorer whose scores to use, if the study has several.
    allow_unscored
        Go on although some documents have no score yet; their weeks count as silent.
    only
        Run only these: homophily, selection, influence, accommodation, reply-choice, structure, dynamics,
        mixing, drawings, words, topics, reliability.
    measure_weeks
        Measure homophily, structure and mixing in these weeks only, such as 4,35-52.
    null_models
        Any of configuration, joint_degree and, for homophily, permutation and block, which needs graph-tool.
        By default the first two, and permutation too for directed interactions and snapshots.
    measures
        Structure measures by name, or all, which adds modularity and degree-distribution fits.
    mixing
        Columns of the agents table whose mixing to measure in each week, such as gender. Write
        party:groups if its numbers are codes, and rating:number if they are a quantity.
    reply_groups
        A column of the agents table by which to split accommodation, in place of newcomers and regulars.
    terms
        Further STERGM terms, such as nodematch(gender), indegree or twopath.
    engine
        What fits the STERGM: exact, or R's tergm.
    tergm_method
        How tergm fits.
    goodness
        Simulations of each week, to check the STERGM's fit.
    control
        Other traits of the study to hold fixed, week by week, in selection and influence.
    covariates
        A table of agent, week and numbers to control for in influence.
    unfilled
        Fit the published influence models to real scores only, without the paper's filling of silent weeks.
    score_units
        Give effects in score points, not standard deviations.
    reliability
        The known reliability of these scores, from 0 to 1, for the adjusted estimators.
    layout
        How networks are drawn: force, or graph-tool's sfdp for whole large networks.
    scheduler
        The address of a Dask scheduler, to spread the work over its workers.
    workers
        Threads on this machine. By default, one for each core.
    """

    nulls: int = 100
    seed: int = 0
    window: WindowSetting = "auto"
    trait: str | None = None
    scorer: str | None = None
    allow_unscored: bool = False
    only: Sequence[str] = ()
    measure_weeks: str | None = None
    null_models: Sequence[str] = ()
    measures: Sequence[str] = ()
    mixing: Sequence[str] = ()
    reply_groups: str | None = None
    terms: Sequence[str] = ()
    engine: Literal["exact", "tergm"] = "exact"
    tergm_method: Literal["CMLE", "CMPLE"] = "CMLE"
    goodness: int = 0
    control: Sequence[str] = ()
    covariates: Path | None = None
    unfilled: bool = False
    score_units: bool = False
    reliability: float | None = None
    layout: Literal["force", "sfdp"] = "force"
    scheduler: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        for name in ("only", "null_models", "measures", "mixing", "terms", "control"):
            value = getattr(self, name) or ()
            object.__setattr__(self, name, [value] if isinstance(value, str) else list(value))
        for name in ("nulls", "seed", "goodness"):
            object.__setattr__(self, name, check_count(name, getattr(self, name)))
        object.__setattr__(self, "window", check_window(self.window))
        if self.measure_weeks is not None:
            object.__setattr__(self, "measure_weeks", list(parse_weeks(self.measure_weeks)))
        if self.only:
            check_choices("analysis", self.only, ANALYSES)


@dataclass(frozen=True, kw_only=True)
class AnalyzeKeywords(AnalyzeOptions):
    """What only Python can add.

    Parameters
    ----------
    executor
        An Executor or a Dask client, in place of `scheduler` and `workers`.
    """

    executor: Any = None
