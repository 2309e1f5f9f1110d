"""An experiment's networks put through the structure and mixing measures."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import networkx as nx
import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_choice
from chirplab.core.executor import Executor, as_executor
from chirplab.core.files import atomic_write
from chirplab.core.progress import displayed_by
from chirplab.generation.choice_rule import ChoiceRule
from chirplab.generation.choice_terms import comparable_attributes
from chirplab.generation.published import published
from chirplab.generation.turns import FOUNDING_TIES
from chirplab.homophily.mixing import measure_mixing
from chirplab.structure.baselines import fit_baselines
from chirplab.structure.compare import NODE_MEASURE, REALISM_MEASURES, as_networks, describe_networks
from chirplab.structure.set_statistics import ComparisonResult, compare_values

if TYPE_CHECKING:
    from chirplab.study.experiment_results import Experiment

REAL = "Real networks"
GROWTH_MEASURES = ("degree_assortativity", "clustering", "mean_distance", "diameter", "compactness")
FRIENDSHIP_MEASURES = tuple(name for name in REALISM_MEASURES if name != NODE_MEASURE)
LARGEST_BASELINE = 1_000  # nodes; at a real network's density, ties grow with their square
MOST_DRAWINGS = 8


class Network(NamedTuple):
    condition: str
    place: int  # among the condition's finished runs
    method: str
    edges: pl.DataFrame
    people: pl.DataFrame

    @property
    def with_isolates(self) -> Any:
        """An edge table cannot hold a node without ties, and a networkx graph is slow to build."""
        if pl.concat(self.edges.get_columns()).n_unique() == self.people.height:
            return self.edges
        graph = nx.empty_graph(self.people.height)
        graph.add_edges_from(self.edges.iter_rows())
        return graph

    @property
    def choices(self) -> pl.DataFrame:
        """The ties that someone chose: not the founders', and none under the global method."""
        return self.edges[{"grow": len(FOUNDING_TIES), "global": self.edges.height}.get(self.method, 0) :]


