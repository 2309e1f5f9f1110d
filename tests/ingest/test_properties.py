"""Row order, splitting, file format and the naming of ids change nothing."""

import tempfile
from collections import defaultdict
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import chirplab
from tests.support.logs import MONDAY, at, follows, loaded, posts, write

AGENTS = st.sampled_from(["7", "007", "NA", "é", "a,b", "1700000000000000001"])
TIMES = st.builds(at, st.integers(0, 20), st.sampled_from([0, 23]))
TEXTS = st.text("ab ,;\"'\n\r\t\\é😀#", max_size=6).map(lambda text: f"<{text}>")
POST_ROWS = st.lists(
    st.tuples(AGENTS, TIMES, TEXTS, st.sampled_from(["original", "comment", "repost"])), max_size=25
)
FOLLOW_ROWS = st.lists(
    st.tuples(st.sampled_from("ab"), st.sampled_from("abc"), TIMES, st.sampled_from(["follow", "unfollow"])),
    max_size=25,
)
FORMATS = st.lists(st.sampled_from([".csv", ".jsonl", ".parquet"]), min_size=1, max_size=3)


def week(time):
    return (time - MONDAY).days // 7 + 1


def literal_documents(rows, min_posts):
    documents = defaultdict(list)
    for agent, time, text, kind in sorted(rows, key=lambda row: (row[1], row[2].encode())):
        if kind != "repost" and sum(row[0] == agent for row in rows) >= min_posts:
            documents[agent, week(time)].append(text)
    return {key: "\n".join(texts) for key, texts in documents.items()}


def literal_ties(rows, last_week):
    actions, ties = defaultdict(set), set()
    for follower, followee, time, action in rows:
        actions[time, follower, followee].add(action)
    for (time, *pair), done in sorted(actions.items()):
        if week(time) <= last_week and pair[0] != pair[1] and len(done) == 1:
            (ties.add if done == {"follow"} else ties.discard)(tuple(pair))
    return ties


def scatter(table, folder, formats, seed):
    """Shuffle a log into files that overlap by a row."""
    table, size = table.sample(fraction=1, shuffle=True, seed=seed), -(-table.height // len(formats))
    for place, suffix in enumerate(formats):
        if (rows := table.slice(place * size, size + 1)).height:
            quoted = rows.write_csv(quote_style="non_numeric")  # a bare NA would be a gap
            write(folder / f"{place}{suffix}", quoted if suffix == ".csv" else rows)
    return folder


@pytest.mark.slow
@settings(max_examples=10)
@given(POST_ROWS, FOLLOW_ROWS, FORMATS, st.integers(0, 4), st.integers(0, 99))
def test_scattered_logs_give_what_a_literal_reading_does(post_rows, follow_rows, formats, min_posts, seed):
    post_rows = post_rows + [(agent, at(0), "x", "original") for agent in "abc" * 4]
    follow_rows = [*follow_rows, ("c", "a", at(0), "follow")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = loaded(
            folder,
            posts=scatter(
                posts(*post_rows, extra=["kind"]).with_row_index("post_id"), folder / "p", formats, seed
            ),
            follows=scatter(follows(*follow_rows, extra=["action"]), folder / "f", formats, seed),
            min_posts=min_posts,
            keep="quotes",
            ties="follows",
        )
        assert {row[:2]: row[2] for row in study.documents().rows()} == literal_documents(
            post_rows, min_posts
        )
        for last in (1, 2, 3):
            in_force = study.follows().filter(pl.col("week") <= last, pl.col("end_week").fill_null(9) > last)
            assert set(in_force.select("follower", "followee").rows()) == literal_ties(follow_rows, last)


@pytest.mark.slow
@settings(max_examples=10)
@given(POST_ROWS, st.integers(1, 19), st.integers(0, 5), st.integers(0, 5))
def test_two_overlapping_loads_equal_one(rows, cut, overlap, min_posts):
    rows = rows + rows[:3] + [("z", at(day), "x", "original") for day in (0, 20) * 5]
    log = posts(*rows, extra=["kind"])
    with tempfile.TemporaryDirectory() as name:
        study = loaded(
            Path(name), posts=log.filter(pl.col("time") < at(cut)), min_posts=min_posts, keep="quotes"
        )
        study.load(posts=log.filter(pl.col("time") >= at(cut - overlap)), min_posts=min_posts)
        assert {row[:2]: row[2] for row in study.documents().rows()} == literal_documents(rows, min_posts)


@pytest.mark.slow
@settings(max_examples=3)
@given(FORMATS, st.integers(0, 99))
def test_estimates_survive_scattering_and_renaming(formats, seed):
    simulated = chirplab.simulate(
        agents=150, weeks=6, selection=-0.3, influence=0.2, unfollow=0.05, seed=seed
    )
    renamed = (pl.col("^(agent|follower|followee)$").cast(pl.Int64) * 7919 % 10_007).cast(pl.String) + "-x"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = loaded(
            folder,
            follows=scatter(simulated.follow_log.with_columns(renamed), folder / "f", formats, seed),
            scores=scatter(simulated.scores.with_columns(renamed), folder / "s", formats, seed),
        )
        pairs = [(simulated.follows, simulated.scores), (study.follows(), study.scores())]
    for measure in (
        lambda *tables: chirplab.measure_homophily(*tables, nulls=2).tidy()["observed"],
        lambda *tables: chirplab.estimate_selection(*tables).tidy()["estimate"],
        lambda *tables: chirplab.estimate_influence(*tables).tidy()["estimate"],
    ):
        direct, stored = (measure(*tables).to_frame() for tables in pairs)
        assert direct.drop_nulls().height
        assert_frame_equal(direct, stored, abs_tol=1e-6)
