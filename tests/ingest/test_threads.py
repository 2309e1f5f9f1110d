"""Replies as ties, and posts in their authors' own words."""

import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chirplab import Study
from chirplab.ingest.building import copied_words
from tests.support.logs import at, dropped, loaded, posts

LONG = "The committee will not publish its findings before the spring, whatever is said."


def thread(*rows):
    """Rows of agent, day, text, id and parent."""
    table = posts(*[(agent, at(day), *rest) for agent, day, *rest in rows], extra=["post_id", "parent_id"])
    return table.cast({"text": pl.String, "parent_id": pl.String})


def test_posts_alone_give_ties_whichever_load_brings_a_parent(tmp_path):
    early = thread(("a", 0, "question", "q", None), ("a", 2, "thanks", "t", "r"), ("c", 3, None, "e", "q"))
    late = thread(
        ("b", 1, "answer", "r", "q"),
        ("b", 3, "to myself", "s", "r"),
        ("d", 4, "orphan", "o", "gone"),
        ("d", 5, "one", "x", "y"),
        ("d", 5, "other", "y", "x"),
    )
    study = loaded(tmp_path, posts=early)
    summary = study.load(posts=late)
    assert study.follows().rows() == [("a", "b", 1, 2, 1), ("b", "a", 1, 2, 1), ("c", "a", 1, 2, 1)]
    assert dropped(study, "follows") == {"reply to a missing post or author": 1, "reply to oneself": 3}
    assert "1 with a missing parent and 2 with a circle of parents" in str(summary)
    assert study.posts().columns == ["post_id", "agent", "time", "parent_id", "text"]
    assert dict(study.posts().select("post_id", "text").rows())["e"] is None


@pytest.mark.parametrize("text", ["x", None])
def test_scores_by_post_make_weekly_means(tmp_path, text):
    log = thread(("a", 0, text, "1", None), ("a", 1, text, "2", "1"), ("b", 8, text, "3", "2"))
    study = loaded(
        tmp_path,
        posts=log if text else log.drop("text"),
        columns=None if text else "text=none",
        scores={"post_id": [1, 2, 3, 4], "score": [1.0, 2.0, None, 9.0]},
    )
    assert study.posts()["score"].to_list() == [1, 2, None]
    assert study.scores().select("agent", "week", "score", "n_posts").rows() == [
        ("a", 1, 1.5, 2),
        ("b", 2, None, None),
    ]
    assert dropped(study, "scores") == {"of a post that the study does not hold": 1}
    [before] = study.folder.manifest().score_sets
    study.load(scores={"post_id": [1, 2], "score": [2.0, 1.0]})
    assert study.folder.manifest().score_sets[0].fingerprint != before.fingerprint


MARKED = {
    "markup": [("<p>Tom &amp; I <b>agree</b></p>", "Tom & I agree"), ("Q&amp;A", "Q&A")],
    "retweets": [("RT @ann: her words", None), ("So true RT @ann: her words", "So true")],
    "placeholders": [("[removed]", None)],
    "quotes": [
        ("On 1 May 2023 10:00, Ann wrote:\n> her words\nMine.\n-- \nBob, Ph.D.", "Mine."),
        ("[quote=ann][quote]old[/quote]her words[/quote] Mine.", "Mine."),
    ],
}
PLAIN = ["if a < b and c > d", "START @ 9", "I [removed] it", "two\nlines -- and a dash"]


def test_only_an_authors_own_words_are_kept_unless_the_user_keeps_the_rest(tmp_path):
    pairs = [*(pair for kind in MARKED.values() for pair in kind), *zip(PLAIN, PLAIN, strict=True)]
    log = posts(
        *[("a", at(0, hour), text) for hour, (text, _) in enumerate(pairs)], ("[deleted]", at(1), "x")
    )
    study = loaded(tmp_path, posts=log)
    assert study.posts()["text"].to_list() == [own for _, own in pairs if own]
    assert sum(dropped(study, "posts").values()) == 3
    assert study.folder.manifest().text_changes["markup"].posts == 2
    study.load(keep=list(MARKED))
    assert study.posts()["text"].to_list() == log["text"].to_list()


def test_a_long_run_from_earlier_in_the_thread_is_removed_however_it_is_wrapped(tmp_path):
    rewrapped = LONG.upper().replace(" ITS ", "\nITS  ").replace(",", "")
    log = thread(
        ("a", 0, LONG, "1", None),
        ("b", 0, f"No. “{rewrapped}” I doubt it.", "2", "1"),
        ("c", 1, "They will not publish its findings, you say?", "3", "2"),
        ("d", 2, LONG, "4", "3"),
        ("e", 3, LONG, "5", None),
    )
    study = loaded(tmp_path, posts=log)
    texts = dict(study.posts().select("post_id", "text").rows())
    assert re.findall(r"\w+", texts.pop("2")) == ["No", "I", "doubt", "it"]
    assert texts == {"1": LONG, "3": log["text"][2], "4": None, "5": LONG}
    [removal] = study.folder.manifest().text_changes.values()
    assert removal.share == pytest.approx(2 * len(LONG) / log["text"].str.len_chars().sum(), abs=0.01)


@pytest.mark.slow
@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.sampled_from("xy"), st.lists(st.sampled_from(["é", "bb"]), min_size=1, max_size=30)),
        min_size=8,
        max_size=14,
    )
)
def test_copied_runs_match_a_literal_search(tmp_path_factory, rows):
    run, seen, expected = copied_words.SHORTEST_RUN, set(), []
    for root, words in rows:
        runs = [(root, *words[start : start + run]) for start in range(len(words) - run + 1)]
        copied = {start + step for start, one in enumerate(runs) if one in seen for step in range(run)}
        expected.append(" ".join(word for place, word in enumerate(words) if place not in copied) or None)
        seen.update(runs)
    log = thread(*[("a", day, " ".join(words), str(day), root) for day, (root, words) in enumerate(rows)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(copied_words, "POSTS_PER_BATCH", 3)
        assert loaded(tmp_path_factory.mktemp("runs"), posts=log).posts()["text"].to_list() == expected


@pytest.mark.parametrize("batch", [3, 100])
def test_a_copy_is_counted_once_however_the_threads_are_cut(tmp_path, monkeypatch, batch):
    monkeypatch.setattr(copied_words, "POSTS_PER_BATCH", batch)
    words = "one two three four five six seven eight"
    log = thread(*[("a", day, f"{words} day{day}", str(day), root) for day, root in enumerate("xxxxyyy")])
    study = loaded(tmp_path, posts=log)
    assert [removal.posts for removal in study.folder.manifest().text_changes.values()] == [5]


def test_an_answered_author_meets_the_agent_filters_although_its_post_is_left_out(tmp_path):
    study = Study(tmp_path)
    posts = {
        "agent": ["x", "a", "b"],
        "time": ["2024-01-01", "2024-01-02", "2024-01-03"],
        "text": ["hallo", "yes", "no"],
        "language": ["de", "en", "en"],
        "post_id": ["1", "2", "3"],
        "parent_id": [None, "1", "2"],
    }
    study.load(posts=posts, agents={"agent": ["a", "b"], "gender": ["female"] * 2}, languages=["en"])
    assert study.agents()["agent"].to_list() == ["a", "b", "x"] and study.follows().height == 2
    study.load(genders=["female"])
    assert study.follows().select("follower", "followee").rows() == [("b", "a")]
