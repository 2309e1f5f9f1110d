import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_RECORD_BYTES
from chirplab.ingest.platforms import reddit
from chirplab.ingest.platforms.markup import from_markdown
from tests.ingest.platforms.reading import imported


def line(name, author="ann", **fields):
    return json.dumps({"id": name, "author": author, "created_utc": 1682935200, "subreddit": "Tea"} | fields)


def dump(folder, lines, name="RC_2023-05.zst"):
    (folder / name).write_bytes(pa.compress("\n".join(lines).encode(), "zstd", asbytes=True))
    return folder


@pytest.mark.parametrize("block", [50, reddit.BLOCK_BYTES])
def test_threads_keep_their_shape_and_every_other_line_is_counted(tmp_path, monkeypatch, block):
    monkeypatch.setattr(reddit, "BLOCK_BYTES", block)
    monkeypatch.setattr(reddit, "QUERY_BYTES", 4 * block)
    submissions = [
        line("a", title="Milk &amp; sugar?", selftext="*Why*", created_utc="1682935200"),
        line("b", title="Gone", selftext="[removed]", created_utc=1682935200.0),
        line("c", title="Milk", selftext="", crosspost_parent="t3_a"),
    ]
    comments = [
        line("a", "bob", body="[deleted]", parent_id="t3_a"),
        "",
        "\0" + line("d", "cat", body="&gt; theirs\n\nmine \U0001f375\ud83d", parent_id="t1_a"),
        line("e", "[deleted]", body="x", parent_id="t3_a"),
        line("f", "AutoModerator", body="x", parent_id="t3_a"),
        line("g", body="x", subreddit="coffee"),
        line("h", body="tea", subreddit="teas"),
    ]
    dump(dump(tmp_path, comments), submissions, "RS_2023-05.zst")
    posts, follows, dropped = imported("reddit", tmp_path, notes := [], subreddits=["r/TEA", "cocoa"])
    assert posts.drop("time").rows() == [
        ("bob", None, "t1_a", "comment", "t3_a"),
        ("cat", "mine \U0001f375", "t1_d", "comment", "t1_a"),
        ("ann", "Milk & sugar?\nWhy", "t3_a", "original", None),
        ("ann", "Gone", "t3_b", "original", None),
        ("ann", "Milk", "t3_c", "repost", None),
    ]
    assert set(posts["time"]) == {datetime(2023, 5, 1, 10, tzinfo=UTC)} and follows is None
    assert dropped == {
        "posts: in another subreddit": 2,
        "posts: deleted author": 1,
        "posts: the moderators' bot": 1,
    }
    assert "no posts in r/cocoa" in notes[0] and "1 post had been deleted" in notes[1]
    assert imported("reddit", tmp_path)[0].height == 7


def test_markdown_gives_the_words_that_a_full_parser_gives(tmp_path):
    texts = [
        "# Hi\n\n> quoted\nstill quoted\n\n**Bold** [link](http://a.b/c_(d)) `code` a < b & c",
        "mine\n\n>> deep\n>\n> less\n\nmore\n> cut in\n\nend",
        "before\n\n```\nblock\n\n> x\n```\n- one\n- two\n\n1. three",
        "see\n\n    code\n    more\n\nsnake_case and _this_ ~~not~~ https://a.b/c?d=e \\*star",
        "a|b\n-|-\n1|2",
        "3 > 2, and 2 * 3 is #1",
    ]
    escaped = [text.replace("&", "&amp;").replace(">", "&gt;").replace("<", "&lt;") for text in texts]
    posts, _, _ = imported("reddit", dump(tmp_path, [line("a", body=text) for text in escaped]))
    assert posts["text"].to_list() == [from_markdown(text) for text in texts]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda: line("b", body="x", subreddit="other")[:-9], "damaged or cut short"),
        (lambda: line("b", body="x", created_utc="soon"), "no Reddit post"),
        (lambda: line("b", body="x" * MAX_RECORD_BYTES), "past the limit"),
    ],
)
def test_bad_lines_name_their_place(tmp_path, bad, message):
    with pytest.raises(InputError, match=f"RC_2023-05.zst, line 3: .*{message}"):
        imported("reddit", dump(tmp_path, [line("a", body="x"), "", bad()]), subreddits=["tea"])


def test_a_line_that_is_not_utf8_is_bad_in_any_subreddit(tmp_path):
    lines = [line("a", body="x"), line("b", body="?", subreddit="other"), line("c", body="x")]
    (tmp_path / "RC_2023-05").write_bytes("\n".join(lines).encode().replace(b"?", b"\xff"))
    with pytest.raises(InputError, match="line 2: the text is not UTF-8"):
        imported("reddit", tmp_path, subreddits=["tea"])
