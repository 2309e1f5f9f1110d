"""`Study.analyze`, its options, and the stored results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from chirplab.core.errors import ChirplabError, check_choices, check_count
from chirplab.core.options import takes
from chirplab.study.base import StudyBase
from chirplab.study.scoring import parse_weeks

if TYPE_CHECKING:
    from chirplab.core.results import Result

ANALYSES = (
    "selection",  # first, since these two are quick and have the most settings to get wrong
    "influence",
    "homophily",
    "structure",
    "dynamics",
    "mixing",
    "drawings",
    "topics",
    "reliability",
)


@dataclass(frozen=True, kw_only=True)
class AnalyzeOptions:
    """Which analyses to run, and how.

    Parameters
    ----------
    nulls
        Draws of each null model for each week.
    seed
        Fixes every random draw.
    window
        Weeks in each window of selection and influence.
    trait
        The trait to analyse, if the study has scores of several.
    scorer
        The scorer whose scores to use, if the study has several.
    allow_unscored
        Go on although some documents have no score yet; their weeks count as silent.
    only
        Run only these: homophily, selection, influence, structure, dynamics, mixing, drawings, topics,
        reliability.
    measure_weeks
        Measure homophily, structure and mixing in these weeks only, such as 4,35-52.
    null_models
        Any of configuration, joint_degree and block. Block is for homophily, needs graph-tool and is slow.
    measures
        Structure measures by name, or all, which adds modularity and degree-distribution fits.
    mixing
        Columns of the agents table whose mixing to measure in each week, such as gender.
    terms
        Further STERGM terms, such as nodematch(gender), indegree or twopath.
    engine
        What fits the STERGM: exact, or R's tergm.
    tergm_method
        How tergm fits.
    goodness
        Simulations of each week, to check the STERGM's fit.
    covariates
        A table of agent, week and numbers to control for in influence.
    unfilled
        Fit the published influence models to real scores only, without the paper's filling of silent weeks.
    score_units
        Give effects in score points, not standard deviations.
    reliability
        The scorer's known reliability, from 0 to 1, for the adjusted estimators.
    layout
        How networks are drawn: force, or graph-tool's sfdp for whole large networks.
    scheduler
        The address of a Dask scheduler, to spread the work over its workers.
    workers
        Threads on this machine. By default, one for each core.
    """

    nulls: int = 100
    seed: int = 0
    window: int | None = 8
    trait: str | None = None
    scorer: str | None = None
    allow_unscored: bool = False
    only: Sequence[str] = ()
    measure_weeks: str | None = None
    null_models: Sequence[str] = ("configuration", "joint_degree")
    measures: Sequence[str] = ()
    mixing: Sequence[str] = ()
    terms: Sequence[str] = ()
    engine: Literal["exact", "tergm"] = "exact"
    tergm_method: Literal["CMLE", "CMPLE"] = "CMLE"
    goodness: int = 0
    covariates: Path | None = None
    unfilled: bool = False
    score_units: bool = False
    reliability: float | None = None
    layout: Literal["force", "sfdp"] = "force"
    scheduler: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        for name in ("only", "null_models", "measures", "mixing", "terms"):
            value = getattr(self, name) or ()
            object.__setattr__(self, name, [value] if isinstance(value, str) else list(value))
        for name in ("nulls", "seed", "goodness"):
            object.__setattr__(self, name, check_count(name, getattr(self, name)))
        if self.window is not None:
            object.__setattr__(self, "window", check_count("window", self.window, 1))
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


@dataclass(frozen=True, repr=False)
class AnalysisSummary:
    """`seconds` holds each result that this call made; the others were `up_to_date`."""

    scores: str | None
    has_ties: bool
    seconds: dict[str, float]
    up_to_date: list[str]
    folder: Path

    def __repr__(self) -> str:
        lines = [
            f"Analysed {self.scores}."
            if self.scores
            else "The study has no scores, so only its network was analysed."
        ]
        if not self.has_ties:
            lines.append(
                "The study has no ties, so there is no homophily, selection or influence to estimate."
            )
        if self.seconds:
            lines.append(
                "Made: " + ", ".join(f"{name} ({took:.1f} s)" for name, took in self.seconds.items())
            )
        if self.up_to_date:
            lines.append(f"Already up to date: {', '.join(self.up_to_date)}")
        return "\n".join([*lines, f"Results are in {self.folder}"])


class Analysing(StudyBase):
    @takes(AnalyzeKeywords)
    def analyze(self, options: AnalyzeKeywords) -> AnalysisSummary:
        """Run the analyses whose data or settings have changed. An interrupted one keeps its parts."""
        from chirplab.study.analysis_job import analyze_study

        return analyze_study(self.folder, options)

    def result(self, name: str) -> "Result":
        """A stored result, such as "selection", as its estimator returned it. An outdated one is refused."""
        from chirplab.store.results import read_result

        result = read_result(self.folder, name)
        if changed := self.folder.manifest().changed_inputs(name):
            raise ChirplabError(
                f"The result {name!r} is out of date: the study's {' and '.join(changed)} have changed. "
                "Run `chirplab status` to see what to run again."
            )
        return result
