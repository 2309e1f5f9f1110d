"""Stack Exchange's data dump: questions, answers and comments, with replies as ties."""

import re
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.platforms.batches import Batch, Follow, Post, in_batches, reply_tie
from chirplab.platforms.markup import from_html, from_markdown, from_plain
from chirplab.platforms.records import Record, xml_rows

QUESTION, ANSWER = "1", "2"
COMMUNITY_BOT = -1

# Comments have no markup for quotations, so people use quotation marks or start a line with ">".
_QUOTATION = re.compile(
    r'(?:^> *)?(?<![^\W_])([*_]{0,3})["“](?:[^\s"“”]++\s++){4,}+[^\s"“”]++["”]\1|^>.*', re.M
)


def read(dump: Path, dropped: Counter[str]) -> Iterator[Batch]:
    """Read the folder that holds one site's Posts.xml and Comments.xml."""
    for name in ("Posts.xml", "Comments.xml"):
        if not (dump / name).is_file():
            raise InputError(f"{dump} has no {name}. Unpack the site's archive and name its folder.")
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


def _rows(dump: Path, dropped: Counter[str]) -> Iterator[Post | Follow]:
    owners = _Owners()
    # A merged or migrated answer can come before its question.
    waiting: list[tuple[str, int, datetime]] = []
    for row in xml_rows(dump / "Posts.xml", "posts"):
        if row.text("PostTypeId") not in (QUESTION, ANSWER):
            dropped["posts: tag wiki or other site page"] += 1
        elif (user := _author(row, "OwnerUserId", dropped)) is not None:
            number, agent, time = row.integer("Id"), str(user), row.time("CreationDate")
            owners.add(number, user)
            text = from_html(row.text("Body", ""))
            if row.text("PostTypeId") == QUESTION:
                title = from_plain(row.text("Title", ""))
                yield Post(agent, time, f"{title}\n{text}".strip(), f"post-{number}", "original")
                continue
            yield Post(agent, time, text, f"post-{number}", "comment")
            if asker := owners.get(question := row.integer("ParentId")):
                yield from reply_tie(agent, asker, time, dropped)
            else:
                waiting.append((agent, question, time))
    for agent, question, time in waiting:
        yield from reply_tie(agent, owners.get(question), time, dropped)
    for row in xml_rows(dump / "Comments.xml", "comments"):
        if (user := _author(row, "UserId", dropped)) is not None:
            agent, time = str(user), row.time("CreationDate")
            text = row.text("Text", "")
            if '"' in text or "“" in text or ">" in text:  # the search is slow, and most have none
                text = _QUOTATION.sub(" ", text)
            text = from_markdown(text.strip())
            yield Post(agent, time, text, f"comment-{row.integer('Id')}", "comment")
            yield from reply_tie(agent, owners.get(row.integer("PostId")), time, dropped)


def _author(row: Record, field: str, dropped: Counter[str]) -> int | None:
    if not row.text(field, ""):
        dropped["posts: deleted author"] += 1
    elif (user := row.integer(field)) == COMMUNITY_BOT:
        dropped["posts: the site's own bot"] += 1
    else:
        return user
    return None