class Measured:
    """Each table has a column `set`, which is a condition or a set of networks to compare with."""

    def __init__(
        self, experiment: "Experiment", reference: list[Any] | None, executor: Executor | None
    ) -> None:
        self.experiment, self.reference, self.executor = experiment, reference, as_executor(executor)
        self.records = [record for record in experiment.folder.records() if record["finished"]]
        if not self.records:
            raise InputError(f"No run in {experiment.folder.path} is finished. Run its command again.")
        self.is_growth = self.records[0]["settings"]["method"] == "grow"
        self.runs = experiment.runs()
        edges, people = experiment.edges(), experiment.folder.read("personas")
        edges_of, people_of = (
            table.partition_by("run", as_dict=True, include_key=False) for table in (edges, people)
        )
        finished = self.runs.filter(pl.col("note").is_null())
        places = finished.select(
            "run", "condition", pl.int_range(pl.len()).over("condition").alias("place"), "method"
        )
        self.networks = [
            Network(label, place, method, edges_of.get((run,), edges.clear().drop("run")), people_of[(run,)])
            for run, label, place, method in places.iter_rows()
        ]

    @cached_property
    def sets(self) -> dict[str, list[Any]]:
        sets: dict[str, list[Any]] = {}
        for network in self.networks:
            sets.setdefault(network.condition, []).append(network.with_isolates)
        if self.reference is not None:
            sets[REAL] = self.reference
            nodes = self.records[0]["settings"]["nodes"]
            if not self.is_growth and 3 <= nodes <= LARGEST_BASELINE:
                sets |= fit_baselines(self.reference, nodes)
        return sets

    @cached_property
    def degrees(self) -> pl.DataFrame:
        """`set`, `network`, `degree` and `scaled_degree`, with a row for each node."""
        sequences = {
            name: [network.graph.undirected.out_degree for network in as_networks(networks, name)]
            for name, networks in self.sets.items()
        }
        if self._uses_published:
            sequences[REAL] = [
                np.array(text.split(), np.int64) for text in published("real_networks")["degrees"]
            ]
        return pl.concat(
            pl.DataFrame(
                {
                    "set": name,
                    "network": place,
                    "degree": degree,
                    NODE_MEASURE: degree / max(len(degree) - 1, 1),
                }
            )
            for name, of_set in sequences.items()
            for place, degree in enumerate(of_set)
        )

    @cached_property
    def structure(self) -> pl.DataFrame:
        """`set`, `network`, `measure`, `value` and `note`."""
        measures = GROWTH_MEASURES if self.is_growth else FRIENDSHIP_MEASURES
        parts = [describe_networks(self.sets, measures, executor=self.executor)]
        if self._uses_published:
            real = (
                published("real_networks")
                .select(measures)
                .with_row_index("network")
                .with_columns(set=pl.lit(REAL))
            )
            parts.append(real.unpivot(index=["set", "network"], variable_name="measure"))
        if not self.is_growth:
            parts.append(
                self.degrees.select("set", "network", measure=pl.lit(NODE_MEASURE), value=NODE_MEASURE)
            )
        return pl.concat(parts, how="diagonal_relaxed")

    @cached_property
    def mixing(self) -> dict[str, pl.DataFrame]:
        """The tables "measures", "pairs" and "directed pairs", each with `set`, `network` and `attribute`."""
        found = [one for some in self.executor.map(_mixing, None, self.networks, "Homophily") for one in some]
        return {name: pl.concat(tables[name] for tables in found) for name in found[0]} if found else {}

    def compared(self, by: str | None = None) -> ComparisonResult:
        values = self.structure
        if self.mixing:
            # Growth has one attribute in each condition, and the conditions are compared across them.
            name = (
                pl.format("attribute_{}", "measure")
                if self.is_growth
                else pl.format("{} by {}", "measure", "attribute")
            )
            mixing = self.mixing["measures"].select("set", "network", name.alias("measure"), "value")
            values = pl.concat([values, mixing], how="diagonal_relaxed")
        if by is None:
            return compare_values(
                values, REAL if self.reference is not None or self._uses_published else None
            )
        check_choice("varied setting", by, self.factors)
        level = {record["label"]: record["varied"][by] for record in self.records if by in record["varied"]}
        return compare_values(
            values.filter(pl.col("set").is_in(list(level))).with_columns(
                pl.col("set").replace_strict(level), network=pl.struct("set", "network").rank("dense")
            )
        )

    @property
    def factors(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.records for name in record["varied"]))

    @property
    def _uses_published(self) -> bool:
        return self.reference is None and not self.is_growth

    def write_report(self) -> Path:
        from chirplab.report.experiment import Findings, write_experiment_report
        from chirplab.structure.drawing import draw_network

        rules, drawings = self._rules(), {}
        for network in [network for network in self.networks if network.place == 0][:MOST_DRAWINGS]:
            by = self._most_divisive(network.condition)
            drawings[network.condition] = draw_network(
                network.with_isolates, network.people if by else None, by
            )
        several = [
            name
            for name in self.factors
            if len({record["varied"].get(name) for record in self.records} - {None}) > 1
        ]
        findings = Findings(
            self.records,
            self.runs,
            self.compared(),
            {name: self.compared(name) for name in several} if len(self.factors) > 1 else {},
            self.reference is not None,
            self.degrees,
            self.mixing,
            rules,
            self._topics(),
            drawings,
        )
        return write_experiment_report(self.experiment.folder.report, findings)

    def _rules(self) -> dict[str, ChoiceRule]:
        """Fit each condition whose rule is not a classical one, and save it for `weights`."""
        rules, labels = {}, self.experiment.conditions
        for record in self.records:
            if record["settings"]["rule"] not in ("llm", "logit"):
                continue
            try:
                rule = rules[record["label"]] = self.experiment.choice_rule(record["label"])
            except InputError:  # the global method, or choosers who took everyone or nobody
                continue
            lines = [f"# Fitted to the condition {json.dumps(record['label'])}"]
            lines += [
                f"{json.dumps(term, ensure_ascii=False)} = {weight}" for term, weight in rule.weights.items()
            ]
            path = self.experiment.folder.rules / f"condition-{labels.index(record['label']) + 1}.toml"
            with atomic_write(path) as scratch:
                scratch.write_text("\n".join(lines) + "\n", "utf-8")
        return rules

    def _topics(self) -> pl.DataFrame | None:
        """The share of classified reasons that rest on each topic."""
        tables = []
        for record in self.records:
            if record["settings"].get("reasons"):
                topics = (
                    self.experiment.decisions(record["label"])["topics"].drop_nulls().explode().drop_nulls()
                )
                counts = (
                    topics.explode()
                    .drop_nulls()
                    .alias("topic")
                    .value_counts()
                    .sort("count", "topic", descending=True)
                )
                tables.append(
                    counts.select(
                        pl.lit(record["label"]).alias("set"),
                        "topic",
                        share=pl.col("count") / len(topics),
                        reasons=len(topics),
                    )
                )
        return pl.concat(tables) if tables else None

    def _most_divisive(self, label: str) -> str | None:
        if not self.mixing:
            return None
        rows = self.mixing["measures"].filter(set=label, measure="assortativity").drop_nulls("value")
        means = rows.group_by("attribute").agg(pl.col("value").mean()).sort("value", "attribute")
        return means["attribute"][-1] if means.height else None


def _mixing(_: None, network: Network) -> Sequence[dict[str, pl.DataFrame]]:
    found, keys = [], (pl.lit(network.condition).alias("set"), pl.lit(network.place).alias("network"))
    for name in comparable_attributes(network.people, network.people.height):
        with displayed_by(None):
            ties, choices = (
                measure_mixing(edges, network.people, name, directed, permutations=0, executor=Executor(1))
                for edges, directed in ((network.edges, False), (network.choices, True))
            )
        tables = {
            "measures": ties.table.select("measure", "value"),
            "pairs": ties.tidy("pairs"),
            "directed pairs": choices.tidy("pairs"),
        }
        found.append(
            {
                kind: table.select(*keys, pl.lit(name).alias("attribute"), pl.all())
                for kind, table in tables.items()
            }
        )
    return found
