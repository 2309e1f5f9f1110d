"""The same inputs give the same study, by whatever commands they were loaded."""

import os

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chirplab import Study
from tests.support.logs import at, write

WEEKS = range(4)
POST = st.tuples(st.sampled_from("abc"), st.integers(0, 6), st.sampled_from(["en", "en", "de"]))
WEEK = st.fixed_dictionaries(
    {
        "posts": st.lists(POST, max_size=4),
        "edit": st.none() | st.integers(0, 99),
        "float_ids": st.booleans(),
        "suffix": st.sampled_from([".csv", ".parquet", ".jsonl"]),
    }
)
COMMAND = st.tuples(
    st.sampled_from(["load", "load", "touch", "grow", "bare", "pattern"]), st.sampled_from(WEEKS)
)
SCHEMA = {
    "post_id": pl.Float64,
    "agent": pl.String,
    "time": pl.Datetime,
    "text": pl.String,
    "language": pl.String,
}


def weekly_logs(weeks):
    """Each week's posts, perhaps with an edit of an earlier one; and the last text of each English post."""
    latest, logs = {}, []
    for number, week in enumerate(weeks):
        own = [*week["posts"], *[("a", 0, "en")] * (number == 1)]
        rows = [
            (100 * number + place, agent, at(7 * number + day), f"{number}.{place}", language)
            for place, (agent, day, language) in enumerate(own)
        ]
        if week["edit"] is not None and latest and rows:
            post, agent, time, _, language = list(latest.values())[week["edit"] % len(latest)]
            rows.append((post, agent, time, f"edited in {number}", language))
        latest |= {row[0]: row for row in rows}
        logs.append(
            pl.DataFrame(rows, SCHEMA, orient="row").cast(
                {"post_id": pl.Float64 if week["float_ids"] else pl.Int64}
            )
        )
    return logs, {str(post): text for post, _, _, text, language in latest.values() if language == "en"}


def contents(study):
    manifest = study.folder.manifest()
    tables = [table.rows() for table in (study.posts(), study.documents(), study.agents())]
    return tables, manifest.calendar, manifest.funnels, manifest.inputs(*manifest.tables)


@pytest.mark.slow
@settings(max_examples=8)
@given(st.lists(WEEK, min_size=4, max_size=4), st.lists(COMMAND, max_size=5), st.permutations(WEEKS))
def test_any_sequence_of_loads_gives_the_study_of_one_load(tmp_path_factory, weeks, commands, last_loads):
    folder, (logs, expected) = tmp_path_factory.mktemp("sequence"), weekly_logs(weeks)
    paths = [
        write(folder / "logs" / f"{'zyxw'[number]}{weeks[number]['suffix']}", logs[number])
        for number in WEEKS
    ]
    at_once, stepwise = Study(folder / "at-once"), Study(folder / "stepwise")
    at_once.load(posts=folder / "logs", languages="en")
    assert dict(at_once.posts().select("post_id", "text").rows()) == expected

    for number in (0, 2, 3):
        write(paths[number], logs[number][:1])
    stepwise.load(posts=paths[1], languages="en")
    for action, number in [
        *commands,
        *((action, number) for number in last_loads for action in ("grow", "load")),
    ]:
        if action == "grow":
            write(paths[number], logs[number])
        elif action == "touch":
            os.utime(paths[number])
        else:
            stepwise.load(
                **{"load": {"posts": paths[number]}, "pattern": {"posts": folder / "logs" / "*"}}.get(
                    action, {}
                )
            )
    assert contents(stepwise) == contents(at_once)


def test_a_file_of_corrections_wins_in_either_order(tmp_path):
    header = "post_id,agent,time,text\n"
    log = write(tmp_path / "posts.csv", header + "1,a,2023-05-01,tpyo\n2,a,2023-05-02,later\n")
    edits = write(tmp_path / "edits.csv", header + "1.0,a,2023-05-01,typo\n")
    for name, order in {"one": [log, edits], "other": [edits, log]}.items():
        for file in order:
            Study(tmp_path / name).load(posts=file)
        assert Study(tmp_path / name).posts()["text"].to_list() == ["typo", "later"]
