"""`chirplab score` against fastembed and a static lookup; what follows it; the topic check; the simulator.

Each post is two real sentences, drawn from the survey texts and EmoBank in ../shared/data. Every contender
is a whole process on one thread, from its start to its stored result.
The fast scorer at the paper's size takes minutes: python -m benchmarks.steps.embedded_scoring
"""

import os
import subprocess
import sys
import tempfile
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import SIZES, platform
from benchmarks.harness import Comparison, Scaled
from chirplab.homophily.topics import measure_topics
from chirplab.scoring.embedded.embeddings import RANDOM_DIRECTIONS

DATA = Path(__file__).parents[3] / "shared" / "data"
POSTS, FAST_POSTS, PAPER_POSTS = 40_000, 150_000, 1_500_000
POSTS_PER_AGENT = 75
FASTEMBED_SHARE = 5  # it reads one post in so many
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"], "1")
MOOD = """name = "mood"
low = "gloomy"
high = "cheerful"
low_examples = ["What a miserable day.", "I regret buying it."]
high_examples = ["What a beautiful day.", "Best thing I ever bought."]
"""


def make_study(folder, posts):
    survey = pl.read_csv(DATA / "labelled-text" / "texts.csv")["text_long"]
    emobank = pl.read_csv(DATA / "rated-text" / "emobank.csv")["text"]
    sentences = pl.concat([survey.str.extract_all(r"[^.!?]+[.!?]").explode(), emobank]).drop_nulls()
    rng, agents = np.random.default_rng(0), posts // POSTS_PER_AGENT
    first, second = (sentences.gather(rng.integers(len(sentences), size=posts)) for _ in range(2))
    pl.select(
        agent=pl.Series(rng.integers(agents, size=posts)),
        time=datetime(2024, 1, 1) + pl.duration(seconds=pl.Series(rng.integers(364 * 86_400, size=posts))),
        text=first + " " + second,
    ).write_parquet(folder / "posts.parquet")
    follower, followee = rng.integers(agents, size=(2, 10 * agents))
    follows = pl.DataFrame({"follower": follower, "followee": followee, "time": datetime(2024, 1, 1)})
    chirplab.Study(folder / "study").load(posts=folder / "posts.parquet", follows=follows)
    (folder / "mood.toml").write_text(MOOD)


def run(*words):
    subprocess.run(
        [sys.executable, "-m", *map(str, words)], check=True, env=os.environ | ONE_THREAD, capture_output=True
    )


def command(folder, *commands):
    def call():
        for name, *words in commands:
            run("chirplab", name, folder / "study", *words)
        return folder

    return call


def peer(folder, name, share=1):
    def call():
        run("benchmarks.steps.scoring_peers", name, folder, share)
        return folder / f"{name}.parquet"

    return call if share == 1 else lambda: Scaled(call(), share)


def rank_alike(folder, their_file):
    posts = chirplab.Study(folder / "study").posts().join(pl.read_parquet(their_file), on="text")
    assert posts.select(pl.corr("score", "projection")).item() > 0.4


def fast(posts):
    with tempfile.TemporaryDirectory() as name:
        make_study(folder := Path(name), posts)
        yield Comparison(
            f"`score --fast`, {posts:,} posts",
            partial(command, folder, ["score", "--fast", "--workers", 1]),
            {"static lookup, as in model2vec": partial(peer, folder, "lookup", posts // FAST_POSTS)},
            rank_alike,
        )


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
    with tempfile.TemporaryDirectory() as name:
        make_study(folder := Path(name), POSTS)
        yield Comparison(
            f"`score`, {POSTS:,} posts",
            partial(command, folder, ["score", "--workers", 1]),
            {"fastembed, all six layers": partial(peer, folder, "fastembed", FASTEMBED_SHARE)},
            rank_alike,
            target="2×",
        )
        for step, commands in {
            "Then reliability and the topic check": [["validate"]],
            "Then a second trait": [["score", "--trait", folder / "mood.toml"]],
            "Then another period, loaded and scored": [["load", "--period", 14], ["score"]],
        }.items():
            yield Comparison(step, partial(command, folder, *commands), target="10% of the first scoring")
    yield from fast(FAST_POSTS)
    yield Comparison("Style or topic, paper size", topics)
    yield Comparison("Simulator, paper size", partial(simulator, "paper"))
    yield Comparison("Simulator, ten times paper size", partial(simulator, "tenfold"))


if __name__ == "__main__":
    from benchmarks.__main__ import print_rows

    for comparison in fast(PAPER_POSTS):
        print_rows(comparison)
