"""The embedded scorer against fastembed, the topic check, and the simulator."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import SIZES, platform
from benchmarks.harness import Comparison
from chirplab.core.executor import Executor
from chirplab.homophily.topics import measure_topics
from chirplab.scoring.embedded.model import MODEL, REVISION, WIDTH, encoder
from chirplab.scoring.embedded.scorer import RANDOM_DIRECTIONS, EmbeddedScorer
from chirplab.scoring.traits import load_trait

DOCUMENTS = 600
PIECES = 175


def documents():
    posts = chirplab.simulate(agents=DOCUMENTS, weeks=2, text=True).post_log
    texts = posts.group_by("agent").agg(pl.col("text").str.join("\n")).sort("agent")["text"]
    return [encoder().tokenizer.decode(encoder().pieces(text)[:PIECES]) for text in texts]


def ours():
    texts, scorer = documents(), EmbeddedScorer()
    scorer.score(texts[:1])
    return lambda: scorer.score(texts, Executor(1))["score"].to_numpy()


def with_fastembed():
    """The same 8-bit model file on one thread, reading whole texts, at its quickest batch size."""
    from huggingface_hub import hf_hub_download

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    file = "model_quantized.onnx"
    TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), WIDTH, file)
    with tempfile.TemporaryDirectory() as folder:
        for name in (f"onnx/{file}", "tokenizer.json", "tokenizer_config.json"):
            Path(folder, Path(name).name).symlink_to(hf_hub_download(MODEL, name, revision=REVISION))
        model = TextEmbedding(MODEL, threads=1, specific_model_path=folder)

    def embed(texts):
        return np.array(list(model.embed(texts, batch_size=1)))

    texts, trait = documents(), load_trait()
    assert model.token_count(texts[:1]) >= PIECES
    axis = embed(trait.high_examples).mean(0) - embed(trait.low_examples).mean(0)
    return lambda: embed(texts) @ axis


def rank_alike(scores, projections):
    assert np.corrcoef(scores, projections)[0, 1] > 0.8


def topics():
    follows, scores = platform("paper")
    directions = np.random.default_rng(0).standard_normal((scores.height, RANDOM_DIRECTIONS), np.float32)
    scores = scores.with_columns(directions=pl.Series(directions))
    measure_topics(follows.head(99), scores.head(99))
    return lambda: measure_topics(follows, scores).tidy()["rank"][-1]


def simulator(size):
    chirplab.simulate(**SIZES["small"])
    return lambda: chirplab.simulate(**SIZES[size]).follows.height


def comparisons():
    yield Comparison(
        f"Embedded scoring, {DOCUMENTS} documents of {PIECES} tokens, one core",
        ours,
        {"fastembed, all six layers": with_fastembed},
        rank_alike,
        target=f"{DOCUMENTS / 150:g} CPU seconds",
    )
    yield Comparison("Style or topic, paper size", topics)
    yield Comparison("Simulator, paper size", partial(simulator, "paper"))
    yield Comparison("Simulator, ten times paper size", partial(simulator, "tenfold"))
