"""Scores, results and status; and folders that are not studies."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import polars as pl
import pytest

from chirplab.core.errors import InputError
from chirplab.homophily.weekly import HomophilyResult
from chirplab.ingest.building import documents
from chirplab.ingest.readers.schema import Schema
from chirplab.store import results, scores, tables
from chirplab.study.study import Study
from tests.support.logs import (
    DOCUMENTS,
    FOLLOWS,
    POSTS,
    TIES,
    at,
    loaded,
    posts,
    score_by_posts,
    snapshot,
    write,
)


@pytest.fixture
def study(tmp_path):
    return loaded(tmp_path, posts=POSTS, follows=FOLLOWS)


def test_tables_match_their_schemas(study):
    score_by_posts(study)
    for name in ("follows", "posts", "documents", "scores"):
        assert getattr(study, name)().columns == [
            column.name for column in Schema.named(f"study_{name}").columns if column.required
        ]


def test_documents_are_whole_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "POSTS_PER_BATCH", 2)
    monkeypatch.setattr(tables, "DOCUMENTS_PER_BATCH", 2)
    study = loaded(
        tmp_path, posts=POSTS.vstack(posts(*[("al", at(3, hour), str(hour)) for hour in range(5)]))
    )
    assert study.documents().rows() == [("al", 1, "0\n1\n2\n3\n4"), *DOCUMENTS]
    assert tables.post_counts(study.folder).rows() == [("al", 5), ("ann", 2), ("bob", 2), ("cy", 1)]
    wanted = tables.document_keys(study.folder).filter(agent="bob")
    streamed = pl.concat(tables.stream_documents(study.folder, wanted))
    assert streamed.select("agent", "week", "text").rows() == DOCUMENTS[1:3]
    assert study.documents([2]).rows() == DOCUMENTS[2:3]


def test_scores_top_up_but_never_mix_two_ways_of_scoring(study):
    rows = tables.document_keys(study.folder).with_columns(score=pl.Series([1, None, 3, 4]))

    def save(part, version=1):
        held = scores.save_scores(study.folder, "t", "s", [part], {"version": version})
        return held.scored, held.missing, held.unscored

    assert save(rows[:2]) == (1, 1, 2)
    assert save(rows[2:].with_columns(text_hash=pl.lit("of an older text"))) == (1, 1, 2)
    assert save(rows[2:]) == (3, 1, 0)
    assert scores.unscored_documents(study.folder, "t", "s", {"version": 1}, retry_missing=True).height == 1
    assert save(rows[:1], version=2) == (1, 0, 3)


def test_a_result_comes_back_whole_and_status_follows_it(study):
    assert study.status().next_step == "score"
    used = score_by_posts(study)
    assert study.status().next_step == "analyze"
    table = pl.DataFrame({"week": [1], "observed": [0.5]})
    saved = HomophilyResult(table, {"seed": 3}, {"self-ties": 2}, {"more": table.head(0)})
    results.save_result(study.folder, "homophily", saved, study.folder.manifest().inputs("follows", used))
    back = results.read_result(study.folder, "homophily")
    assert (type(back), back.settings, back.dropped) == (HomophilyResult, saved.settings, saved.dropped)
    assert back.tidy("more").schema == table.schema
    assert pl.read_parquet(study.path / "results" / "homophily.parquet").equals(table)
    assert study.status().next_step == "report"
    study.load(follows=FOLLOWS.reverse())
    assert study.status().next_step == "report"
    study.load(follows=FOLLOWS.with_columns(followee=pl.lit("dan")))
    assert "Results out of date: homophily (the follows changed)\nReport: out of date" in str(study.status())
    assert not (study.path / "results").exists()


@pytest.mark.parametrize("kind", results.KINDS)
def test_a_manifest_names_a_result_by_its_kind(study, kind):
    result_class = resolve_name(results.KINDS[kind])
    results.save_result(study.folder, "x", result_class(POSTS), {})
    assert (
        json.loads((study.path / "chirplab.json").read_text())["analyses"][""]["results"]["x"]["kind"] == kind
    )
    assert type(results.read_result(study.folder, "x")) is result_class


def test_a_manifest_cannot_name_foreign_code(study):
    results.save_result(study.folder, "x", HomophilyResult(POSTS), {})
    path = study.path / "chirplab.json"
    path.write_text(path.read_text().replace('"homophily"', '"os:system"'))
    with pytest.raises(InputError, match="not a kind of result"):
        results.read_result(study.folder, "x")


def test_a_folder_that_is_not_a_study_is_left_alone(tmp_path):
    write(tmp_path / "store" / "thesis.txt", "years of work")
    before, study = snapshot(tmp_path), Study(tmp_path)
    for action in (
        lambda: study.load(posts=POSTS, replace=True),
        study.status,
        lambda: score_by_posts(study),
    ):
        with pytest.raises(InputError, match="is not a study"):
            action()
    assert snapshot(tmp_path) == before


def test_a_newer_format_is_refused(study):
    write(study.path / "chirplab.json", json.dumps({"format": 3}))
    before = snapshot(study.path)
    for action in (study.follows, lambda: study.load(posts=POSTS)):
        with pytest.raises(InputError, match=r"format 3.*Upgrade"):
            action()
    assert snapshot(study.path) == before


def test_a_stored_study_of_format_1_opens_and_grows(tmp_path):
    """The fixture is never regenerated: every later version must read it."""
    study = Study(shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "study"))
    assert (study.documents().rows(), study.follows().rows()) == (DOCUMENTS, TIES)
    assert study.scores(trait="length")["score"].to_list() == [2, 1, 1, 1]
    assert study.scores(scorer="supplied")["score"].to_list() == [10, 20, 40]
    homophily = results.read_result(study.folder, "homophily")
    assert homophily.tidy().filter(week=2, direction="directed")["observed"].to_list() == pytest.approx(
        [-1, -1]
    )
    assert study.status().next_step == "report"
    study.load(posts=POSTS[3:].vstack(posts(("dan", at(22), "new"))), follows=FOLLOWS)
    assert study.documents().rows() == [*DOCUMENTS, ("dan", 4, "new")]
    assert study.scores(trait="length").height == 4
    assert study.result("homophily").tidy().equals(homophily.tidy())


@pytest.mark.slow
def test_the_commands_and_that_status_stays_light(tmp_path):
    files = [write(tmp_path / "a.csv", POSTS[:2]), write(tmp_path / "b.csv", POSTS[2:])]
    command = [
        sys.executable,
        "-m",
        "chirplab",
        "load",
        tmp_path / "study",
        "--posts",
        *files,
        "--min-posts",
        "2",
    ]
    assert (
        "Posts: 5 in, 4 kept\n" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    command = [sys.executable, "-X", "importtime", "-m", "chirplab", "status", tmp_path / "study"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Next: chirplab score" in done.stdout
    imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert not imported & {"duckdb", "polars", "numpy", "pyarrow"}
