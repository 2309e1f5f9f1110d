"""The words behind a study's scores, with only a few agents' documents in memory at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pyarrow as pa

from chirplab.core.progress import track
from chirplab.core.results import Result
from chirplab.scoring.words.measure import KEYS, words_by_part
from chirplab.store import tables
from chirplab.store.folder import StudyFolder

POSTS_PER_PART = 40_000
MOST_PARTS = 200  # each is an open file


def stored_words(folder: StudyFolder, scores: pl.DataFrame, attributes: pl.DataFrame) -> Result:
    """Words are counted agent by agent but stored week by week, so the documents are first dealt out."""
    keys = tables.document_keys(folder).select(KEYS)
    with TemporaryDirectory(dir=folder.scratch) as scratch:
        return words_by_part(keys, scores, _parts(folder, Path(scratch)), _names(attributes))


def _parts(folder: StudyFolder, scratch: Path) -> Iterator[pl.DataFrame]:
    agents = tables.post_counts(folder)
    size = max(POSTS_PER_PART, int(agents["posts"].sum()) // MOST_PARTS)
    agents = agents.select("agent", part=pl.col("posts").cum_sum() // size)
    writers = {}
    with ExitStack() as writing:
        for batch in tables.stream_documents(folder):
            for (part,), rows in batch.select(*KEYS, "text").join(agents, on="agent").group_by("part"):
                table = rows.to_arrow()
                if part not in writers:
                    writers[part] = writing.enter_context(
                        pa.ipc.new_stream(scratch / str(part), table.schema)
                    )
                writers[part].write(table)
    with track("Words", len(writers)) as advance:
        for part in sorted(writers):
            yield pl.read_ipc_stream(scratch / str(part))
            advance()


def _names(attributes: pl.DataFrame) -> list[str]:
    """The values of each attribute that tells most agents apart, as a display name does."""
    texts = (column.drop_nulls() for column in attributes.select(pl.col(pl.String)))
    return [name for column in texts if 2 * column.n_unique() > len(column) for name in column]
