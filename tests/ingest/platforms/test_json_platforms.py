import gzip
import json
from datetime import UTC, datetime

import pytest

from chirplab import Study
from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_NESTING, MAX_RECORD_BYTES
from tests.ingest.platforms.reading import imported

START = 1_725_000_000_000_000


def event(week, collection, key, record=None, did="did:a", operation=None):
    commit = {"operation": operation or ("create" if record else "delete"), "rkey": key}
    commit |= {"collection": f"app.bsky.{collection}"} | ({"record": record} if record else {})
    return json.dumps(
        {"did": did, "time_us": START + week * 604_800 * 10**6, "kind": "commit", "commit": commit}
    )


def capture(folder, lines, name="a.jsonl"):
    (folder / name).write_text("\r\n".join(lines), "utf-8-sig")
    return folder


def test_bluesky_posts_take_the_streams_time_and_survive_half_an_emoji(tmp_path):
    lines = [
        event(0, "feed.post", "1", {"text": "hi \ud83d", "langs": ["en-GB"], "createdAt": "1970-01-01"}),
        event(
            1,
            "feed.post",
            "2",
            {"text": "yes", "reply": {"parent": {"uri": "at://did:a/app.bsky.feed.post/1"}}, "langs": 5},
        ),
        "",
        event(2, "feed.repost", "3", {"subject": {"uri": "x"}}),
        event(3, "feed.like", "4", {"subject": {"uri": "x"}}),
        event(4, "feed.post", "1"),
        event(5, "feed.post", "5", {"text": None}),
        json.dumps({"did": "did:a", "time_us": START, "kind": "identity", "identity": {}}),
    ]
    posts, follows, dropped = imported("bluesky", capture(tmp_path, lines))
    assert posts.select("text", "kind", "language").rows() == [
        ("hi \ufffd", "original", "en"),
        ("yes", "comment", None),
        ("", "repost", None),
    ]
    assert posts["time"][0] == datetime.fromtimestamp(START // 10**6, UTC)
    assert posts["parent_id"].to_list() == [None, posts["post_id"][0], None]
    assert follows is None and sum(dropped.values()) == 4


def test_bluesky_reads_both_versions_of_jetstream_alike(tmp_path):
    def second_version(line):
        first = json.loads(line)
        time = datetime.fromtimestamp(first["time_us"] / 1e6, UTC).strftime("%FT%T.%fZ")
        return json.dumps(
            {"$type": "message", "payload": {"did": first["did"], "time": time} | first["commit"]}
        )

    lines = [
        event(0, "feed.post", "1", {"text": "hi"}),
        event(1, "feed.post", "2", {"text": "\ud83d"}),
        *FOLLOWS,
    ]
    posts, follows, dropped = imported("bluesky", capture(tmp_path, lines))
    notice = json.dumps({"$type": "message", "payload": {"name": "OutdatedCursor"}})
    again = imported("bluesky", capture(tmp_path, [notice, *map(second_version, lines[:-1]), lines[-1]]))
    assert again[0].equals(posts) and again[1].equals(follows)
    assert again[2] == dropped | {"posts: like or other event": 1}


FOLLOWS = [
    event(0, "graph.follow", "k", {"subject": "did:b"}),
    event(0, "graph.follow", "k", {"subject": "did:b"}),
    event(1, "graph.follow", "k", {"subject": "did:c"}, did="did:z"),
    event(2, "graph.follow", "second", {"subject": "did:b"}),
    event(3, "graph.follow", "k"),
    event(4, "graph.follow", "second"),
    event(5, "graph.follow", "older"),
]


@pytest.mark.parametrize("split", [1, -4, -3])
def test_bluesky_unfollows_find_their_follows_in_any_load(tmp_path, split):
    """The first tie has two records, and lasts until the second is deleted in week 5."""
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(FOLLOWS[split:]).encode()))
    (tmp_path / "b.jsonl").write_text("\n".join(FOLLOWS[:split]))
    study = Study(tmp_path / "study")
    for name in ["b.jsonl", "a.jsonl.gz"][:: 1 if split < 0 else -1]:
        funnel = study.load(platform="bluesky", dump=tmp_path / name).funnels["follows"]
    assert study.follows().rows() == [("did:a", "did:b", 1, 5), ("did:z", "did:c", 2, None)]
    assert (funnel.rows_in, funnel.dropped["unfollow of a follow from before the logs"]) == (7, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (FOLLOWS[0][:50], "damaged or cut short"),
        ("[1]", "expected a JSON object"),
        ('{"agent": 1}', "missing required field `did`"),
        (FOLLOWS[0].replace(str(START), "1725000000"), "not in microseconds"),
        ('{"a":' * 500_000, "nested past the limit"),
        (" " * MAX_RECORD_BYTES + "{}", "past the limit of 16 MB"),
    ],
    ids=["cut", "list", "other", "seconds", "deep", "huge"],
)
def test_bad_lines_name_their_place(tmp_path, line, message):
    with pytest.raises(InputError, match=rf"a\.jsonl, line 2: .*{message}"):
        imported("bluesky", capture(tmp_path, [FOLLOWS[0], line]))


