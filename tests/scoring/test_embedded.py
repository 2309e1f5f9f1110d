import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab import simulate
from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.files import read_toml
from chirplab.scoring.documents import document_scores
from chirplab.scoring.embedded import download, embeddings
from chirplab.scoring.embedded.cleaning import without_links
from chirplab.scoring.embedded.model import MiniLM
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.scoring.embedded.vocabulary import Vocabulary, vocabulary
from chirplab.scoring.traits import Trait

HELD_OUT = read_toml(Path(__file__).with_name("held_out_styles.toml"))
MASCULINE, FEMININE = HELD_OUT["masculine"], HELD_OUT["feminine"]
SPORT = ["The striker scored twice in the final.", "He pitched a perfect game.", "She broke the 400m record."]
FOOD = ["Simmer the onions in butter.", "Roast the chicken with thyme.", "Whisk the eggs and sugar."]


def pieces_of(text):
    return vocabulary().pieces(pl.Series([text]))[0].to_numpy()


@pytest.fixture(scope="module")
def scorer():
    return EmbeddedScorer()


@pytest.fixture
def refusing_hub():
    """A local stand-in for the hub that refuses everything, and the requests that reach it."""
    requests = []

    class Refuse(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(403)

        do_HEAD = do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "127.0.0.1"}, requests
        server.shutdown()


def score_in_new_process(environment):
    code = (
        "import sys\nfrom chirplab import ChirplabError\n"
        "from chirplab.scoring.embedded.scorer import EmbeddedScorer\n"
        "try: print(EmbeddedScorer().score(['so lovely'])['score'][0])\n"
        "except ChirplabError as error: sys.exit(str(error))"
    )
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )


def test_held_out_styles_fall_on_their_sides_of_50(scorer):
    low, high = (scorer.score(texts)["score"].to_numpy() for texts in (MASCULINE, FEMININE))
    assert (high[:, None] > low).mean() > 0.87
    assert low.mean() < 40 and high.mean() > 60


def test_a_score_is_the_documented_formula():
    model, text = embeddings.load_encoder(download.MODEL), "A hat trick, then soup."

    def embed(text):
        mean = model.vectors(pieces_of(text)).astype(float).mean(0)
        in_8_bits = np.rint(127 * mean / abs(mean).max())
        return in_8_bits / np.linalg.norm(in_8_bits)

    low, high = np.array([embed(text) for text in SPORT]), np.array([embed(text) for text in FOOD])
    pooled = (np.cov(low.T) + np.cov(high.T)) / 2
    axis = np.linalg.inv(pooled + 2 * np.trace(pooled) / 384 * np.eye(384)) @ (high.mean(0) - low.mean(0))
    place = np.interp(embed(text) @ axis, [low.mean(0) @ axis, high.mean(0) @ axis], [-np.log(9), np.log(9)])
    n = len(pieces_of(text))
    scores = EmbeddedScorer(Trait("subject", "sport", "food", SPORT, FOOD)).score(
        [text, "Our goalkeeper saved a penalty.", "Fry the garlic gently."]
    )["score"]
    assert scores[0] == round(100 / (1 + np.exp(-place * n / (n + 4))))
    assert scores[1] < 45 and scores[2] > 55


def test_a_row_depends_on_neither_its_batch_nor_the_workers(scorer, monkeypatch):
    monkeypatch.setattr(embeddings, "POSTS_PER_TASK", 4)
    texts = [*MASCULINE[:20], " ".join(FEMININE), MASCULINE[0]]
    alone = pl.concat([scorer.score([text]) for text in texts])
    assert scorer.score(texts, Executor(1)).equals(alone)
    assert scorer.score(texts[::-1], Executor(3)).equals(alone.reverse())


def test_a_long_document_counts_in_full(scorer):
    opening, rest = " ".join(MASCULINE), " ".join(FEMININE * 2)
    first, whole, turned = scorer.score([opening, f"{opening} {rest}", f"{rest} {opening}"])["score"]
    assert len(pieces_of(opening)) > 512
    assert whole > first + 12
    assert abs(whole - turned) <= 3


def test_what_cannot_be_scored_says_why(scorer):
    rows = scorer.score([None, "", " \n", "https://example.org/a @ada", "今天天气很好 ok", "Привет, мир"])
    assert rows["score"].null_count() == rows["directions"].null_count() == 6
    assert [note.split()[1] for note in rows["note"]] == ["words"] * 4 + ["in"] * 2
    assert scorer.score([]).schema == rows.schema


