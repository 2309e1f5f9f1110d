"""Long runs of words that a post copies from earlier in its thread, marked as a quote or not."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
import polars as pl
import pyarrow as pa

from chirplab.ingest.building.groups import whole_groups
from chirplab.ingest.database import Database
from chirplab.network.threads import reply_tree

SHORTEST_RUN = 8  # words; people seldom write so many alike by chance
POSTS_PER_BATCH = 5_000
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
FOLDED = bytes(byte if byte >= 0x80 or chr(byte).isalnum() else 0 for byte in range(256)).lower()


def place_in_threads(database: Database) -> dict[str, int]:
    """Make the table `thread_places` of the posts that are not alone. Count the links that lead nowhere."""
    links = database.frame("thread_links")
    tree = reply_tree(links["post_id"], links["parent_id"])
    places = links.select("id", thread=tree.root, depth=tree.depth)
    database.put("thread_places", places.filter(np.bincount(tree.root)[tree.root] > 1))
    return {"a missing parent": int(tree.missing.sum()), "a circle of parents": int(tree.circular.sum())}


def without_copied_runs(database: Database) -> Iterator[pl.DataFrame]:
    """Yield the `id`, the earlier text `before` and the remaining `text` of each post that copies a run."""
    batches = database.run("thread_posts").to_arrow_reader(POSTS_PER_BATCH)
    for batch, _ in whole_groups(batches, ["thread"]):
        posts = pl.DataFrame(batch)
        data = posts["words"].str.join(" ").cast(pl.Binary).item()
        bounds = np.append(0, np.cumsum(posts["words"].str.len_bytes().cast(pl.Int64).to_numpy() + 1))
        spans = _copied_spans(data, bounds, posts["thread"].to_numpy())
        copying, remains = [], []
        for post, of_post in groupby(spans.tolist(), key=itemgetter(0)):
            cuts = [bounds[post], *(cut for span in of_post for cut in span[1:]), bounds[post + 1]]
            pieces = (data[start:end].decode() for start, end in zip(cuts[::2], cuts[1::2], strict=True))
            copying.append(post)
            remains.append(" ".join(piece.strip() for piece in pieces if any(map(str.isalnum, piece))))
        if copying:
            yield posts[copying].select("id", before="words", text=pl.Series(remains))


def _copied_spans(data: bytes, bounds: np.ndarray, threads: np.ndarray) -> np.ndarray:
    """Rows of post, first byte and end of each stretch whose runs of words all stand in an earlier post."""
    starts, ends, words = _words(data)
    post = np.repeat(np.arange(len(threads), dtype=np.int32), np.diff(np.searchsorted(starts, bounds)))
    n_runs = max(len(words) - SHORTEST_RUN + 1, 0)
    runs = threads.astype(np.uint64)[post[:n_runs]]  # a hash of the thread and the run from each word on
    for step in range(SHORTEST_RUN):
        runs *= MULTIPLIER
        runs += words[step : step + n_runs]
    is_within_post = post[:n_runs] == post[SHORTEST_RUN - 1 :]
    ordered = np.sort(runs[is_within_post])
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    found = np.flatnonzero(is_within_post & pl.Series(runs).is_in(repeated.implode()).to_numpy())
    _, first, alike = np.unique(runs[found], return_index=True, return_inverse=True)
    copied = found[post[found] > post[found[first]][alike]]
    opening = copied[np.diff(copied, prepend=-SHORTEST_RUN) >= SHORTEST_RUN]
    closing = copied[np.diff(copied, append=len(words)) >= SHORTEST_RUN]
    return np.column_stack([post[opening], starts[opening], ends[closing + SHORTEST_RUN - 1]])


def _words(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first byte, end and hash of each run of letters and digits in UTF-8. Case plays no part."""
    folded = np.frombuffer(bytearray(data).translate(FOLDED), np.uint8)
    # Curly quotes, dashes and wide spaces begin with E2 80; guillemets and the no-break space with C2.
    wide, narrow = np.flatnonzero(folded == 0xE2), np.flatnonzero(folded == 0xC2)
    wide = wide[folded[wide + 1] == 0x80]
    folded[np.concatenate([wide, wide + 1, wide + 2, narrow, narrow + 1])] = 0
    edges = np.flatnonzero(np.diff(folded > 0, prepend=False, append=False))
    buffers = [None, pa.py_buffer(np.append(edges, len(folded))), pa.py_buffer(folded)]
    words_and_gaps = pl.Series(pa.Array.from_buffers(pa.large_binary(), len(edges), buffers))
    return edges[::2], edges[1::2], words_and_gaps.gather_every(2).hash().to_numpy()
