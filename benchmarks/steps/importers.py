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

QUESTIONS, EVENTS = 4_000, 200_000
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


def _on(write, read):
    scratch = tempfile.TemporaryDirectory()
    write(Path(scratch.name))
    call = read()
    return lambda: call(Path(scratch.name))


def ours(platform):
    from chirplab.ingest.platforms.dropped import Dropped
    from chirplab.ingest.platforms.importers import IMPORTERS

    def call(folder):
        rows = Counter()
        for table, batch in IMPORTERS[platform](folder, Dropped()):
            rows[table] += batch.num_rows
        return rows["posts"], rows["follows"]

    return call


def pandas_and_lxml():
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
        render, owner = cmarkgfm.markdown_to_html, posts.set_index("Id")["OwnerUserId"]
        texts = [*posts["Body"].map(words), *comments["Text"].map(render).map(words)]
        answers = posts.dropna(subset="ParentId")
        ties = (answers["ParentId"].map(owner) != answers["OwnerUserId"]).sum()
        return len(texts), ties + (comments["PostId"].map(owner) != comments["UserId"]).sum()

    return call


def duckdb_query():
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
            "2x",
            repeats=2,
        ),
    ]
