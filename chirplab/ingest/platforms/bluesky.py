"""A capture of Bluesky's Jetstream: posts, reposts, follows and unfollows."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec

from chirplab.ingest.platforms.batches import Follow, LogBatch, Post, in_batches
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.records import BadRecord, files_in, json_record, lines

POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"
COLLECTIONS = frozenset({POST, REPOST, FOLLOW})
EPOCH = datetime(1970, 1, 1)  # Arrow takes times without a zone several times faster
PLAUSIBLE_MICROSECONDS = range(10**15, 10**16)  # the years 2001 to 2286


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

    @property
    def time(self) -> datetime:
        """The stream's own time. A record's createdAt is whatever its client claimed."""
        return EPOCH + timedelta(0, 0, self.time_us)


class _Payload(msgspec.Struct, gc=False):
    """Version 2 lays a commit's fields flat. Its notices and other events have no `collection`."""

    did: str = ""
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    record: _Record | None = None

    def as_event(self) -> _Event:
        time_us = round(self.time.timestamp() * 1e6) if self.did and self.time else 0
        return _Event(self.did, time_us, _Commit(self.operation, self.collection, self.rkey, self.record))


class _Message(msgspec.Struct, gc=False):
    payload: _Payload


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read a JSON Lines file, or a folder of them in any order; each may be compressed."""
    return in_batches(_rows(files_in(dump, "*.json*", "*.ndjson*"), dropped))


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


def _rows(files: list[Path], dropped: Dropped) -> Iterator[Post | Follow]:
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
                yield Follow(event.did, None, event.time, "unfollow", commit.rkey)
            elif (
                commit.record
                and isinstance(subject := commit.record.subject, str)
                and subject.startswith("did:")
            ):
                yield Follow(event.did, subject, event.time, "follow", commit.rkey)
            else:
                dropped["follows: record without an account to follow"] += 1
    dropped += Counter({"posts: like or other event": others})


def _post(event: _Event, commit: _Commit) -> Post | None:
    address, record = f"at://{event.did}/{commit.collection}/{commit.rkey}", commit.record
    if commit.collection == REPOST:
        return Post(event.did, event.time, "", address, "repost")
    if record is None or not isinstance(record.text, str):
        return None
    languages = record.langs if isinstance(record.langs, list) else []
    language = str(languages[0]).partition("-")[0].lower() if languages else None
    kind = "comment" if record.reply else "original"
    return Post(event.did, event.time, record.text, address, kind, _parent(record.reply), language)


def _parent(reply: object) -> str | None:
    match reply:
        case {"parent": {"uri": str(address)}}:
            return address
    return None