def test_links_do_not_count_and_emoji_do(scorer):
    rows = scorer.score(
        ["See you there", "See you there https://t.co/x86_64", "See you there 💖💖", "half \ud83d\0"]
    )
    assert rows["score"][0] == rows["score"][1] < rows["score"][2]
    assert "heart" in rows["rationale"][2].partition("Towards feminine")[2]
    assert rows["score"][3] is not None


@pytest.mark.parametrize(
    "residue",
    [
        "@name.bsky.social",
        "@ann@mastodon.social",
        "u/some_one",
        "example.com",
        "Example.co.uk/a-b?c=1...",
        "youtu.be/dQw4",
        "www.example.museum",
        "(https://example.org/a)",
        "<http://example.org>",
        "[](https://example.org/a)",
        "ann.lee+x@example.org",
    ],
)
def test_links_and_handles_leave_no_residue(residue):
    assert without_links(pl.Series([f"see {residue} soon"]))[0].split() == ["see", "soon"]


def test_words_that_only_resemble_links_stay():
    texts = pl.Series(["It works.So good, e.g. 3.5/5 and/or U.S./UK", "I came.Coming soon @ 5, menu/bar"])
    assert without_links(texts).equals(texts)
    assert without_links(pl.Series(["[the docs](https://a.org/b)say"]))[0].split()[:2] == ["the", "docs"]


@given(st.text(max_size=40))
def test_any_text_gets_a_score_or_a_reason(scorer, text):
    score, _, note, _ = scorer.score([text]).row(0)
    assert 0 <= score <= 100 if note is None else score is None


def test_simulated_posts_give_back_the_true_scores(scorer):
    platform = simulate(agents=80, weeks=1, text=True)
    posts = platform.post_log.with_columns(scorer.score(platform.post_log["text"])["score"], week=1)
    documents = document_scores(posts).sort("agent")
    assert np.corrcoef(documents["score"], platform.truth.scores["score"])[0, 1] > 0.93


def test_a_rationale_has_whole_words_on_their_own_side(scorer):
    rows = scorer.score(["gearbox", "hugs", "hugs hugs cute adorable tears gearbox", "7", "hugsq"])
    assert rows["rationale"][:2].to_list() == ["Towards masculine: gearbox.", "Towards feminine: hugs."]
    assert rows["rationale"][2].startswith("Towards masculine: gearbox. Towards feminine: adorable, ")
    assert rows["rationale"][2].count(",") == 2
    assert set(rows["rationale"][3:]) == {"No word stands out."}


@pytest.mark.parametrize(
    ("low", "high", "texts", "message"),
    [
        (SPORT[:1], FOOD, ["a"], "at least 2"),
        ([*SPORT, "https://example.org"], FOOD, ["a"], "low_examples, item 4: no words"),
        (SPORT, [text.upper() for text in SPORT], ["a"], "too much alike"),
        (SPORT, FOOD, "a", "square brackets"),
        (SPORT, FOOD, ["a", 3], "item 1"),
    ],
)
def test_unusable_input_is_refused(low, high, texts, message):
    with pytest.raises(InputError, match=message):
        EmbeddedScorer(Trait("subject", "sport", "food", low, high)).score(texts)


@pytest.mark.parametrize("part", [MiniLM, Vocabulary])
def test_a_damaged_model_is_one_clear_error(monkeypatch, tmp_path, part):
    (tmp_path / "file").write_text("cut off")
    monkeypatch.setattr(download, "_fetch", lambda name: str(tmp_path / "file"))
    with pytest.raises(download.ModelUnavailableError, match="damaged"):
        part()


def test_another_encoder_without_its_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(download.ModelUnavailableError, match=r"pip install 'chirplab\[encoders\]'"):
        EmbeddedScorer(encoder="some/model").score(["a"])


@pytest.mark.slow
def test_a_downloaded_model_needs_no_request(scorer, refusing_hub):
    expected = scorer.score(["so lovely"])["score"][0]
    environment, requests = refusing_hub
    assert score_in_new_process(environment).stdout.strip() == str(expected)
    assert requests == []


def test_a_failed_download_is_one_line(refusing_hub, tmp_path):
    environment, requests = refusing_hub
    run = score_in_new_process(environment | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)})
    assert requests and run.returncode == 1
    assert len(run.stderr.splitlines()) == 1 and run.stderr.startswith("Cannot download the embedding model")
