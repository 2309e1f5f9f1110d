"""Moltbook's posts, one JSON file each with its nested comments, with replies as ties."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from chirplab.core.limits import MAX_NESTING
from chirplab.platforms.batches import Batch, Follow, Post, in_batches, reply_tie
from chirplab.platforms.markup import from_markdown, from_plain
from chirplab.platforms.records import TOO_DEEP, Record, files_in, json_file


def read(dump: Path, dropped: Counter[str]) -> Iterator[Batch]:
    """Read a folder of post files, or an archive that keeps them in posts/ beside other records."""
    folder = next((path for path in (dump / "data/posts", dump / "posts") if path.is_dir()), dump)
    files = files_in(folder, "*.json")
    return in_batches(row for path in files for row in _thread(json_file(path), dropped))


def _thread(file: Record, dropped: Counter[str]) -> Iterator[Post | Follow]:
    if file.fields.get("success") is False:
        dropped["posts: failed download"] += 1
        return
    post = file.child("post")
    if not post.fields:
        file.refuse("post is missing")
    post_id = post.text("id")
    comments = _flattened(file, post_id)
    authors = {post_id: _author(post)} | {name: _author(comment) for name, (comment, _) in comments.items()}
    for name, (record, parent) in ({post_id: (post, "")} | comments).items():
        if (author := authors[name]) is None:
            dropped["posts: deleted author"] += 1
            continue
        time = record.time("created_at")
        text = f"{from_plain(record.text('title', ''))}\n{from_markdown(record.text('content', ''))}".strip()
        yield Post(author, time, text, name, "comment" if parent else "original")
        if parent:
            yield from reply_tie(author, authors.get(parent), time, dropped)


def _flattened(file: Record, post_id: str) -> dict[str, tuple[Record, str]]:
    """Each comment by id, with the id of what it answers."""
    comments: dict[str, tuple[Record, str]] = {}
    level = [(comment, post_id) for comment in file.children("comments")]
    for _ in range(MAX_NESTING):
        for comment, nested_in in level:
            comments[comment.text("id")] = comment, comment.text("parent_id", "") or nested_in
        level = [(reply, comment.text("id")) for comment, _ in level for reply in comment.children("replies")]
        if not level:
            return comments
    file.refuse(TOO_DEEP)


def _author(record: Record) -> str | None:
    return record.child("author").text("id", "") or None
