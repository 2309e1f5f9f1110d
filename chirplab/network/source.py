"""A follows table, an edge table or a networkx graph, all as weekly networks."""

import numpy as np

from chirplab.core.errors import InputError, check_count
from chirplab.core.tables import Table, column_names
from chirplab.network.spells import NEVER, WeightedSpells
from chirplab.network.static import StaticNetwork, is_networkx
from chirplab.network.weekly import WeeklyNetwork


def has_weeks(ties: Table) -> bool:
    return not is_networkx(ties) and not {"week", "end_week"}.isdisjoint(column_names(ties, "follows"))


def weekly_network(ties: Table, directed: bool | None = None) -> WeeklyNetwork:
    """A single network becomes week 1, and keeps its isolates."""
    directed = is_directed(ties, directed)
    if has_weeks(ties):
        return WeeklyNetwork.from_follows(ties, directed=directed)
    single = StaticNetwork.from_edges(ties)
    graph = single.graph if directed else single.graph.undirected
    first_week, end_week = (np.full(graph.n_ties, week, np.int32) for week in (1, NEVER))
    spells = graph.follower, graph.followee, first_week, end_week
    weighted = None if graph.weight is None else WeightedSpells(*spells, graph.weight)
    joined = np.ones(graph.n_nodes, np.int32)
    return WeeklyNetwork(single.agents, joined, *spells, 1, single.dropped, directed, weighted)


def is_directed(ties: Table, directed: bool | None) -> bool:
    """The user's choice; by default ties are directed unless a networkx graph says otherwise."""
    if directed is None:
        return ties.is_directed() if is_networkx(ties) else True
    return bool(directed)


def one_week(week: int | None, last_week: int) -> int:
    """The user's `week`, checked; by default the last."""
    chosen = last_week if week is None else check_count("week", week, 1)
    if chosen > last_week:
        raise InputError(f"There is no week {chosen}: the data end in week {last_week}.")
    return chosen
