"""A finished experiment, with its comparisons and its report."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.files import PathLike
from chirplab.core.tables import Table
from chirplab.core.wording import counted
from chirplab.experiments.folder import ConditionRecord
from chirplab.experiments.tables import ExperimentTables
from chirplab.llm.cost import Usage

if TYPE_CHECKING:
    from chirplab.structure.compare.statistics import ComparisonResult

Reference = PathLike | Iterable[Table] | None


class Experiment(ExperimentTables):
    """The output folder of `grow`, `generate` or `run_experiment`.

    Runs are numbered from 0 through all conditions; `runs()` says which is which. Each table takes a
    condition's label, and then holds only its runs.

    Parameters
    ----------
    path
        The folder.

    Examples
    --------
    >>> import chirplab
    >>> grown = chirplab.grow("grown", rule="highest-degree", nodes=20, runs=2)
    >>> chirplab.Experiment("grown").runs()["nodes"].to_list()
    [20, 20]

    References
    ----------
    The manual's page on generation, docs/generation.md.
    """

    def compare(
        self, reference: Reference = None, by: str | None = None, *, executor: Executor | None = None
    ) -> "ComparisonResult":
        """Measure every network's structure and homophily, and compare the conditions with Welch's tests.

        Parameters
        ----------
        reference
            Real networks: a file, a folder or a list of networkx graphs. Friendship networks are by
            default set beside the figures of Chang et al.'s eight.
        by
            A setting that the grid varies, such as "model", to compare its values over all other settings;
            or "condition". Either leaves the real networks out of the tests.
        executor
            Where the work runs; by default on this machine's cores.
        """
        from chirplab.experiments.measures import ExperimentMeasures

        return ExperimentMeasures(self, reference_networks(reference), executor).compared(by)

    def report(self, reference: Reference = None, *, executor: Executor | None = None) -> Path:
        """Write report.html and its exports, and each fitted rule to rules/. See `compare`."""
        from chirplab.experiments.measures import ExperimentMeasures
        from chirplab.experiments.report.findings import write_report

        return write_report(ExperimentMeasures(self, reference_networks(reference), executor))

    def __repr__(self) -> str:
        return f"Experiment({str(self.folder.path)!r})"


class FinishedExperiment(Experiment):
    """What a call returns. `usage` is what it spent, or after a dry run what it would spend."""

    def __init__(
        self, path: PathLike, plan: Sequence[ConditionRecord], usages: Sequence[Usage], dry_run: bool
    ) -> None:
        super().__init__(path)
        self.usage = sum(usages[1:], usages[0]) if usages else Usage()
        self._plan, self._dry_run = plan, dry_run

    def __repr__(self) -> str:
        networks = counted(sum(record["runs"] for record in self._plan), "network")
        size = f"{networks} in {counted(len(self._plan), 'condition')}" if len(self._plan) > 1 else networks
        asks = any(record["settings"]["rule"] == "llm" for record in self._plan)
        if self._dry_run:
            if not asks:
                return f"Dry run of {size}. No model is asked, so there is nothing to pay."
            hint = " Give --input-price and --output-price to see the cost." * (self.usage.cost is None)
            return f"Dry run of {size}. Still to ask, before any retry: about {self.usage}.{hint}"
        runs = self.runs()
        nodes, ties = runs.select(pl.col("nodes", "ties").mean().fill_null(0)).row(0)
        lines = [f"{size}, with {nodes:,.0f} nodes and {ties:,.0f} ties on average."]
        if asks:
            total = runs.select(pl.col(pl.Int64).sum()).row(0, named=True)
            lines += [
                "Turns: {expected_turns:,} expected, {actual_turns:,} taken.".format(**total),
                "Rejected answers: {invented_names:,} with an invented name, {repeated_names:,} with a "
                "repeated name, {wrong_counts:,} with a wrong count, {other_rejections:,} other.".format(
                    **total
                ),
                f"Spent now: {self.usage}.",
            ]
        lines.append(f"Edges, personas, decisions and runs are Parquet files in {self.folder.path}")
        has_report = self.folder.report.exists()
        lines.append(
            f"Report: {self.folder.report}" if has_report else "Add --report for measures and figures."
        )
        return "\n".join(lines)


def reference_networks(reference: Reference) -> list[Table] | None:
    if isinstance(reference, str | os.PathLike):
        from chirplab.structure.files.read import read_graphs

        reference = read_graphs(reference)
    if reference is None:
        return None
    return list(reference.values() if isinstance(reference, Mapping) else reference)
