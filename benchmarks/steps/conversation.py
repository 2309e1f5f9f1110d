"""Accommodation and reply choice, from a table of posts to their estimates."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import chirplab
from benchmarks.data import CACHE
from benchmarks.harness import Comparison
from chirplab.conversation.reply_choice.estimate import find_swaps
from chirplab.conversation.reply_choice.swaps import TERMS
from chirplab.conversation.threads import Threads
from chirplab.core.files import atomic_write

PLANTED = {"accommodation": 0.2, "reply_choice": -0.5}
CLOGIT = Path(__file__).parents[2] / "tests/conversation/reply_choice/clogit.R"
MARKERS = ["the", "and", "of", "very", "not", "some", "all", "it"]  # one from each of ConvoKit's word classes


def forum(replies):
    """Posts in time order, with ids as text, by agents who write ten posts on average."""
    path = CACHE / f"forum-{replies}.parquet"
    if not path.exists():
        posts = chirplab.simulate_forum(
            threads=replies // 7, agents=replies // 9, activity_spread=1.5, **PLANTED
        ).posts
        with atomic_write(path) as scratch:
            posts.sort("time").cast(
                dict.fromkeys(["post_id", "agent", "parent_id"], pl.String)
            ).write_parquet(scratch)
    return pl.read_parquet(path)


def ours(estimator, replies):
    estimate = getattr(chirplab, estimator)
    estimate(forum(5000))
    posts = forum(replies)
    return lambda: estimate(posts).tidy()["estimate"][0]


def regression_rows(posts):
    """Each reply with its parent, and shrunken means of the earlier posts and of their authors' levels."""
    posts = posts.set_index("post_id")
    parent = posts.index.get_indexer(posts["parent_id"])
    thread = np.where(parent < 0, np.arange(len(posts)), parent)
    while (thread != thread[thread]).any():
        thread = thread[thread]
    posts = posts.assign(thread=thread, agent=posts["agent"].factorize()[0], centred=posts["score"] - 50)
    by_agent, by_cell = (posts.groupby(keys)["centred"] for keys in ("agent", ["agent", "thread"]))
    others = by_agent.transform("size") - by_cell.transform("size")
    posts["level"] = (by_agent.transform("sum") - by_cell.transform("sum")) / (others + 2)
    posts["regular"] = by_agent.cumcount() >= 5
    by_thread = posts.groupby("thread")
    for name in ("centred", "level"):
        posts[f"earlier_{name}"] = (by_thread[name].cumsum() - posts[name]) / (by_thread.cumcount() + 2)
    posts["position"] = by_thread.cumcount()
    for name in ("score", "level", "agent", "regular"):
        posts[f"parent_{name}"] = posts[name].to_numpy()[parent]
    posts["pair"] = 2 * posts["regular"] + posts["parent_regular"]
    return posts[(parent >= 0) & (posts["agent"] != posts["parent_agent"])].reset_index(drop=True)


def fit_with_pyfixest(posts, whole_table):
    import pyfixest

    rows, controls = regression_rows(posts), "earlier_centred + earlier_level"
    fit = partial(pyfixest.feols, vcov={"CRV1": "thread"}, copy_data=False, lean=True)
    later = rows[rows["position"] > 1]
    slope = fit(f"score ~ parent_score + {controls} | agent", later).coef()["parent_score"]
    if whole_table:
        fit(f"score ~ {controls} | agent | parent_score ~ parent_level", later)
        fit(f"score ~ i(pair, parent_score) + {controls} | agent + pair", later)
        for part in (rows, *(part for _, part in rows.groupby("pair"))):
            fit("score ~ parent_score | agent", part)
    return slope


def pandas_and_pyfixest(whole_table):
    fit_with_pyfixest(forum(5000).to_pandas(), whole_table)
    posts = forum(100_000).to_pandas()
    return lambda: fit_with_pyfixest(posts, whole_table)


def convokit_coordination():
    """Each post holds more marker words the higher its score. Building the corpus is not timed."""
    from convokit import Coordination, Corpus, Speaker, Utterance

    posts, rng = forum(100_000), np.random.default_rng(0)
    speakers, thread, utterances = {agent: Speaker(id=agent) for agent in posts["agent"].unique()}, {}, []
    for post, agent, _, parent, score in posts.iter_rows():
        thread[post] = thread.get(parent, post)
        text = " ".join(word for word in MARKERS if 100 * rng.random() < score)
        utterances.append(
            Utterance(
                id=post, speaker=speakers[agent], conversation_id=thread[post], reply_to=parent, text=text
            )
        )
    corpus = Corpus(utterances=utterances)

    def call():
        coordination = Coordination()
        coordination.fit(corpus)
        return coordination.summarize(corpus, summary_report=True)["agg3"]

    return call


def clogit():
    """R gets the choice sets ready-made; its time includes starting and reading them."""
    threads = Threads.from_table(forum(100_000))
    swaps = find_swaps(threads, threads.replies()[0])
    chosen = pl.DataFrame(swaps.contrast, list(TERMS)).with_row_index("set")
    chosen = chosen.with_columns(cluster=threads.stretch[swaps.first], chosen=1)
    folder = tempfile.TemporaryDirectory()
    pl.concat([chosen, chosen.with_columns(pl.col(*TERMS, "chosen") * 0)]).write_csv(
        Path(folder.name, "sets.csv")
    )

    def call():
        command = ["Rscript", CLOGIT, Path(folder.name, "sets.csv")]
        return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[0])

    return call


def close(tolerance):
    return lambda ours, peers: np.testing.assert_allclose(ours, peers, atol=tolerance)


def same_sign(ours, peers):
    assert ours * peers > 0


def comparisons():
    accommodation, choice = (partial(ours, f"estimate_{name}") for name in ("accommodation", "reply_choice"))
    peers = {
        "pandas + pyfixest, the same table": partial(pandas_and_pyfixest, True),
        "pandas + pyfixest, one slope": partial(pandas_and_pyfixest, False),
    }
    step, usual_size = "Accommodation, 100,000 replies", partial(accommodation, 100_000)
    yield Comparison(step, usual_size, peers, close(0.03), "2×", 3)
    yield Comparison(step, usual_size, {"ConvoKit's coordination": convokit_coordination}, same_sign, "20×")
    yield Comparison(
        "Reply choice, 100,000 replies", partial(choice, 100_000), {"clogit": clogit}, close(1e-5), "20×"
    )
    for name, contender in (("Accommodation", accommodation), ("Reply choice", choice)):
        yield Comparison(
            f"{name}, five million replies", partial(contender, 5_000_000), target="60 CPU seconds; 4 GB"
        )
