"""A capture of Bluesky's Jetstream: posts, reposts, follows and unfollows."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from chirplab.platforms.batches import BATCH_ROWS, Batch, Post, in_batches
from chirplab.platforms.records import Record, files_in, json_lines

POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"
EPOCH = datetime(1970, 1, 1)
PLAUSIBLE_MICROSECONDS = range(10**15, 10**16)  # the years 2001 to 2286
FOLLOW_RECORD = pl.Schema({"follower": pl.String, "key": pl.String, "followee": pl.String, "time": pl.Int64})


def read(dump: Path, dropped: Counter[str]) -> Iterator[Batch]:
    """Read a JSON Lines file, or a folder of them in any order; each may be compressed."""
    files = files_in(dump, "*.json*", "*.ndjson*")
    follow_records: list[pl.DataFrame] = []
    yield from in_batches(_posts(files, follow_records, dropped))
    for batch in _follow_log(pl.concat(follow_records), dropped).to_arrow().to_batches(BATCH_ROWS):
        yield "follows", batch


def _posts(files: list[Path], follow_records: list[pl.DataFrame], dropped: Counter[str]) -> Iterator[Post]:
    """Yield the posts, and set aside follow records, which can be joined only when all are in."""
    pending: list[tuple[str, str, str | None, int]] = []
    for event in (event for path in files for event in json_lines(path)):
        author, commit = event.text("did"), event.child("commit")
        collection = commit.text("collection", "")
        if collection not in (POST, REPOST, FOLLOW):
            dropped["posts: like or other event"] += 1
            continue
        # The record's own createdAt is whatever its client claimed.
        if (time := event.integer("time_us")) not in PLAUSIBLE_MICROSECONDS:
            event.refuse(f"time_us {time} is not in microseconds since 1970")
        operation, key = commit.text("operation"), commit.text("rkey")
        if collection != FOLLOW:
            if operation != "create":
                dropped["posts: edit or deletion of an earlier post"] += 1
            elif post := _post(author, time, f"at://{author}/{collection}/{key}", commit):
                yield post
            else:
                dropped["posts: record without text"] += 1
            continue
        subject = commit.child("record").fields.get("subject")
        if operation == "delete":
            pending.append((author, key, None, time))
        elif isinstance(subject, str) and subject.isascii() and subject.startswith("did:"):
            pending.append((author, key, subject, time))
        else:
            dropped["follows: record without an account to follow"] += 1
        if len(pending) == BATCH_ROWS:
            follow_records.append(pl.DataFrame(pending, FOLLOW_RECORD, orient="row"))
            pending.clear()
    follow_records.append(pl.DataFrame(pending, FOLLOW_RECORD, orient="row"))


def _post(author: str, microseconds: int, address: str, commit: Record) -> Post | None:
    time = EPOCH + timedelta(0, 0, microseconds)
    if commit.fields["collection"] == REPOST:
        return Post(author, time, "", address, "repost")
    # Jetstream passes on whatever a client wrote, so an odd record is no fault in the capture.
    record = commit.child("record").fields
    text, languages = record.get("text"), record.get("langs")
    if not isinstance(text, str):
        return None
    language = str(languages[0]).partition("-")[0].lower() if languages and type(languages) is list else None
    return Post(author, time, text, address, "comment" if record.get("reply") else "original", language)


def _follow_log(records: pl.DataFrame, dropped: Counter[str]) -> pl.DataFrame:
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
