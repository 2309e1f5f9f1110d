"""A finished experiment's runs, networks and decisions."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from chirplab.core.errors import InputError, check_choice
from chirplab.core.files import PathLike
from chirplab.experiments.folder import ExperimentFolder

if TYPE_CHECKING:
    import networkx as nx

    from chirplab.generation.choice.rule import ChoiceRule

MAX_FITTED_OFFERS = 5_000_000  # past it, a seeded sample of the decisions is fitted


class ExperimentTables:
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
        from chirplab.generation.choice.rule import ChoiceRule, fit_choice_rule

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

    def _table(self, name: str, condition: str | None) -> pl.DataFrame:
        return self.folder.read(name, None if condition is None else self.runs(condition)["run"].to_list())


def _without_empty_columns(people: pl.DataFrame) -> pl.DataFrame:
    return people.select(column for column in people if column.null_count() < people.height)
