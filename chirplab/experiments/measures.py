"""An experiment's networks put through the structure and mixing measures."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import networkx as nx
import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_choice
from chirplab.core.executor import Executor
from chirplab.core.progress import displayed_by
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.experiments.tables import ExperimentTables
from chirplab.generation.choice.terms import comparable_attributes
from chirplab.generation.published import published
from chirplab.generation.turns import FOUNDING_TIES
from chirplab.homophily.mixing.measure import measure_mixing
from chirplab.network.attributes import is_quantity
from chirplab.structure.compare.baselines import fit_baselines
from chirplab.structure.compare.networks import NODE_MEASURE, REALISM_MEASURES, as_networks, describe_networks
from chirplab.structure.compare.statistics import ComparisonResult, compare_values

REAL = "Real networks"
CONDITION = "condition"  # as a factor, it sets the conditions apart from the networks to compare with
GROWTH_MEASURES = ("degree_assortativity", "clustering", "mean_distance", "diameter", "compactness")
FRIENDSHIP_MEASURES = tuple(name for name in REALISM_MEASURES if name != NODE_MEASURE)
LARGEST_BASELINE = 1_000  # nodes; at a real network's density, ties grow with their square


class Network(NamedTuple):
    condition: str
    place: int  # among the condition's finished runs
    method: str
    edges: pl.DataFrame
    people: pl.DataFrame

    @property
    def with_isolates(self) -> "pl.DataFrame | nx.Graph":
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


class ExperimentMeasures:
    """Each table has a column `set`, which is a condition or a set of networks to compare with."""

    def __init__(
        self, experiment: ExperimentTables, reference: list[Table] | None, executor: Executor | None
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
    def sets(self) -> dict[str, list[Table]]:
        sets: dict[str, list[Table]] = {}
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
        level = self.levels(check_choice("varied setting", by, [*self.factors, CONDITION]))
        return compare_values(
            values.filter(pl.col("set").is_in(list(level))).with_columns(
                pl.col("set").replace_strict(level), network=pl.struct("set", "network").rank("dense")
            )
        )

    def levels(self, factor: str) -> dict[str, str]:
        """The value of a varied setting in each condition that has one."""
        settings = {
            record["label"]: record["varied"] | {CONDITION: record["label"]} for record in self.records
        }
        return {label: varied[factor] for label, varied in settings.items() if factor in varied}

    @property
    def factors(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.records for name in record["varied"]))

    @property
    def _uses_published(self) -> bool:
        return self.reference is None and not self.is_growth


def _mixing(_: None, network: Network) -> Sequence[dict[str, pl.DataFrame]]:
    found, keys = [], (pl.lit(network.condition).alias("set"), pl.lit(network.place).alias("network"))
    people = network.people.cast({pl.String: pl.Categorical})  # so that a group called NA is no gap
    for name in comparable_attributes(network.people, network.people.height):
        measure = partial(
            measure_mixing, permutations=0, numeric=is_quantity(people[name]), executor=Executor(1)
        )
        with displayed_by(None):
            ties, choices = (
                measure(network.edges, people, name, False),
                measure(network.choices, people, name, True),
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
