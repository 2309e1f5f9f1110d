"""Networks built by LLM agents or by rules. `grow` and `generate` are experiments of one condition."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.files import PathLike, read_toml
from chirplab.core.options import takes
from chirplab.generation.options import GenerateOptions, GrowOptions

if TYPE_CHECKING:
    from chirplab.core.executor import Executor
    from chirplab.experiments.results import FinishedExperiment
    from chirplab.generation.conditions import Condition


class RunsStopped(ChirplabError):
    """The model gave no usable answer to some decision. The other runs are written.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.RunsStopped.exit_code  # of the command that it stops
    1

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """


@takes(GrowOptions)
def grow(out: PathLike, options: GrowOptions) -> "FinishedExperiment":
    """Grow networks one newcomer at a time, and write them to the folder `out`.

    Four founders are all tied. Each newcomer sees a random sample of members, with their degree and
    attribute, and ties to `links` of them. The same call resumes an interrupted job for free.

    Examples
    --------
    >>> import chirplab
    >>> grown = chirplab.grow("grown", rule="highest-degree", nodes=20, links=3, runs=1)
    >>> grown.edges().height  # six among the founders, and three for each newcomer
    54

    References
    ----------
    "Homophily-induced Emergence of Biased Structures in LLM-based Multi-Agent AI Systems".
    """
    return _run_one(out, options)


@takes(GenerateOptions)
def generate(out: PathLike, options: GenerateOptions) -> "FinishedExperiment":
    """Have personas choose their friends, and write the networks to the folder `out`.

    Two personas are friends if either chose the other. The same call resumes an interrupted job for free.

    Examples
    --------
    >>> import chirplab
    >>> friends = chirplab.generate("friends", rule="logit", weights="same_party=2", nodes=20, runs=1)
    >>> friends.personas().height
    20

    References
    ----------
    Chang et al., "LLMs Generate Structurally Realistic Social Networks But Overestimate Political
    Homophily".
    """
    return _run_one(out, options)


def run_experiment(
    plan: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    dry_run: bool = False,
    replace: bool = False,
    report: bool = True,
    executor: "Executor | None" = None,
) -> "FinishedExperiment":
    """Run a grid of `grow` or `generate` settings, and write the networks and a report to `out`.

    Parameters
    ----------
    plan
        A TOML file, or the dict that it would hold: `task`, that task's options, and under `grid` lists
        of values to cross.
    out
        The folder for the results. The same call resumes there, and a larger plan adds to them.
    dry_run
        Only estimate the requests, tokens and cost still to come.
    replace
        Overwrite results that other settings made. Paid answers are kept.
    report
        Write report.html.
    executor
        Where networks are built by rule and measured; by default on this machine's cores.

    Examples
    --------
    >>> import chirplab
    >>> plan = {"task": "grow", "rule": "highest-degree", "nodes": 20, "runs": 1, "grid": {"links": [1, 2]}}
    >>> chirplab.run_experiment(plan, "grid", report=False).runs()["ties"].to_list()
    [22, 38]

    References
    ----------
    "Homophily-induced Emergence of Biased Structures in LLM-based Multi-Agent AI Systems".
    """
    from chirplab.experiments.inputs import to_condition
    from chirplab.experiments.plan import expand

    if isinstance(plan, Mapping):
        settings, name, folder = plan, "The plan", Path()
    else:
        settings, name, folder = read_toml(plan), str(plan), Path(plan).parent
    try:
        conditions = [to_condition(options, varied) for options, varied in expand(settings, folder)]
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return _run(out, conditions, dry_run, replace, report, executor)


def _run_one(out: PathLike, options: GrowOptions | GenerateOptions) -> "FinishedExperiment":
    from chirplab.experiments.inputs import to_condition

    return _run(out, [to_condition(options, {})], options.dry_run, options.replace, options.report, None)


def _run(
    out: PathLike,
    conditions: Sequence["Condition"],
    dry_run: bool,
    replace: bool,
    report: bool,
    executor: "Executor | None",
) -> "FinishedExperiment":
    from chirplab.core.workers import as_executor
    from chirplab.experiments import runner
    from chirplab.experiments.folder import ExperimentFolder
    from chirplab.experiments.results import FinishedExperiment, reference_networks

    folder, records = ExperimentFolder(out), runner.plan(conditions)
    folder.check(records, replace)
    reference = reference_networks(conditions[0].options.reference)
    if dry_run:
        return FinishedExperiment(out, records, runner.estimate(conditions, folder), dry_run=True)
    with folder.writing():
        folder.check(records, replace)  # another command may have finished before the lock was ours
        report = report or reference is not None or folder.report.exists()
        is_done = folder.is_done(records) and not replace
        spent = [] if is_done else runner.build(conditions, records, folder, as_executor(executor))
        experiment = FinishedExperiment(out, records, spent, dry_run=False)
        runs = experiment.runs()
        stopped = runs.drop_nulls("note")
        if report and stopped.height < runs.height:
            experiment.report(reference, executor=executor)
    if stopped.height:
        raise RunsStopped(
            f"{stopped.height:,} of {runs.height:,} runs stopped, and have no edges in {folder.path}. In run "
            f"{stopped['run'][0]}, {stopped['note'][0]}. Every answer is kept; raise --attempts to go on."
        )
    return experiment
