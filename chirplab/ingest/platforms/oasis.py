"""The SQLite database of an OASIS simulation: posts, comments, follows and unfollows."""

import re
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from chirplab.core.limits import MAX_RECORD_BYTES, MAX_WEEKS
from chirplab.ingest.platforms.batches import Follow, LogBatch, Post, in_batches
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.records import TOO_LARGE, BadRecord, Record, files_in, refuse

STEP_ZERO = datetime(2000, 1, 3)  # a Monday; a step has no length of its own, so each is one week
TWITTER_ROUND = 3  # the Twitter scripts count minutes, three to a round
INSTANT = timedelta(microseconds=1)
# Older versions stored a repost as a new post that holds the original's text.
_OLD_REPOST = re.compile(r"user ?\d+ re(?:post|tweet) from user ?\d+")

Value = TypeVar("Value")


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read one simulation's database, named directly or as the only one in a folder."""
    path, *others = files_in(dump, "*.db", "*.sqlite", "*.sqlite3")
    if others:
        refuse(dump, "", "holds several simulations, whose ids would mix", f"Name one, such as {path}.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES)
            database = _Database(connection, path)
            if database.round == TWITTER_ROUND:
                dropped.notes.append("Every step is a multiple of three, so each round of three is one week.")
            yield from in_batches(chain(_posts(database, dropped), _follows(database, dropped)), zone=None)
    except sqlite3.DataError:
        refuse(path, "", TOO_LARGE)
    except sqlite3.Error as error:
        refuse(path, "", f"cannot be read as SQLite ({error})", "Name the .db file that OASIS wrote.")


class _Database:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        self.tables = {
            name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type='table'")
        }
        if not self.tables & {"post", "tweet"}:
            refuse(path, "", "has no table post or tweet", "Name the .db file that OASIS wrote.")
        self.posts_table = "post" if "post" in self.tables else "tweet"
        steps = {
            table: self._steps(table)
            for table in self.tables & {"post", "tweet", "comment", "follow", "trace"}
        }
        every = set().union(*steps.values()) - {0}
        self.has_steps = bool(steps[self.posts_table])
        self.round = TWITTER_ROUND if every and all(step % TWITTER_ROUND == 0 for step in every) else 1

    def _steps(self, table: str) -> set[int]:
        query = (
            f"SELECT DISTINCT CAST(created_at AS INTEGER) FROM {table} WHERE created_at NOT GLOB '*[^0-9]*'"
        )
        return {step for (step,) in self.connection.execute(query)}

    def rows(self, table: str, where: str = "1") -> Iterator[Record]:
        """The rows in the order written. `table` and `where` are always this module's constants."""
        if table in self.tables:
            cursor = self.connection.execute(f"SELECT rowid, * FROM {table} WHERE {where} ORDER BY rowid")
            names, unit = [column[0] for column in cursor.description[1:]], f"table {table}, row"
            for number, *values in cursor:
                yield Record(dict(zip(names, values, strict=True)), self.path, number, unit)

    def time(self, row: Record) -> datetime:
        step = row.fields.get("created_at")
        if isinstance(step, str) and step.isdecimal():
            step = row.integer("created_at")
        if not isinstance(step, int):
            time = row.time("created_at")
            # Where posts have steps, the rows that set the simulation up still have the real date.
            return STEP_ZERO if self.has_steps else time
        if not 0 <= step // self.round < MAX_WEEKS:
            row.refuse(f"created_at {step} is not a step from 0 to {MAX_WEEKS * self.round - 1:,}")
        return STEP_ZERO + timedelta(weeks=step // self.round)


class _Traced(NamedTuple):
    """`target` is a follow's row in the table `follow`, or an unfollow's followee."""

    is_follow: bool
    user: int
    target: int
    time: datetime

    @classmethod
    def from_row(cls, database: _Database, row: Record) -> "_Traced":
        """`info` is JSON in newer files and a Python literal in older ones."""
        is_follow = row.fields["action"] == "follow"
        name = "follow_id" if is_follow else "followee_id"
        found = re.search(rf"""["']{name}["']: *["']?(\d{{1,18}})\b""", row.text("info"))
        target = int(found[1]) if found else row.refuse(f"info has no {name}")
        return cls(is_follow, row.integer("user_id"), target, database.time(row))


def _readable(
    rows: Iterable[Record], convert: Callable[[Record], Value], table: str, dropped: Dropped
) -> Iterator[Value]:
    for row in rows:
        try:
            yield convert(row)
        except BadRecord as bad:
            dropped.reject(table, bad)


def _posts(database: _Database, dropped: Dropped) -> Iterator[Post]:
    for table in ("post", "tweet", "comment"):
        for post in _readable(database.rows(table), partial(_post, database, table), "posts", dropped):
            if post is None:
                dropped["posts: no author"] += 1
            else:
                yield post


def _post(database: _Database, table: str, row: Record) -> Post | None:
    if row.fields.get("user_id") is None:
        return None
    kind, text = "comment" if table == "comment" else "original", row.text("content", "")
    if row.fields.get("original_post_id") is not None or _OLD_REPOST.match(text):
        # In a quote post, `content` is the quoted text and `quote_content` the author's own.
        text = row.text("quote_content", "")
        kind = "comment" if text else "repost"
    answered = row.id("post_id" if table == "comment" else "original_post_id", "")
    parent = f"{database.posts_table}-{answered}" if answered and kind == "comment" else None
    name = f"{table}-{row.id(f'{table}_id', str(row.number))}"
    return Post(str(row.integer("user_id")), database.time(row), text, name, kind, parent)


def _follows(database: _Database, dropped: Dropped) -> Iterator[Follow]:
    ended_at: dict[tuple[str, str | None], Any] = {}
    for event in _ended_ties(database, dropped):
        ended_at[event.follower, event.followee] = event.time
        yield event
    for event in _readable(database.rows("follow"), partial(_follow, database), "follows", dropped):
        event.time = max(event.time, ended_at.get((event.follower, event.followee), datetime.min) + INSTANT)
        yield event


def _follow(database: _Database, row: Record) -> Follow:
    return Follow(str(row.integer("follower_id")), str(row.integer("followee_id")), database.time(row))


def _ended_ties(database: _Database, dropped: Dropped) -> Iterator[Follow]:
    """Rebuild the ties whose rows an unfollow deleted, from the trace.

    A traced follow names only its deleted row, and an unfollow only its followee, so an agent's oldest
    open follow is taken to end first. A tie with no traced follow was there from the start.
    """
    if next(database.rows("trace", "action = 'unfollow'"), None) is None:
        return
    rows = database.rows("trace", "action IN ('follow', 'unfollow')")
    trace = list(_readable(rows, partial(_Traced.from_row, database), "follows", dropped))
    # SQLite can give a deleted row's id to a later one, so only the last follow with an id can stand.
    last_with_id = {event.target: event for event in trace if event.is_follow}
    standing = {str(row.fields.get("follow_id")) for row in database.rows("follow")}
    begun: dict[int, list[datetime]] = defaultdict(list)
    unfollows: dict[int, list[_Traced]] = defaultdict(list)
    for event in trace:
        if not event.is_follow:
            unfollows[event.user].append(event)
        elif str(event.target) not in standing or event is not last_with_id[event.target]:
            begun[event.user].append(event.time)
    times = _readable(database.rows("trace"), database.time, "follows", Dropped(skip_bad_rows=True))
    start, uncertain = next(times, STEP_ZERO), 0
    for user, events in unfollows.items():
        open_since = [start] * (len(events) - len(begun[user])) + begun[user]
        ended_at: dict[str, datetime] = {}
        for event in events:
            followee, end = str(event.target), event.time
            previous = ended_at.get(followee)
            earliest = previous - timedelta(milliseconds=1) if previous else datetime.min
            possible = [time for time in open_since if earliest <= time <= end] or open_since
            uncertain += possible[0] != possible[-1]
            open_since.remove(possible[0])
            # Events of one step share a time; microseconds keep their order.
            began = max(min(possible[0], end), previous + INSTANT if previous else datetime.min)
            ended_at[followee] = max(end, began + INSTANT)
            yield Follow(str(user), followee, began)
            yield Follow(str(user), followee, ended_at[followee], "unfollow")
    if uncertain:
        warnings.warn(
            f"{database.path} does not record when {uncertain:,} of its ended ties began. "
            "Each was dated from its follower's oldest open follow.",
            stacklevel=1,
        )
