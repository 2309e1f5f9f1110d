import numpy as np
import polars as pl
from hypothesis import assume, given
from hypothesis import strategies as st

from chirplab.network.panel import ScoredNetwork
from chirplab.network.static import edge_table
from chirplab.network.ties import FEWEST_REPEATS
from chirplab.network.weekly import WeeklyNetwork

spells = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(1, 6), st.none() | st.integers(0, 3)),
    min_size=1,
).map(lambda rows: [(a, b, week, None if span is None else week + span) for a, b, week, span in rows])


@given(spells)
def test_each_week_holds_the_ties_in_force_and_the_agents_tied_so_far(rows):
    table = pl.DataFrame(
        rows, ["follower", "followee", "week", "end_week"], orient="row", infer_schema_length=None
    )
    lasting = [row[:2] for row in rows if row[3] is None]
    assume(len(lasting) - len(set(lasting)) < FEWEST_REPEATS)
    network = WeeklyNetwork.from_follows(table)
    tied_so_far = set()
    for week in range(1, network.n_weeks + 1):
        in_force = {(a, b) for a, b, first, end in rows if a != b and first <= week < (end or 99)}
        tied_so_far |= {agent for tie in in_force for agent in tie}
        graph = network.graph(week)
        assert sorted(edge_table(graph, network.agents).rows()) == sorted(in_force)
        assert set(network.agents[: graph.n_nodes]) == tied_so_far
        turned = {(b, a) for a, b in in_force}
        assert sorted(edge_table(graph.undirected, network.agents).rows()) == sorted(in_force | turned)
        mutual = list(zip(*(network.agents.gather(end) for end in graph.mutual[:2]), strict=True))
        assert sorted(mutual + [pair[::-1] for pair in mutual]) == sorted(in_force & turned)
    spans = [(a, b, first, end or 99) for a, b, first, end in rows if a != b and first != end]
    touching = sum(
        any(row[:2] == tie[:2] and row[3] == tie[2] for row in spans)
        and not any(row[:2] == tie[:2] and row[2] < tie[2] < row[3] for row in spans)
        for tie in {tie[:3] for tie in spans}
    )
    assert len(network.follower) + touching + sum(network.dropped.values()) == len(rows)


def test_gaps_fill_forward_then_backward_and_unscored_agents_leave():
    data = ScoredNetwork.from_tables(
        {"follower": [1, 2], "followee": [2, 3], "week": [1, 5]},
        {"agent": ["1", "1", "2", "3", "9"], "week": [2, 4, 1, 1, 1], "score": [10, 30, 5, None, 7]},
    )
    assert data.network.agents.to_list() == [1, 2]
    assert data.panel.filled[1:, 0].tolist() == [10, 10, 10, 30, 30]
    np.testing.assert_equal(data.panel.carried[1:, 0], [np.nan, 10, 10, 30, 30])
    assert {reason: count for reason, count in data.dropped.items() if count} == {
        "agents never scored": 1,
        "ties of agents never scored": 1,
        "blank scores": 1,
        "scores of agents without ties": 1,
    }
