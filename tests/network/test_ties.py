from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chirplab
from chirplab import InputError, ties_from_interactions, ties_from_snapshots
from chirplab.network.attributes import without_markers
from chirplab.network.static import edge_table
from chirplab.network.ties import refuse_unless_follows
from chirplab.network.weekly import WeeklyNetwork

ids, weeks, weights = st.integers(0, 3), st.integers(1, 7), st.sampled_from([0, 0.1, 1, 2.5])
events = st.lists(st.tuples(ids, ids, weeks, weights), min_size=1)


def frame(rows, columns=("follower", "followee", "week", "weight")):
    return pl.DataFrame(rows, list(columns[: len(rows[0])]), orient="row", infer_schema_length=None)


def weights_in(network, week):
    return {(a, b): (*rest, 1)[0] for a, b, *rest in edge_table(network.graph(week), network.agents).rows()}


def summed(rows, both_ways=False):
    total = Counter()
    for a, b, *_, weight in rows:
        for pair in {(a, b), (b, a)} if both_ways else {(a, b)}:
            total[pair] += weight * (a != b)
    return dict(+total)


@given(events, st.sampled_from([1, 2, 5, "forever"]), st.booleans())
def test_a_weight_is_the_sum_of_the_contacts_still_remembered(rows, memory, directed):
    follows = ties_from_interactions(frame(rows), memory, directed=directed)
    network = WeeklyNetwork.from_follows(follows, directed=directed)
    assert network.n_weeks == max(row[2] for row in rows)
    for week in range(1, 14):
        remembered = [row for row in rows if 0 <= week - row[2] < (99 if memory == "forever" else memory)]
        assert weights_in(network, week) == pytest.approx(summed(remembered, not directed))
        now = network.contacts.first_week == week
        pairs = zip(*(network.agents.gather(end[now]) for end in network.contacts[:2]), strict=True)
        expected = summed([row for row in rows if row[2] == week], not directed)
        assert dict(zip(pairs, network.contacts.weight[now], strict=True)) == pytest.approx(expected)


@given(st.lists(st.tuples(ids, ids, weeks, st.integers(0, 4), weights), min_size=1))
def test_an_undirected_pair_has_its_larger_weight_however_it_is_listed(rows):
    rows = [(a, b, week, week + span, weight) for a, b, week, span, weight in rows]
    table = frame(rows, ("follower", "followee", "week", "end_week", "weight"))
    directed, undirected = (WeeklyNetwork.from_follows(table, directed=flag) for flag in (True, False))
    for week in range(1, 12):
        sums = summed(row for row in rows if row[2] <= week < row[3])
        larger = {
            pair: max(weight, sums.get((b, a), 0))
            for (a, b), weight in sums.items()
            for pair in [(a, b), (b, a)]
        }
        assert weights_in(directed, week) == pytest.approx(sums)
        assert weights_in(undirected, week) == pytest.approx(larger)
        folded = edge_table(directed.graph(week).undirected, directed.agents)
        assert {(a, b): (*rest, 1)[0] for a, b, *rest in folded.rows()} == pytest.approx(larger)


@given(events)
def test_each_week_has_the_latest_wave(rows):
    rows = list({row[:3]: row for row in rows}.values())
    waves = {row[2] for row in rows}
    for table in (frame(rows), frame(rows).drop("weight")):
        network = WeeklyNetwork.from_follows(ties_from_snapshots(table))
        assert network.n_weeks == max(waves) and not network.dropped.get("repeated ties")
        for week in range(min(waves), 10):
            wave = table.filter(week=max(wave for wave in waves if wave <= week))
            assert weights_in(network, week) == summed((*row, 1)[:4] for row in wave.rows())


def test_no_empty_week_follows_the_last_spell_but_an_unfollow_counts():
    spells = {"follower": [1, 2], "followee": [2, 3], "week": [1, 2]}
    assert WeeklyNetwork.from_follows(spells | {"end_week": [4, 6]}).n_weeks == 5
    assert WeeklyNetwork.from_follows(spells | {"end_week": [None, 6]}).n_weeks == 6


