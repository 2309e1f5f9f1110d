"""A capture of Bluesky's Jetstream: posts, reposts, follows and unfollows."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from chirplab.core.limits import MAX_RECORD_BYTES
from chirplab.ingest.platforms.batches import Follow, LogBatch, Post, in_batches
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.records import TOO_LARGE, BadRecord, blocks, files_in, json_record, refuse

POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"
COLLECTIONS = frozenset({POST, REPOST, FOLLOW})
BLOCK_BYTES = 2**16
PLAUSIBLE_MICROSECONDS = range(10**15, 10**16)  # the years 2001 to 2286


class _Skipped(msgspec.Struct, gc=False):
    """An object whose fields are not decoded, such as what a like is for."""


class _Record(msgspec.Struct, gc=False):
    """Jetstream passes on whatever a client wrote, so an odd value is no fault in the capture."""

    text: object = None
    langs: object = None
    reply: object = None
    subject: str | _Skipped | list | float | bool | None = None


class _Commit(msgspec.Struct, gc=False):
    operation: str
    collection: str
    rkey: str
    record: _Record | None = None


class _Event(msgspec.Struct, gc=False):
    """`time_us` is the stream's own time. A record's createdAt is whatever its client claimed."""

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
        time_us = round(self.time.timestamp() * 1e6) if self.did and self.time else 0
        return _Event(self.did, time_us, _Commit(self.operation, self.collection, self.rkey, self.record))


class _Message(msgspec.Struct, gc=False):
    payload: _Payload


FIRST_VERSION, SECOND_VERSION = msgspec.json.Decoder(_Event), msgspec.json.Decoder(_Message)


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read a JSON Lines file, or a folder of them in any order; each may be compressed."""
    return in_batches(_rows(files_in(dump, "*.json*", "*.ndjson*"), dropped))


def _events(path: Path, dropped: Dropped) -> Iterator[list[_Event]]:
    """A block is decoded at once, or else line by line, to find what is odd in it."""
    first = 1
    for block in blocks(path, BLOCK_BYTES):
        data = np.frombuffer(block, np.uint8)
        starts = np.append(0, np.flatnonzero(data[:-1] == ord("\n")) + 1)
        events = _plain_events(block) if (data[starts] == ord("{")).all() else []
        if len(events) != len(starts):
            events = list(_line_by_line(block, path, first, dropped))
        yield events
        first += len(starts)


def _plain_events(lines: bytes) -> list[_Event]:
    """The lines' events, if all are of one version and nothing is odd. Otherwise none."""
    if len(lines) > MAX_RECORD_BYTES:
        return []
    try:
        try:
            events = FIRST_VERSION.decode_lines(lines)
        except msgspec.ValidationError:
            events = [message.payload.as_event() for message in SECOND_VERSION.decode_lines(lines)]
    except (ValueError, RecursionError):
        return []
    times = [event.time_us for event in events] or [0]
    return events if min(times) in PLAUSIBLE_MICROSECONDS and max(times) in PLAUSIBLE_MICROSECONDS else []


def _line_by_line(block: bytes, path: Path, first: int, dropped: Dropped) -> Iterator[_Event]:
    for number, line in enumerate(BytesIO(block), first):
        if len(line) > MAX_RECORD_BYTES:
            refuse(path, f"line {number}", TOO_LARGE)
        try:
            if not line.isspace():
                yield events[0] if len(events := _plain_events(line)) == 1 else _odd_event(line, path, number)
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
    for events in chain.from_iterable(_events(path, dropped) for path in files):
        for event in events:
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
                yield Follow(event.did, None, event.time_us, "unfollow", commit.rkey)
            elif (
                commit.record
                and isinstance(subject := commit.record.subject, str)
                and subject.startswith("did:")
            ):
                yield Follow(event.did, subject, event.time_us, "follow", commit.rkey)
            else:
                dropped["follows: record without an account to follow"] += 1
    dropped += Counter({"posts: like or other event": others})


def _post(event: _Event, commit: _Commit) -> Post | None:
    address, record = f"at://{event.did}/{commit.collection}/{commit.rkey}", commit.record
    if commit.collection == REPOST:
        return Post(event.did, event.time_us, "", address, "repost")
    if record is None or not isinstance(record.text, str):
        return None
    languages = record.langs if isinstance(record.langs, list) else []
    language = str(languages[0]).partition("-")[0].lower() if languages else None
    kind, parent = ("comment", _parent(record.reply)) if record.reply else ("original", None)
    return Post(event.did, event.time_us, record.text, address, kind, parent, language)


def _parent(reply: object) -> str | None:
    match reply:
        case {"parent": {"uri": str(address)}}:
            return address
    return None