def test_a_cut_archive_is_refused(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(FOLLOWS).encode())[:-30])
    with pytest.raises(InputError, match=r"a\.jsonl\.gz"):
        imported("bluesky", tmp_path)


def item(name, author, *replies, **fields):
    when = "2026-01-31T01:34:02.123456789+01:00"
    return {"id": name, "author": author and {"id": author}, "created_at": when, "replies": replies} | fields


def thread(folder, *comments):
    (folder / "posts").mkdir()
    (folder / "checkpoint.json").write_text("{}")
    post = item("p", "ann", title="Title", content=None)
    (folder / "posts/p.json").write_text(json.dumps({"post": post, "comments": comments}))
    return folder


def test_moltbook_replies_name_what_they_answer(tmp_path):
    posts, follows, dropped = imported(
        "moltbook",
        thread(
            tmp_path,
            item("flat", "dan", parent_id="c2"),
            item("c1", "bob", item("c2", "cat", content="> quoted\n\n**mine**")),
            item("c3", None, item("c4", "bob")),
        ),
    )
    assert dict(posts.select("post_id", "parent_id").rows()) == {
        "p": None,
        "p/flat": "p/c2",
        "p/c1": "p",
        "p/c2": "p/c1",
        "p/c4": "p/c3",
    }
    assert set(posts["text"]) == {"Title", "mine", ""}
    assert posts["time"][0] == datetime(2026, 1, 31, 0, 34, 2, 123456, UTC)
    assert follows is None and dropped == {"posts: deleted author": 1}


def test_moltbook_threads_past_the_nesting_limit_are_refused(tmp_path):
    comment = item("c", "bob")
    for depth in range(MAX_NESTING):
        comment = item(f"c{depth}", "bob", comment)
    with pytest.raises(InputError, match=r"p\.json: a record is nested past"):
        imported("moltbook", thread(tmp_path, comment))


def test_moltbook_ids_may_be_numbers_that_posts_and_comments_share(tmp_path):
    for number in (1, 2):
        comments = [item(1, 8, item(2, 9, parent_id=1)), item(2, 9, parent_id=1)]
        (tmp_path / f"{number}.json").write_text(json.dumps({"post": item(number, 7), "comments": comments}))
    posts, _, dropped = imported("moltbook", tmp_path)
    assert posts["post_id"].n_unique() == posts.height == 6
    assert posts["parent_id"].to_list() == [None, "1", "1/1", None, "2", "2/1"]
    assert dropped == {"posts: repeated comment": 2}


def test_moltbook_says_when_comments_were_not_fetched(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({"post": item("p", "ann", comment_count=40)}))
    imported("moltbook", tmp_path, notes := [])
    assert "lacks 40 comments of 1 post" in notes[0]


def test_bluesky_numbers_lines_across_blocks_and_takes_one_event_from_each(tmp_path):
    lines = [FOLLOWS[0]] * 1000 + ["", FOLLOWS[0] + FOLLOWS[2], FOLLOWS[0]]
    with pytest.raises(InputError, match="line 1002: the JSON is damaged"):
        imported("bluesky", capture(tmp_path, lines))
    assert imported("bluesky", capture(tmp_path, lines[:1001]))[1].height == 1000