def test_the_default_memory_comes_from_real_gaps():
    rows = [("a", "b", week, 1) for week in (1, 1, 3, 5, 7, 30)] + [
        ("c", "c", week, 1) for week in (1, 20, 40)
    ]
    assert chirplab.tie_memory(frame([*rows, ("a", "b", 50, 0)])) == 2
    assert ties_from_interactions(frame(rows)).row(0) == ("a", "b", 1, 3, 2)
    turns = frame([("a", "b", 1), ("b", "a", 4)])
    assert (chirplab.tie_memory(turns), chirplab.tie_memory(turns, directed=False)) == (1, 3)
    for memory in (0, 1.5, "always", 10**12):
        with pytest.raises(InputError, match="forever"):
            ties_from_interactions(turns, memory)


@pytest.mark.parametrize(("weight", "message"), [(-1, "negative"), (None, "missing"), (np.nan, "missing")])
def test_a_bad_weight_is_named(weight, message):
    with pytest.raises(InputError, match=f"row 1: weight .* is {message}"):
        chirplab.measure_structure(frame([(1, 2, 1, 1.0), (2, 3, 1, weight)]))


def follow_log(size=400):
    rng = np.random.default_rng(0)
    pairs = rng.choice(10_000, size, replace=False)
    return pl.DataFrame(
        {"follower": pairs // 100, "followee": pairs % 100 + 100, "week": rng.integers(1, 9, size)}
    )


def test_waves_and_interactions_are_not_taken_for_follows():
    log = follow_log()
    waves = pl.concat(log.slice(50 * wave, 100).with_columns(week=1 + 4 * wave) for wave in range(3))
    replies = log.sample(1500, with_replacement=True, seed=0).with_columns(week=np.arange(1500) % 40 + 1)
    for table in (waves, waves.with_columns(weight=2), replies):
        with pytest.raises(
            InputError, match=r"--ties snapshots.*ties_from_snapshots.*ties_from_interactions"
        ):
            WeeklyNetwork.from_follows(table)
    with pytest.raises(InputError, match="67% of the rows repeat"):
        refuse_unless_follows(pl.concat([log] * 3).with_row_index("time"), "log")


def test_follow_logs_with_repeats_and_overlapping_exports_pass():
    log = follow_log()
    again = pl.concat([log, log.head(80).with_columns(pl.col("week") + 1)])
    for table in (again, pl.concat([log] * 4), pl.concat([again] * 2)):
        assert WeeklyNetwork.from_follows(table).dropped["repeated ties"] == table.height - log.height
    refuse_unless_follows(pl.concat([again.with_row_index("time")] * 5), "log")


def test_real_messages_are_not_taken_for_follows(shared_data):
    messages = pl.read_csv(shared_data / "graphs/CollegeMsg.txt", separator=" ")
    week = (pl.col("time") - pl.col("time").min()) // (7 * 24 * 3600) + 1
    events = messages.select(follower="src", followee="dst", week=week)
    with pytest.raises(InputError, match="rows repeat a pair"):
        WeeklyNetwork.from_follows(events)
    assert chirplab.tie_memory(events) == 2


def test_markers_are_missing_unless_they_are_categories():
    values = pl.Series(["x", "NA", " ", "", None, "Na"])
    assert without_markers(values).to_list() == ["x", None, None, None, None, "Na"]
    assert without_markers(values.cast(pl.Categorical)).to_list() == ["x", "NA", None, None, None, "Na"]
    assert without_markers(pl.Series(["31", "NA", "2.5"])).to_list() == [31, None, 2.5]


def test_repeated_weighted_follows_add_up_and_are_counted():
    network = WeeklyNetwork.from_follows(frame([(1, 2, 1, 2.0), (1, 2, 1, 2.0), (1, 2, 2, 1.0)]))
    assert [weights_in(network, week) for week in (1, 2)] == [{(1, 2): 4}, {(1, 2): 5}]
    assert sum(network.dropped.values()) == 1
