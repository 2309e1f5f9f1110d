"""Real processes that are killed, interrupted, short of disk or run twice at once."""

import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from chirplab import Study
from chirplab.study.score import embedded
from tests.llm.conftest import assert_true_scores, honest, study_of

pytestmark = pytest.mark.slow

DOCUMENTS, CONCURRENCY = 150, 4


@pytest.fixture
def study(tmp_path):
    return study_of(tmp_path, {f"agent{number}": f"post {number}" for number in range(DOCUMENTS)})


@pytest.fixture
def start(study, server):
    """Starts `chirplab score` with a model. No process outlives the test."""
    jobs = []

    def job(*flags, concurrency=CONCURRENCY, **keywords):
        command = [sys.executable, "-m", "chirplab", "score", study.path, "--model", "m"]
        command += ["--base-url", server.url, "--concurrency", str(concurrency), *flags]
        jobs.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **keywords)
        )
        return jobs[-1]

    yield job
    for started in jobs:
        started.kill()
        started.communicate()


def signal_at(server, number, job, signal_number):
    def rule(request):
        if request.number == number:
            job.send_signal(signal_number)
        return honest(request)

    server.rule = rule


def finish(study, server, **options):
    server.rule = honest
    study.score(model="m", base_url=server.url, **options)
    assert_true_scores(study, DOCUMENTS)


def test_after_kill_9_only_what_was_in_flight_is_asked_again(study, server, start):
    study.score(model="earlier", base_url=server.url, weeks=[1])
    earlier = study.scores()
    server.requests.clear()
    moments = sorted(random.Random(0).sample(range(0, DOCUMENTS, 10), 3))
    for moment in moments:
        job = start()
        signal_at(server, moment, job, signal.SIGKILL)
        assert job.wait(120) == -signal.SIGKILL
        assert study.scores().equals(earlier)
    server.rule = honest
    assert start().wait(120) == 0
    assert DOCUMENTS < len(server.requests) <= DOCUMENTS + len(moments) * CONCURRENCY
    assert study.scores(scorer="m").equals(earlier)


def test_a_torn_last_write_costs_one_answer(study, server, start):
    job = start(concurrency=1)
    signal_at(server, 20, job, signal.SIGKILL)
    job.wait(120)
    (log,) = study.folder.journal.glob("*-wal")
    log.write_bytes(log.read_bytes()[:-100])
    finish(study, server)
    assert len(server.requests) == DOCUMENTS + 2  # the torn one, and the one in flight


def test_ctrl_c_waits_for_the_answers_in_flight_and_stores_them(study, server, start):
    server.latency = 0.02
    job = start()
    signal_at(server, 10, job, signal.SIGINT)
    assert job.wait(120) == 130
    assert 10 < len(server.requests) < DOCUMENTS
    assert_true_scores(study, len(server.requests))


def test_a_full_disk_stops_the_job_with_a_message(study, server, start):
    job = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)))
    assert job.wait(120) == 1
    printed = job.stdout.read()
    assert "free space" in printed and "Traceback" not in printed
    finish(study, server)
    assert len(server.requests) <= DOCUMENTS + CONCURRENCY


def test_two_jobs_at_once_buy_each_answer_once(study, server, start):
    server.latency = 0.02
    codes = sorted(job.wait(120) for job in [start(), start()])
    assert codes in ([0, 0], [0, 75])
    assert len(server.requests) == DOCUMENTS
    assert_true_scores(study, DOCUMENTS)


def test_a_running_job_leaves_the_study_readable(study, server, start):
    reached, go_on = threading.Event(), threading.Event()

    def pause_midway(request):
        if request.number == 30:
            reached.set()
            go_on.wait(60)
        return honest(request)

    server.rule = pause_midway
    job = start(concurrency=1)
    assert reached.wait(120)
    assert study.documents().height == DOCUMENTS
    assert study.score(model="m", base_url=server.url, dry_run=True).usage.requests == DOCUMENTS - 30
    go_on.set()
    assert job.wait(120) == 0


def test_kill_9_while_a_batch_is_created_does_not_buy_it_twice(study, server, start):
    job = start("--batch")

    def kill_before_replying(method, path, respond):
        reply = respond()
        if (method, path) == ("POST", "/v1/batches"):
            job.kill()
        return reply

    server.intercept = kill_before_replying
    assert job.wait(120) == -signal.SIGKILL
    finish(study, server, batch=True)
    assert len(server.batches) == 1


def test_the_embedded_scorer_survives_kill_9_and_loads_no_llm_library(study, tmp_path_factory, monkeypatch):
    fresh = Study(shutil.copytree(study.path, tmp_path_factory.mktemp("fresh") / "study"))
    fresh.score()
    script = (
        "import sys; sys.modules['openai'] = None\n"
        "import chirplab, chirplab.study.score.embedded as job\n"
        "import chirplab.scoring.embedded.embeddings as work\n"
        "job.SECONDS_BETWEEN_SAVES, work.POSTS_PER_TASK = 0, 1\n"
        "chirplab.Study(sys.argv[1]).score(workers=1)"
    )

    def posts_kept():
        return sum(map(len, study.folder.manifest().embeddings.values()))

    with subprocess.Popen([sys.executable, "-c", script, study.path]) as job:
        while job.poll() is None and posts_kept() < 5:
            time.sleep(0.005)
        job.kill()
    kept, counts, real = posts_kept(), [], embedded.stream_embeddings
    assert 5 <= kept < DOCUMENTS
    monkeypatch.setattr(embedded, "stream_embeddings", lambda *given: counts.append(given[2]) or real(*given))
    study.score()
    assert counts == [DOCUMENTS - kept] and study.scores().equals(fresh.scores())
