import hashlib
import os
from datetime import datetime, timedelta

import polars as pl
import pytest

import chirplab
from chirplab.llm import sender
from chirplab.llm.batch import job as batches
from chirplab.llm.client import LLMClient
from chirplab.llm.options import LLMOptions
from chirplab.llm.questions import Question
from chirplab.scoring.prompt import ANSWER_SCHEMA, check_answer
from chirplab.scoring.scorers import score_texts
from tests.support.llama import llama_url  # noqa: F401
from tests.support.llm_server import LoopbackServer


def true_score(text):
    return int(hashlib.sha256(text.encode()).hexdigest(), 16) % 101


def honest(request):
    return {"score": true_score(request.text), "rationale": f"about {request.text[:20]}"}


def question(text, **more):
    return Question([{"role": "user", "content": text}], ANSWER_SCHEMA, check_answer, **more)


def posts_of(texts, week=1):
    time = datetime(2024, 1, 2) + timedelta(weeks=week - 1)
    return pl.DataFrame({"agent": list(texts), "time": time, "text": list(texts.values())})


def study_of(folder, *weeks):
    """A study from one {agent: text} for each week."""
    study = chirplab.Study(folder / "study")
    posts = pl.concat(posts_of(texts, week) for week, texts in enumerate(weeks, 1))
    follows = pl.DataFrame({"follower": ["a"], "followee": ["b"], "time": [datetime(2024, 1, 2)]})
    study.load(posts=posts, follows=follows)
    return study


def assert_true_scores(study, count):
    rows = study.scores().join(study.documents(), on=["agent", "week"])
    assert rows.height == count
    assert rows["score"].to_list() == [true_score(text) for text in rows["text"]]
    assert rows["rationale"].to_list() == [f"about {text[:20]}" for text in rows["text"]]


@pytest.fixture(autouse=True)
def short_waits_and_no_account(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_WAIT", 0.0005)
    monkeypatch.setattr(batches, "FIRST_POLL", 0.005)
    monkeypatch.setattr(batches, "SECONDS_TO_APPEAR", 0.05)
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    with LoopbackServer(honest) as running:
        yield running


@pytest.fixture
def connect(server, tmp_path):
    """Opens a client on the loopback server. All of a test's clients share one journal."""

    def client(read_only=False, **options):
        options = LLMOptions(**{"model": "m", "base_url": server.url} | options)
        return LLMClient(options, tmp_path / "answers.sqlite", {"temperature": 0}, read_only)

    return client


@pytest.fixture
def ask(connect):
    """Asks about each text with a new client, as a new job would."""

    def answers(*texts, **options):
        with connect(**options) as client:
            return client.map(client.ask, [question(text) for text in texts], "Asking")

    return answers


@pytest.fixture
def score(server, tmp_path):
    def scores(texts, **options):
        return score_texts(
            texts, journal=tmp_path / "answers.sqlite", model="m", base_url=server.url, **options
        )

    return scores


def share_of_pink(text):
    return {"score": round(100 * text.count("pink") / len(text.split())), "rationale": "counted"}


def posts(blue, pink):
    return "".join(f"{colour} " * 9 + f"{colour}\n" for colour in ["blue"] * blue + ["pink"] * pink)
