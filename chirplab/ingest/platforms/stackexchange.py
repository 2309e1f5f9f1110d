"""Stack Exchange's data dump: questions, answers and comments, with replies as ties."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.ingest.platforms.batches import Follow, LogBatch, Post, in_batches, reply_tie
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.markup import from_html, from_markdown, from_plain
from chirplab.ingest.platforms.records import BadRecord, Record, xml_rows

QUESTION, ANSWER = "1", "2"
KINDS = {QUESTION: "original", ANSWER: "comment"}
COMMUNITY_BOT = -1

# Comments have no markup for quotations, so people use quotation marks or start a line with ">".
_QUOTATION = re.compile(
    r'(?:^> *)?(?<![^\W_])([*_]{0,3})["“](?:[^\s"“”]++\s++){4,}+[^\s"“”]++["”]\1|^>.*', re.M
)


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read the folder that holds one site's Posts.xml and Comments.xml."""
    for name in ("Posts.xml", "Comments.xml"):
        if not (dump / name).is_file():
            raise InputError(
                f"{dump} is not a folder with {name}. Unpack the site's archive and name its folder."
            )
    return in_batches(_rows(dump, dropped))


class _Owners:
    """Who wrote each post, at 16 bytes a post: the largest site has tens of millions."""

    def __init__(self) -> None:
        self.posts, self.users = array("q"), array("q")
        self.out_of_order: dict[int, int] = {}

    def add(self, post: int, user: int) -> None:
        if self.posts and post <= self.posts[-1]:
            self.out_of_order[post] = user
        else:
            self.posts.append(post)
            self.users.append(user)

    def get(self, post: int) -> str | None:
        place = bisect_left(self.posts, post)
        if place < len(self.posts) and self.posts[place] == post:
            return str(self.users[place])
        return str(self.out_of_order[post]) if post in self.out_of_order else None


def _rows(dump: Path, dropped: Dropped) -> Iterator[Post | Follow]:
    owners = _Owners()
    # A merged or migrated answer can come before its question.
    waiting: list[tuple[str, int, datetime]] = []
    for post, question in _posts(dump / "Posts.xml", owners, dropped):
        yield post
        if question is None:
            continue
        if asker := owners.get(question):
            yield from reply_tie(post.agent, asker, post.time, dropped)
        else:
            waiting.append((post.agent, question, post.time))
    for agent, question, time in waiting:
        yield from reply_tie(agent, owners.get(question), time, dropped)
    for row in xml_rows(dump / "Comments.xml", "comments"):
        try:
            if (user := _author(row, "UserId", dropped)) is not None:
                comment, replied_to = _comment(row, user), owners.get(row.integer("PostId"))
                yield comment
                yield from reply_tie(comment.agent, replied_to, comment.time, dropped)
        except BadRecord as bad:
            dropped.reject("posts", bad)


def _posts(path: Path, owners: _Owners, dropped: Dropped) -> Iterator[tuple[Post, int | None]]:
    """Each question and answer, with the question that it answers."""
    for row in xml_rows(path, "posts"):
        try:
            if (kind := row.text("PostTypeId")) not in (QUESTION, ANSWER):
                dropped["posts: tag wiki or other site page"] += 1
            elif (user := _author(row, "OwnerUserId", dropped)) is not None:
                number, time = row.integer("Id"), row.time("CreationDate")
                question = row.integer("ParentId") if kind == ANSWER else None
                text = from_html(row.text("Body", ""))
                if kind == QUESTION:
                    text = f"{from_plain(row.text('Title', ''))}\n{text}".strip()
                owners.add(number, user)
                yield Post(str(user), time, text, f"post-{number}", KINDS[kind]), question
        except BadRecord as bad:
            dropped.reject("posts", bad)


def _comment(row: Record, user: int) -> Post:
    text = row.text("Text", "")
    if '"' in text or "“" in text or ">" in text:  # the search is slow, and most have none
        text = _QUOTATION.sub(" ", text)
    name = f"comment-{row.integer('Id')}" if "Id" in row.fields else None
    return Post(str(user), row.time("CreationDate"), from_markdown(text.strip()), name, "comment")


def _author(row: Record, field: str, dropped: Dropped) -> int | None:
    if not row.text(field, ""):
        dropped["posts: deleted author"] += 1
    elif (user := row.integer(field)) == COMMUNITY_BOT:
        dropped["posts: the site's own bot"] += 1
    else:
        return user
    return None
