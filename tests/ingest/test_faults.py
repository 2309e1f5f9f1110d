"""Whatever stops a command, the study is whole, and the same command finishes the job."""

import errno
import itertools
import os
import random
import shutil
import subprocess
import sys
import time

import polars as pl
import pytest

from chirplab.core.errors import InputError
from chirplab.store import locked, tables
from chirplab.study.study import Study
from tests.support.logs import DOCUMENTS, FOLLOWS, POSTS, at, loaded, score_by_posts, snapshot, write

LOAD = """
import resource, sys
import chirplab.ingest.load
from chirplab.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
print("ready", flush=True)
main(["load", *sys.argv[2:]])
"""


@pytest.fixture
def study(tmp_path):
    study = loaded(tmp_path, posts=POSTS, follows=FOLLOWS)
    score_by_posts(study)
    return study


def further_log(path, rows=20_000):
    text = pl.int_range(rows, eager=True).hash().cast(pl.String)
    return write(
        path,
        pl.DataFrame({"text": text}).with_columns(agent=pl.col("text").str.tail(2) + path.stem, time=at(22)),
    )


def start_load(study, log, largest_file=2**40):
    command = [sys.executable, "-B", "-c", LOAD, str(largest_file), study.path, "--posts", log]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n"
    return process


def contents(study):
    return study.documents().rows(), study.follows().rows(), study.scores().rows()


def assert_tidy(study):
    assert {path.name for path in study.folder.store.iterdir()} == study.folder.manifest().files()
    assert not list(study.path.rglob("*.partial"))


@pytest.mark.slow
def test_kill_at_random_moments(tmp_path, study):
    log, before = further_log(tmp_path / "more.csv"), contents(study)
    whole = Study(shutil.copytree(study.path, tmp_path / "whole"))
    with start_load(whole, log) as process:
        began = time.monotonic()
        process.stdout.readline()
        seconds = time.monotonic() - began
    after, moments = contents(whole), random.Random(1)
    for trial in range(6):
        victim = Study(shutil.copytree(study.path, tmp_path / str(trial)))
        with start_load(victim, log) as process:
            time.sleep(moments.uniform(0, seconds))
            process.kill()
        assert contents(victim) in (before, after)
        victim.load(posts=log)
        assert contents(victim) == after != before
        assert_tidy(victim)


def test_a_killed_first_load_does_not_block_the_next(tmp_path):
    for leftover in (
        ".chirplab.lock",
        "store/posts-1.parquet",
        "store/scratch/x",
        ".chirplab.json.1.partial",
    ):
        write(tmp_path / "study" / leftover, "")
    study = loaded(tmp_path, posts=POSTS)
    assert study.documents().rows() == DOCUMENTS
    assert_tidy(study)


@pytest.mark.slow
def test_the_disk_fills_at_each_write_in_turn(tmp_path, study, monkeypatch):
    log, before = further_log(tmp_path / "more.csv", 5), snapshot(study.path)
    for room in itertools.count():
        writes = itertools.count()

        def fsync(descriptor, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            study.load(posts=log)
            break
        except OSError:
            assert snapshot(study.path) == before
    assert room >= 5
    assert study.documents().height > len(DOCUMENTS)


@pytest.mark.slow
def test_a_write_that_the_system_refuses_is_one_clear_message(tmp_path, study):
    log, before = further_log(tmp_path / "more.csv"), snapshot(study.path)
    process = start_load(study, log, largest_file=50_000)
    message = process.communicate()[1]
    assert process.returncode == 1
    assert message.startswith("Error: ")
    assert "free space" in message
    assert snapshot(study.path) == before


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda data: data[:50] + bytes(9_000) + data[9_050:]]
)
def test_a_truncated_or_damaged_parquet_log(tmp_path, study, damage):
    log, before = further_log(tmp_path / "more.parquet"), snapshot(study.path)
    write(log, damage(log.read_bytes()))
    with pytest.raises(InputError, match=r"Cannot read .*more\.parquet"):
        study.load(posts=log)
    assert snapshot(study.path) == before


def test_a_second_writer_is_refused_while_readers_go_on(study, monkeypatch):
    monkeypatch.setattr(locked, "SECONDS_TO_WAIT", 0.05)
    notebook = Study(study.path)
    with study.folder.writing():
        with pytest.raises(locked.StudyBusyError, match="Another command"):
            notebook.load(posts=POSTS[:1])
        assert notebook.documents().rows() == DOCUMENTS


def test_a_reader_survives_a_commit_that_removes_its_files(tmp_path, study):
    attempts = []

    def read_too_late(manifest):
        if not attempts:
            Study(study.path).load(posts=further_log(tmp_path / "more.csv", 1))
        attempts.append(manifest)
        return tables.stored_table(study.folder, manifest, "documents")

    assert study.folder.read(read_too_late).height == len(DOCUMENTS) + 1
    assert len(attempts) == 2


@pytest.mark.slow
def test_two_loads_at_once_both_land_while_a_notebook_reads(tmp_path, study):
    processes = [start_load(study, further_log(tmp_path / f"{name}.csv")) for name in "xy"]
    while any(process.poll() is None for process in processes):
        assert study.documents().height in (4, 104, 204)
        time.sleep(0.02)
    assert [(process.communicate()[1], process.returncode) for process in processes] == [("", 0)] * 2
    assert study.documents().height == 204
    assert_tidy(study)
