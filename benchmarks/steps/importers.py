"""Platform importers on simulated dumps, against the usual library code for the same job."""

import json
import random
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy  # noqa: F401  # under conda, pyarrow's wheel loads too old a libstdc++ if it comes first

from benchmarks.harness import Comparison

QUESTIONS, EVENTS, COMMENTS, MESSAGES = 4_000, 200_000, 300_000, 5_000
WORDS = "the a state of qubit gate we can measure it is not why how error noise circuit and so then".split()  # noqa: SIM905


def _sentence(rng, words):
    return " ".join(rng.choices(WORDS, k=words))


def _site(folder):
    """Each question has two answers and six comments, of about the length and markup of real ones."""
    rng, posts, comments = random.Random(0), [], []
    when = 'CreationDate="2018-03-12T17:00:45.567"'
    for number in range(3 * QUESTIONS):
        body = "".join(f"<p>{_sentence(rng, 30)} <em>so</em> <code>x = 1</code></p>\n" for _ in range(5))
        body += f"<blockquote><p>{_sentence(rng, 20)}</p></blockquote>"
        kind = f'PostTypeId="2" ParentId="{number // 3 * 3}"' if number % 3 else 'PostTypeId="1" Title="Why?"'
        posts.append(
            f'<row Id="{number}" {kind} {when} OwnerUserId="{rng.randrange(500)}" Body={quoteattr(body)} />'
        )
        for second in range(2):
            text = _sentence(rng, 30) + " *really* `x`" * (rng.random() < 0.3)
            author = f'UserId="{rng.randrange(500)}"'
            comments.append(
                f'<row Id="{2 * number + second}" PostId="{number}" {when} {author} Text="{text}" />'
            )
    for name, rows in (("Posts", posts), ("Comments", comments)):
        (folder / f"{name}.xml").write_text("\n".join([f"<{name.lower()}>", *rows, f"</{name.lower()}>"]))


def _capture(folder):
    rng, lines = random.Random(0), []
    for number in range(EVENTS):
        (collection,) = rng.choices(["feed.like", "feed.post", "graph.follow"], [7, 2, 1])
        record = {
            "feed.like": {"subject": {"cid": "b" * 59, "uri": "at://" + "u" * 65}},
            "feed.post": {"text": _sentence(rng, 20), "langs": ["en"]},
            "graph.follow": {"subject": f"did:plc:{number:024}"},
        }[collection] | {"$type": f"app.bsky.{collection}", "createdAt": "2024-09-09T19:46:02.102Z"}
        commit = {"operation": "create", "collection": f"app.bsky.{collection}", "rkey": f"{number:013}"}
        event = {
            "did": f"did:plc:{rng.randrange(9999):024}",
            "time_us": 1725 * 10**12 + number,
            "kind": "commit",
        }
        lines.append(
            json.dumps(
                event | {"commit": commit | {"record": record, "cid": "c" * 59}}, separators=(",", ":")
            )
        )
    (folder / "capture.jsonl").write_text("\n".join(lines))


def _reddit(folder):
    """Comments of about 1 KB with their other fields, a fifth with Markdown, in twenty subreddits."""
    import pyarrow

    rng = random.Random(0)
    others = {f"field_number_{number}": [None, False, number][number % 3] for number in range(30)}
    with pyarrow.output_stream(folder / "RC_2023-05.zst") as file:
        for number in range(COMMENTS):
            quote = f"&gt; {_sentence(rng, 10)}\n\n*So* " * (rng.random() < 0.2)
            comment = {"author": f"user{rng.randrange(9999)}", "body": quote + _sentence(rng, 30)} | others
            comment |= {"created_utc": 1682935200 + number, "id": f"{number:x}", "parent_id": "t3_a"}
            file.write(json.dumps(comment | {"subreddit": f"sub{number % 20}"}).encode() + b"\n")


def _archive(folder):
    rng = random.Random(0)
    with (folder / "list.mbox").open("w") as file:
        for number in range(MESSAGES):
            sender = f"user{rng.randrange(500)} at example.org"
            own, quoted = ("".join(f"{mark}{_sentence(rng, 14)}\n" for _ in range(12)) for mark in ("", "> "))
            file.write(
                f"From {sender}  Mon May  1 12:00:00 2023\nFrom: {sender}\nDate: 1 May 2023 12:00:00 +0000\n"
                f"In-Reply-To: <{number // 2}@example.org>\nMessage-ID: <{number}@example.org>\n\n"
                f"{own}\nOn 1 May 2023, someone wrote:\n{quoted}{quoted}\n-- \nA signature\n\n"
            )


