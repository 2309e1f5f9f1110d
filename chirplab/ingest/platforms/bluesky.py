"""A capture of Bluesky's Jetstream: posts, reposts, follows and unfollows."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec
import polars as pl

from chirplab.ingest.platforms.batches import BATCH_ROWS, LogBatch, Post, in_batches
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.records import BadRecord, files_in, json_record, lines

POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"
COLLECTIONS = frozenset({POST, REPOST, FOLLOW})
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
PLAUSIBLE_MICROSECONDS = range(10**15, 10**16)  # the years 2001 to 2286
FOLLOW_RECORD = pl.Schema({"follower": pl.String, "key": pl.String, "followee": pl.String, "time": pl.Int64})


class _Record(msgspec.Struct, gc=False):
    """Jetstream passes on whatever a client wrote, so an odd value is no fault in the capture."""

    text: object = None
    langs: object = None
    reply: object = None
    subject: object = None


class _Commit(msgspec.Struct, gc=False):
    operation: str
    collection: str
    rkey: str
    record: _Record | None = None


class _Event(msgspec.Struct, gc=False):
    did: str
    time_us: int
    commit: _Commit | None = None


class _Payload(msgspec.Struct, gc=False):
    """Version 2 lays a commit's fields flat. Its notices and other events have no `collection`."""

    did: str = ""
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    record: _Record | None = None

    def as_event(self) -> _Event:
        time_us = (self.time - EPOCH) // MICROSECOND if self.did and self.time else 0
        return _Event(self.did, time_us, _Commit(self.operation, self.collection, self.rkey, self.record))


class _Message(msgspec.Struct, gc=False):
    payload: _Payload


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read a JSON Lines file, or a folder of them in any order; each may be compressed."""
    files = files_in(dump, "*.json*", "*.ndjson*")
    follow_records: list[pl.DataFrame] = []
    yield from in_batches(_posts(files, follow_records, dropped))
    for batch in _follow_log(pl.concat(follow_records), dropped).to_arrow().to_batches(BATCH_ROWS):
        yield "follows", batch


def _events(path: Path, dropped: Dropped) -> Iterator[_Event]:
    first, second = msgspec.json.Decoder(_Event).decode, msgspec.json.Decoder(_Message).decode
    is_second = False
    for number, line in lines(path):
        try:
            event = second(line).payload.as_event() if is_second else first(line)
        except (ValueError, RecursionError):
            event, is_second = None, b'"payload"' in line
        try:
            yield (
                event if event and event.time_us in PLAUSIBLE_MICROSECONDS else _odd_event(line, path, number)
            )
        except BadRecord as bad:
            dropped.reject("follows" if FOLLOW.encode() in line else "posts", bad)


def _odd_event(line: bytes, path: Path, number: int) -> _Event:
    """The standard library reads a BOM and half an emoji, and has the words for a damaged line."""
    record = json_record(line, path, number)
    try:
        if "payload" in record.fields:
            event = msgspec.convert(record.fields, _Message).payload.as_event()
        else:
            event = msgspec.convert(record.fields, _Event)
    except msgspec.ValidationError as error:
        record.refuse(f"this is no Jetstream event ({error})")
    if (
        event.commit
        and event.commit.collection in COLLECTIONS
        and event.time_us not in PLAUSIBLE_MICROSECONDS
    ):
        record.refuse(f"its time {event.time_us} is missing, or not in microseconds since 1970")
    return event


def _posts(files: list[Path], follow_records: list[pl.DataFrame], dropped: Dropped) -> Iterator[Post]:
    """Yield the posts, and set aside follow records, which can be joined only when all are in."""
    pending: list[tuple[str, str, str | None, int]] = []
    others = 0
    for path in files:
        for event in _events(path, dropped):
            commit = event.commit
            if commit is None or commit.collection not in COLLECTIONS:
                others += 1
            elif commit.collection != FOLLOW:
                if commit.operation != "create":
                    dropped["posts: edit or deletion of an earlier post"] += 1
                elif post := _post(event, commit):
                    yield post
                else:
                    dropped["posts: record without text"] += 1
            elif commit.operation == "delete":
                pending.append((event.did, commit.rkey, None, event.time_us))
            elif commit.record and isinstance(subject := commit.record.subject, str) and subject.isascii():
                pending.append((event.did, commit.rkey, subject, event.time_us))
            else:
                dropped["follows: record without an account to follow"] += 1
            if len(pending) == BATCH_ROWS:
                follow_records.append(pl.DataFrame(pending, FOLLOW_RECORD, orient="row"))
                pending.clear()
    follow_records.append(pl.DataFrame(pending, FOLLOW_RECORD, orient="row"))
    dropped += Counter({"posts: like or other event": others})


def _post(event: _Event, commit: _Commit) -> Post | None:
    # The record's own createdAt is whatever its client claimed.
    time = EPOCH + timedelta(0, 0, event.time_us)
    address, record = f"at://{event.did}/{commit.collection}/{commit.rkey}", commit.record
    if commit.collection == REPOST:
        return Post(event.did, time, "", address, "repost")
    if record is None or not isinstance(record.text, str):
        return None
    languages = record.langs if isinstance(record.langs, list) else []
    language = str(languages[0]).partition("-")[0].lower() if languages else None
    kind = "comment" if record.reply else "original"
    return Post(event.did, time, record.text, address, kind, _parent(record.reply), language)


def _parent(reply: object) -> str | None:
    match reply:
        case {"parent": {"uri": str(address)}}:
            return address
    return None


def _follow_log(records: pl.DataFrame, dropped: Dropped) -> pl.DataFrame:
    """Give each deletion its followee. A tie lasts while any follow record for the pair does."""
    deletion = pl.col("followee").is_null()
    distinct = records.sort("time", deletion).filter(
        pl.struct("follower", "key", "followee").is_first_distinct()
    )
    joined = distinct.with_columns(
        pl.col("followee").forward_fill().over("follower", "key"), change=1 - 2 * deletion.cast(pl.Int32)
    ).drop_nulls("followee")
    standing = pl.col("change").cum_sum().over("follower", "followee")
    log = joined.filter(standing == (pl.col("change") == 1).cast(pl.Int32))
    dropped.update(
        +Counter(
            {
                "follows: repeated record": records.height - distinct.height + joined.height - log.height,
                "follows: unfollow of a follow from before the capture": distinct.height - joined.height,
            }
        )
    )
    return log.select(
        "follower",
        "followee",
        pl.col("time").cast(pl.Datetime("us", "UTC")),
        action=pl.when(pl.col("change") == 1).then(pl.lit("follow")).otherwise(pl.lit("unfollow")),
    )
