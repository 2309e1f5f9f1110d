"""Moltbook's posts, one JSON file each with its nested comments."""

from collections.abc import Iterator
from pathlib import Path

from chirplab.core.limits import MAX_NESTING
from chirplab.core.wording import counted
from chirplab.ingest.platforms.batches import LogBatch, Post, in_batches
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.markup import from_markdown, from_plain
from chirplab.ingest.platforms.records import TOO_DEEP, BadRecord, Record, files_in, json_file

THE_POST = ""  # stands for the post among the ids of its comments


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read a folder of post files, or an archive that keeps them in posts/ beside other records."""
    folder = next((path for path in (dump / "data/posts", dump / "posts") if path.is_dir()), dump)
    files = files_in(folder, "*.json")
    absent: list[int] = []
    yield from in_batches(row for path in files for row in _rows(path, dropped, absent))
    if absent:
        dropped.notes.append(
            f"The dump lacks {counted(sum(absent), 'comment')} of {counted(len(absent), 'post')}, going by "
            "comment_count, and so lacks their ties. Fetch them into each post's file, under comments."
        )


def _rows(path: Path, dropped: Dropped, absent: list[int]) -> Iterator[Post]:
    """One thread. If it has fewer comments than it should, the difference is added to `absent`."""
    try:
        file = json_file(path)
        if file.fields.get("success") is False:
            dropped["posts: failed download"] += 1
            return
        if not (post := file.child("post")).fields:
            file.refuse("post is missing")
        post_id, thread = post.id("id"), {THE_POST: (post, THE_POST)} | _comments(file, dropped)
    except BadRecord as bad:
        dropped.reject("posts", bad)
        return
    if type(count := post.fields.get("comment_count")) is int and count > len(thread) - 1:
        absent.append(count - len(thread) + 1)
    for name, (record, parent) in thread.items():
        try:
            if not (author := record.child("author").id("id", "")):
                dropped["posts: deleted author"] += 1
            elif name == THE_POST:
                yield Post(author, record.time("created_at"), _text(record), post_id, "original")
            else:
                to_post = parent == THE_POST or (parent == post_id and parent not in thread)
                answered = post_id if to_post else f"{post_id}/{parent}"
                yield Post(
                    author, record.time("created_at"), _text(record), f"{post_id}/{name}", "comment", answered
                )
        except BadRecord as bad:
            dropped.reject("posts", bad)


def _comments(file: Record, dropped: Dropped) -> dict[str, tuple[Record, str]]:
    """Each comment by id, with the id of what it answers."""
    comments: dict[str, tuple[Record, str]] = {}
    level = [
        (comment, THE_POST)
        for comment in file.children("comments") or file.child("post").children("comments")
    ]
    for _ in range(MAX_NESTING):
        for comment, nested_in in level:
            name = comment.id("id") or comment.refuse("a comment's id is blank")
            if name in comments:
                dropped["posts: repeated comment"] += 1
            comments[name] = comment, comment.id("parent_id", "") or nested_in
        level = [(reply, comment.id("id")) for comment, _ in level for reply in comment.children("replies")]
        if not level:
            return comments
    file.refuse(TOO_DEEP)


def _text(record: Record) -> str:
    return f"{from_plain(record.text('title', ''))}\n{from_markdown(record.text('content', ''))}".strip()
