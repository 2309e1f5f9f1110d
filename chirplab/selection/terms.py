"""Model terms, by their statnet names, and their values for pairs of agents in week t."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array, kernel
from chirplab.core.tables import Table, check_attributes, check_numbers
from chirplab.network.attributes import without_markers
from chirplab.network.covariates import covariate_arrays
from chirplab.network.graph import Graph
from chirplab.network.ids import align
from chirplab.network.panel import ScorePanel
from chirplab.network.weekly import WeeklyNetwork

OF_ATTRIBUTES = ("nodematch", "nodecov", "nodeocov", "nodeicov", "absdiff")
OF_NETWORK = ("outdegree", "indegree", "twopath")
ONE_WAY = ("nodeocov", "nodeicov", "outdegree", "indegree")  # with no form for undirected ties
SCORE = "score"
_WRITTEN = re.compile(r"""(\w+)(?:\.(.+)|\(\s*(?:"([^"]+)"|'([^']+)'|([^"',=]+?))\s*\))?""")


@dataclass(frozen=True)
class Term:
    kind: str
    attribute: str | None = None

    @property
    def name(self) -> str:
        """As statnet prints it, but plain `absdiff` for the score."""
        return self.kind if self.attribute is None or self in BASE_TERMS else f"{self.kind}.{self.attribute}"


GAP = Term("absdiff", SCORE)
BASE_TERMS = (Term("edges"), Term("mutual"), GAP)
TWOPATH = Term("twopath")


def parse_terms(written: Sequence[str]) -> tuple[tuple[Term, ...], tuple[str, ...]]:
    """Return the model's terms, the base ones first, and the texts that name no exact term."""
    terms, others = list(BASE_TERMS), []
    for text in written:
        match = _WRITTEN.fullmatch(str(text).strip())
        term = Term(match[1], next(filter(None, match.groups()[1:]), None)) if match else Term("")
        if (term.kind in OF_ATTRIBUTES and term.attribute) or (
            term.kind in OF_NETWORK and not term.attribute
        ):
            terms.append(term)
        elif term.name not in [base.name for base in BASE_TERMS]:
            others.append(text)
    return tuple(dict.fromkeys(terms)), tuple(others)


def attribute_values(terms: Sequence[Term], attributes: Table | None, agents: pl.Series) -> dict[Term, Array]:
    """Each agent's value for the terms of attributes. For nodematch it is a group's number, or NaN."""
    named = {term: term.attribute for term in terms if term.attribute and term.attribute != SCORE}
    if not named:
        return {}
    if attributes is None:
        raise InputError(
            f"The term {next(iter(named)).name} needs attributes: a table of agent and that column."
        )
    table = align(check_attributes(attributes, list(named.values())), agents)
    values = {}
    for term, name in named.items():
        column = without_markers(table[name])
        if term.kind == "nodematch":
            column = column.cast(pl.String).rank("dense")
        column = check_numbers(column, "attributes")
        if column.has_nulls() and (term.kind != "nodematch" or column.is_null().all()):
            raise InputError(
                f"attributes has no {name!r} for {column.null_count():,} agents with ties, such as "
                f"{agents[column.is_null().arg_true()[0]]!r}. Give them a value, or leave out {term.name}."
            )
        values[term] = column.to_numpy()
    return values


def covariate_panels(
    covariates: Table | None, network: WeeklyNetwork, terms: Sequence[Term], standardize: bool
) -> dict[Term, ScorePanel]:
    """The gap in each weekly covariate is a term. Values are centred, and standardised like the score."""
    panels = {}
    for name, values in covariate_arrays(covariates, network).items():
        if (term := Term("absdiff", name)) in terms:
            raise InputError(f"covariates: the name {name!r} is taken by the model. Rename the column.")
        if np.isnan(values).all():
            raise InputError(f"covariates has no {name!r} for any agent with ties. Check its ids and weeks.")
        unit = (np.nanstd(values) or 1) if standardize else 1
        panels[term] = ScorePanel((values.T - np.nanmean(values)) / unit)
    return panels


@dataclass(frozen=True, eq=False)
class Covariates:
    """The terms in week t, among the nodes of week t + 1. `graph` holds the ties of week t."""

    terms: tuple[Term, ...]
    graph: Graph
    score: Array
    attributes: dict[Term, Array]
    directed: bool = True

    @cached_property
    def of_nodes(self) -> dict[Term, Array]:
        """Each node's value, for the terms that are built from such values."""
        known = {Term("outdegree"): self.graph.out_degree, Term("indegree"): self.graph.in_degree}
        known |= {term: self.score for term in self.terms if term.attribute == SCORE} | self.attributes
        return {term: known[term][: self.graph.n_nodes] for term in self.terms if term in known}

    def are_tied(self, follower: Array, followee: Array) -> Array:
        pairs = follower.astype(np.int64) * self.graph.n_nodes + followee
        return self._ties[self._ties.searchsorted(pairs)] == pairs

    @cached_property
    def _ties(self) -> Array:
        graph = self.graph
        return np.append(graph.follower.astype(np.int64) * graph.n_nodes + graph.followee, graph.n_nodes**2)

    def of_pairs(self, follower: Array, followee: Array) -> Array:
        """The terms of each tie follower → followee, with 0 for `mutual`: (terms, ties)."""
        values = np.empty((len(self.terms), len(follower)))
        for row, term in enumerate(self.terms):
            if term in self.of_nodes:
                values[row] = pair_value(term, self.of_nodes[term], follower, followee)
            elif term == TWOPATH:
                values[row] = two_paths(self.graph, follower, followee)
            else:
                values[row] = term.kind == "edges"
        return values


def pair_value(term: Term, of_nodes: Array, follower: Array, followee: Array) -> Array:
    """A term's value for each tie follower → followee, from the nodes' values."""
    match term.kind:
        case "nodeocov" | "outdegree":
            return of_nodes[follower]
        case "nodeicov" | "indegree":
            return of_nodes[followee]
        case "nodecov":
            return of_nodes[follower] + of_nodes[followee]
        case "nodematch":
            return (of_nodes[follower] == of_nodes[followee]).astype(float)
        case _:
            return np.abs(of_nodes[follower] - of_nodes[followee])


def two_paths(graph: Graph, follower: Array, followee: Array) -> Array:
    """For each pair, the number of agents k with follower → k → followee."""
    count, busier_follower = np.empty(len(follower)), graph.out_degree[follower] > graph.in_degree[followee]
    sides = (graph, follower), (graph.reversed, followee)
    for chosen, ((long, busy), (short, quiet)) in ((busier_follower, sides), (~busier_follower, sides[::-1])):
        pairs = np.flatnonzero(chosen)
        pairs = pairs[np.argsort(busy[pairs])]
        ends = busy[pairs].astype(np.int64), quiet[pairs].astype(np.int64)
        count[pairs] = _count_shared(long.start, long.followee, short.start, short.followee, *ends)
    return count


@kernel
def _count_shared(
    long_start: Array, long: Array, short_start: Array, short: Array, busy: Array, quiet: Array
) -> Array:
    """Mark each busy node's long list once, and look up its partners' short lists."""
    count = np.zeros(len(busy), np.int64)
    marked_for = np.full(len(long_start), -1, np.int32)
    for pair in range(len(busy)):
        node = busy[pair]
        if pair == 0 or node != busy[pair - 1]:
            for middle in long[long_start[node] : long_start[node + 1]]:
                marked_for[np.uint32(middle)] = node
        for middle in short[short_start[quiet[pair]] : short_start[quiet[pair] + 1]]:
            count[pair] += marked_for[np.uint32(middle)] == node
    return count
