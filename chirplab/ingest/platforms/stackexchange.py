"""Stack Exchange's data dump: questions, answers and comments."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from itertools import chain
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.core.wording import counted
from chirplab.ingest.platforms.batches import LogBatch, Post, in_batches
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.markup import from_html, from_markdown, from_plain
from chirplab.ingest.platforms.records import BadRecord, Record, xml_rows

QUESTION, ANSWER = "1", "2"
KINDS = {QUESTION: "original", ANSWER: "comment"}
COMMUNITY_BOT = -1
FIRST_TITLE, FIRST_BODY = "1", "2"  # in PostHistory.xml
LATE_EDIT = timedelta(weeks=1)

# Comments have no markup for quotations, so people use quotation marks or start a line with ">".
_QUOTATION = re.compile(
    r'(?:^> *)?(?<![^\W_])([*_]{0,3})["“](?:[^\s"“”]++\s++){4,}+[^\s"“”]++["”]\1|^>.*', re.M
)


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read the folder that holds one site's Posts.xml, Comments.xml and, if possible, PostHistory.xml."""
    for name in ("Posts.xml", "Comments.xml"):
        if not (dump / name).is_file():
            raise InputError(
                f"{dump} is not a folder with {name}. Unpack the site's archive and name its folder."
            )
    return in_batches(chain(_posts(dump, dropped), _comments(dump, dropped)))


def _posts(dump: Path, dropped: Dropped) -> Iterator[Post]:
    edited = 0
    with _first_revisions(dump / "PostHistory.xml") as first_revision:
        for row in xml_rows(dump / "Posts.xml", "posts"):
            try:
                if (kind := row.text("PostTypeId")) not in KINDS:
                    dropped["posts: tag wiki or other site page"] += 1
                elif (user := _author(row, "OwnerUserId", dropped)) is not None:
                    number, time = row.integer("Id"), row.time("CreationDate")
                    parent = f"post-{row.integer('ParentId')}" if kind == ANSWER else None
                    text = _text(row, first_revision(row.text("Id")))
                    edited += text is None
                    yield Post(str(user), time, text, f"post-{number}", KINDS[kind], parent)
            except BadRecord as bad:
                dropped.reject("posts", bad)
    if edited:
        dropped.notes.append(
            f"The text of {counted(edited, 'post')} is left out, because someone else edited it last, or its "
            "author did a week or more later. Put PostHistory.xml in the folder to use their first versions."
        )


@contextmanager
def _first_revisions(path: Path) -> Iterator[Callable[[str], dict[str, str]]]:
    """Looks up a post's first title and body, in a temporary file, since neither table need be in order."""
    if not path.is_file():
        yield lambda post: {}
        return
    with closing(sqlite3.connect("")) as revisions:
        revisions.execute("CREATE TABLE first (post, part, text, PRIMARY KEY (post, part))")
        rows = (row.fields for row in xml_rows(path, "posthistory"))
        parts = ((row.get("PostId"), row.get("PostHistoryTypeId"), row.get("Text")) for row in rows)
        wanted = (part for part in parts if part[1] in (FIRST_TITLE, FIRST_BODY) and part[2] is not None)
        revisions.executemany("INSERT OR IGNORE INTO first VALUES (?, ?, ?)", wanted)
        yield lambda post: dict(revisions.execute("SELECT part, text FROM first WHERE post = ?", [post]))


def _text(row: Record, first: dict[str, str]) -> str | None:
    """The author's words at the time. `Title` and `Body` are the latest revision, which may be neither."""
    is_rewritten = _is_rewritten(row)
    title = first.get(FIRST_TITLE, "" if is_rewritten else row.text("Title", ""))
    if FIRST_BODY in first:
        body = from_markdown(first[FIRST_BODY], has_html=True)
    elif is_rewritten:
        return None
    else:
        body = from_html(row.text("Body", ""))
    return f"{from_plain(title)}\n{body}".strip()


def _is_rewritten(row: Record) -> bool:
    if "LastEditDate" not in row.fields and "LastEditorUserId" not in row.fields:
        return False
    if row.text("LastEditorUserId", "") != row.text("OwnerUserId"):
        return True
    return "LastEditDate" in row.fields and row.time("LastEditDate") - row.time("CreationDate") >= LATE_EDIT


def _comments(dump: Path, dropped: Dropped) -> Iterator[Post]:
    for row in xml_rows(dump / "Comments.xml", "comments"):
        try:
            if (user := _author(row, "UserId", dropped)) is not None:
                yield _comment(row, user)
        except BadRecord as bad:
            dropped.reject("posts", bad)


def _comment(row: Record, user: int) -> Post:
    text = row.text("Text", "")
    if '"' in text or "“" in text or ">" in text:  # the search is slow, and most have none
        text = _QUOTATION.sub(" ", text)
    name = f"comment-{row.integer('Id')}" if "Id" in row.fields else None
    return Post(
        str(user),
        row.time("CreationDate"),
        from_markdown(text.strip()),
        name,
        "comment",
        f"post-{row.integer('PostId')}",
    )


def _author(row: Record, field: str, dropped: Dropped) -> int | None:
    if not row.text(field, ""):
        dropped["posts: deleted author"] += 1
    elif (user := row.integer(field)) == COMMUNITY_BOT:
        dropped["posts: the site's own bot"] += 1
    else:
        return user
    return None