def _on(write, read):
    scratch = tempfile.TemporaryDirectory()
    write(Path(scratch.name))
    call = read()
    return lambda: call(Path(scratch.name))


def ours(platform, **options):
    from chirplab.ingest.platforms.dropped import Dropped
    from chirplab.ingest.platforms.importers import IMPORTERS

    def call(folder):
        rows = Counter()
        for table, batch in IMPORTERS[platform](folder, Dropped(), **options):
            rows[table] += batch.num_rows
        return rows["posts"], rows["follows"]

    return call


def pandas_and_lxml():
    """Reads both files whole, and strips markup, quotations and code.

    It checks no row, makes no ids or parents, and leaves in formulas, addresses and quoted passages.
    """
    import cmarkgfm
    import pandas as pd
    from lxml import etree, html

    def words(markup):
        page = html.fragment_fromstring(markup, create_parent=True)
        etree.strip_elements(page, "blockquote", "code", "pre", with_tail=False)
        return " ".join(page.text_content().split())

    def call(folder):
        posts, comments = (
            pd.read_xml(folder / name, parse_dates=["CreationDate"]) for name in ("Posts.xml", "Comments.xml")
        )
        comments["Text"].map(cmarkgfm.markdown_to_html).map(words)
        return len(posts["Body"].map(words)) + len(comments), 0

    return call


def duckdb_query():
    """Selects the raw fields of posts and follows. It checks no line, and makes no ids, parents or ties."""
    import duckdb

    record = "STRUCT(text TEXT, langs TEXT[], subject JSON)"
    commit = f"STRUCT(operation TEXT, collection TEXT, rkey TEXT, record {record})"
    query = f"""SELECT did, time_us, commit.* FROM read_ndjson(?, columns = {{did: 'TEXT', time_us: 'BIGINT',
        commit: '{commit}'}}) WHERE commit.collection IN ('app.bsky.feed.post', 'app.bsky.graph.follow')"""

    def call(folder):
        counts = dict(
            duckdb.sql(query, params=[str(folder / "capture.jsonl")]).pl()["collection"].value_counts().rows()
        )
        return counts["app.bsky.feed.post"], counts["app.bsky.graph.follow"]

    return call


def duckdb_comments(where):
    """Selects six raw fields, whole in memory. It counts and checks no line, and leaves the Markdown in."""
    import duckdb

    columns = dict.fromkeys(["id", "author", "created_utc", "body", "parent_id", "subreddit"], "TEXT")
    query = f"FROM read_ndjson(?, columns = {columns}) WHERE {where}"
    return lambda folder: (duckdb.sql(query, params=[str(folder / "RC_2023-05.zst")]).pl().height, 0)


def standard_mailbox():
    """Drops lines that begin with ">". It decodes nothing, joins no senders, and leaves signatures in."""
    import mailbox
    from email.utils import parsedate_to_datetime

    def row(message):
        own = "\n".join(line for line in message.get_payload().splitlines() if not line.startswith(">"))
        return message["From"], parsedate_to_datetime(message["Date"]), own, message["In-Reply-To"]

    return lambda folder: (len([row(message) for message in mailbox.mbox(folder / "list.mbox")]), 0)


def _same(ours, peers):
    assert tuple(ours) == tuple(peers), (ours, peers)


def comparisons():
    return [
        Comparison(
            "Stack Exchange importer, 36,000 rows",
            partial(_on, _site, partial(ours, "stackexchange")),
            {"pandas and lxml": partial(_on, _site, pandas_and_lxml)},
            _same,
            "2x",
            repeats=2,
        ),
        Comparison(
            "Bluesky importer, 200,000 events",
            partial(_on, _capture, partial(ours, "bluesky")),
            {"DuckDB, without checks or unfollows": partial(_on, _capture, duckdb_query)},
            _same,
            "level",
            repeats=2,
        ),
        *(
            Comparison(
                f"Reddit importer, 300,000 comments, {name}",
                partial(_on, _reddit, partial(ours, "reddit", subreddits=subreddits)),
                {
                    "DuckDB, without checks or cleaning": partial(
                        _on, _reddit, partial(duckdb_comments, where)
                    )
                },
                _same,
                "level",
                repeats=2,
            )
            for name, subreddits, where in [
                ("one subreddit", ["sub3"], "subreddit = 'sub3'"),
                ("all", [], "true"),
            ]
        ),
        Comparison(
            "mbox importer, 5,000 messages",
            partial(_on, _archive, partial(ours, "mbox")),
            {"mailbox, dropping only > lines": partial(_on, _archive, standard_mailbox)},
            _same,
            "2x",
            repeats=2,
        ),
    ]
