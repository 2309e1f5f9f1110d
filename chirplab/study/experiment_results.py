"""A finished experiment, read from its folder."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from chirplab.core.errors import InputError, check_choice
from chirplab.core.executor import Executor
from chirplab.core.files import PathLike
from chirplab.core.tables import Table
from chirplab.llm.cost import Usage
from chirplab.report.wording import counted
from chirplab.study.experiment_folder import ExperimentFolder, Record

if TYPE_CHECKING:
    import networkx as nx

    from chirplab.generation.choice_rule import ChoiceRule
    from chirplab.structure.set_statistics import ComparisonResult

Reference = PathLike | Iterable[Table] | None

MAX_FITTED_OFFERS = 5_000_000  # past it, a seeded sample of the decisions is fitted


class Experiment:
    """The output folder of `grow`, `generate` or `run_experiment`.

    Runs are numbered from 0 through all conditions; `runs()` says which is which. Each table takes a
    condition's label, and then holds only its runs.
    """

    def __init__(self, path: PathLike) -> None:
        self.folder = ExperimentFolder(path)

    @property
    def conditions(self) -> list[str]:
        return [record["label"] for record in self.folder.records()]

    def runs(self, condition: str | None = None) -> pl.DataFrame:
        """Each run's condition, size, expected and actual turns, rejected answers, tokens and cost."""
        runs = self.folder.read("runs")
        if condition is None:
            return runs
        return runs.filter(condition=check_choice("condition", condition, self.conditions))

    def edges(self, condition: str | None = None) -> pl.DataFrame:
        """`run`, `follower` (who chose) and `followee` (who was chosen)."""
        return self._table("edges", condition)

    def personas(self, condition: str | None = None) -> pl.DataFrame:
        """`run`, `agent` and each attribute."""
        return _without_empty_columns(self._table("personas", condition))

    def decisions(self, condition: str | None = None) -> pl.DataFrame:
        """A row for each turn: who was `offered`, in what order, with which `degrees`, and who `chosen`."""
        return self._table("decisions", condition)

    def network(self, run: int = 0) -> "nx.Graph":
        """One run as an undirected networkx graph, with its isolates and attributes."""
        import networkx as nx

        if run not in self.runs().filter(pl.col("note").is_null())["run"]:
            raise InputError(f"{self.folder.path} has no finished run {run!r}. See runs().")
        people = _without_empty_columns(self.folder.read("personas", [run]).drop("run"))
        graph = nx.Graph()
        graph.add_nodes_from((row.pop("agent"), row) for row in people.iter_rows(named=True))
        graph.add_edges_from(self.folder.read("edges", [run]).drop("run").iter_rows())
        return graph

    def choice_rule(self, condition: str | None = None, terms: Sequence[str] | None = None) -> "ChoiceRule":
        """Fit `fit_choice_rule` to one condition's decisions, with the attributes that its choosers saw."""
        from chirplab.generation.choice_rule import ChoiceRule, fit_choice_rule

        records = {record["label"]: record for record in self.folder.records()}
        if condition is None and len(records) > 1:
            raise InputError(
                f"{self.folder.path} has several conditions. Name one, or one of the files that its report "
                f"writes to rules/. The conditions are: {'; '.join(records)}."
            )
        label = check_choice("condition", condition or next(iter(records)), records)
        settings, runs = records[label]["settings"], self.runs(label)["run"].to_list()
        nodes = settings["nodes"]  # a run has at most this many decisions
        wanted = max(MAX_FITTED_OFFERS // min(settings.get("sample", nodes), nodes), 1)
        runs = runs[: math.ceil(wanted / nodes)]
        decisions = self.folder.read("decisions", runs)
        fitted = decisions.sample(wanted, seed=0) if decisions.height > wanted else decisions
        people = self.folder.read("personas", runs)
        rule = fit_choice_rule(
            fitted, people if terms else people.select("run", "agent", *settings.get("show", ())), terms
        )
        unused = records[label]["decisions"] - fitted.height
        return ChoiceRule(
            rule.table, rule.settings, {**rule.dropped, "decisions past the limit of a fit": unused}
        )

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
        from chirplab.study.experiment_measures import Measured

        return Measured(self, reference_networks(reference), executor).compared(by)

    def report(self, reference: Reference = None, *, executor: Executor | None = None) -> Path:
        """Write report.html and its exports, and each fitted rule to rules/. See `compare`."""
        from chirplab.study.experiment_findings import write_report
        from chirplab.study.experiment_measures import Measured

        return write_report(Measured(self, reference_networks(reference), executor))

    def _table(self, name: str, condition: str | None) -> pl.DataFrame:
        return self.folder.read(name, None if condition is None else self.runs(condition)["run"].to_list())

    def __repr__(self) -> str:
        return f"Experiment({str(self.folder.path)!r})"


class FinishedExperiment(Experiment):
    """What a call returns. `usage` is what it spent, or after a dry run what it would spend."""

    def __init__(
        self, path: PathLike, plan: Sequence[Record], usages: Sequence[Usage], dry_run: bool
    ) -> None:
        super().__init__(path)
        costs = [usage.cost for usage in usages if usage.cost is not None]
        self.usage = Usage(
            sum(usage.requests for usage in usages),
            sum(usage.input_tokens for usage in usages),
            sum(usage.output_tokens for usage in usages),
            sum(costs) if usages and len(costs) == len(usages) else None,
        )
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
        from chirplab.structure.graph_files import read_graphs

        reference = read_graphs(reference)
    if reference is None:
        return None
    return list(reference.values() if isinstance(reference, Mapping) else reference)


def _without_empty_columns(people: pl.DataFrame) -> pl.DataFrame:
    return people.select(column for column in people if column.null_count() < people.height)
