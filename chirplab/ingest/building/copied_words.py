"""Long runs of words that a post copies from earlier in its thread, marked as a quote or not."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa

from chirplab.core.kernels import Array, kernel
from chirplab.ingest.building.groups import whole_groups
from chirplab.ingest.database import Database
from chirplab.network.threads import reply_tree

SHORTEST_RUN = 8  # words; people seldom write so many alike by chance
POSTS_PER_BATCH = 50_000
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def place_in_threads(database: Database) -> dict[str, int]:
    """Make the table `thread_places`, and count the links that lead nowhere."""
    links = database.frame("thread_links")
    tree = reply_tree(links["post_id"], links["parent_id"])
    database.put("thread_places", links.select("id", thread=tree.root, depth=tree.depth))
    return {"a missing parent": int(tree.missing.sum()), "a circle of parents": int(tree.circular.sum())}


def without_copied_runs(database: Database) -> Iterator[pl.DataFrame]:
    """Yield the `id`, the earlier text `before` and the remaining `text` of each post that copies a run."""
    batches = database.run("thread_posts").to_arrow_reader(POSTS_PER_BATCH)
    for posts, threads in whole_groups(batches, ["thread"]):
        texts = posts["words"].cast(pa.large_string())
        _, offsets, data = texts.buffers()
        bounds = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
        spans = _copied_spans(np.frombuffer(data, np.uint8), bounds, threads)
        rows = []
        for of_post in np.split(spans, np.flatnonzero(np.diff(spans[:, 0])) + 1) if len(spans) else ():
            post = of_post[0, 0]
            cuts = [bounds[post], *of_post[:, 1:].ravel(), bounds[post + 1]]
            pieces = (
                data[start:end].to_pybytes().decode()
                for start, end in zip(cuts[::2], cuts[1::2], strict=True)
            )
            own = " ".join(piece.strip() for piece in pieces if any(map(str.isalnum, piece)))
            rows.append((posts["id"][post].as_py(), texts[post].as_py(), own))
        yield pl.DataFrame(rows, {"id": pl.Int64, "before": pl.String, "text": pl.String}, orient="row")


@kernel
def _copied_spans(data: Array, bounds: Array, threads: Array) -> Array:
    """Rows of post, first byte and end of each stretch whose runs of words all stand in an earlier post.

    Each thread keeps the hashes of its runs in an open table. Case, spacing and punctuation play no part.
    """
    spans = [(-1, 0, 0)]
    hashes, starts = np.zeros(SHORTEST_RUN, np.uint64), np.zeros(SHORTEST_RUN, np.int64)
    for thread in range(len(threads) - 1):
        slots = 16
        while slots < bounds[threads[thread + 1]] - bounds[threads[thread]]:  # a word takes two bytes or more
            slots *= 2
        seen, first_in = np.zeros(slots, np.uint64), np.zeros(slots, np.int32)
        for post in range(threads[thread], threads[thread + 1]):
            at, words = bounds[post], 0
            while True:
                start, at, word = _next_word(data, at, bounds[post + 1])
                if start == at:
                    break
                hashes[words % SHORTEST_RUN], starts[words % SHORTEST_RUN] = word, start
                words += 1
                if words < SHORTEST_RUN:
                    continue
                run = np.uint64(0)
                for place in range(words, words + SHORTEST_RUN):
                    run = (run ^ hashes[place % SHORTEST_RUN]) * MULTIPLIER
                run, slot = run | np.uint64(1), np.int64(run >> np.uint64(32)) & (slots - 1)
                while seen[slot] and seen[slot] != run:
                    slot = (slot + 1) & (slots - 1)
                if not seen[slot]:
                    seen[slot], first_in[slot] = run, post
                elif first_in[slot] < post:
                    begins = starts[words % SHORTEST_RUN]
                    if spans[-1][0] == post and begins <= spans[-1][2]:
                        begins = spans.pop()[1]
                    spans.append((post, begins, at))
    return np.array(spans, np.int64)[1:]


@kernel
def _next_word(data: Array, at: int, end: int) -> tuple[int, int, np.uint64]:
    """The bounds and hash of the next run of letters and digits in UTF-8. At the end it is empty."""
    start, word = -1, np.uint64(0)
    while at < end:
        byte = data[at]
        # Curly quotes, dashes and wide spaces begin with E2 80; guillemets and the no-break space with C2.
        width = 3 if byte == 0xE2 and data[at + 1] == 0x80 else 2 if byte == 0xC2 else 1
        if width == 1 and (byte >= 0x80 or 48 <= byte <= 57 or 97 <= (byte | 32) <= 122):
            start = at if start < 0 else start
            word = (word ^ np.uint64(byte | 32 if byte < 0x80 else byte)) * MULTIPLIER
        elif start >= 0:
            break
        at += width
    return (at if start < 0 else start), at, word ^ (word >> np.uint64(29))
