"""The study's table of single posts, in their authors' own words."""

from collections.abc import Sequence

import polars as pl

from chirplab.core.files import atomic_write
from chirplab.ingest.building.copied_words import place_in_threads
from chirplab.ingest.building.own_words import OwnWords
from chirplab.ingest.database import Database
from chirplab.ingest.filters import Filters
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest, StoredTable
from chirplab.store.parquet import fingerprint, read_frame


def write_posts(
    folder: StudyFolder, database: Database, manifest: Manifest, filters: Filters, placeholders: Sequence[str]
) -> dict[str | None, int]:
    """Enter the table in `manifest`, with what was removed from the texts, and return the posts' fates."""
    [threaded] = database.row("live_posts")
    if threaded:
        manifest.broken_links = {fault: count for fault, count in place_in_threads(database).items() if count}
    manifest.text_changes = OwnWords(database, filters, placeholders).find(threaded)
    fates, path = dict(database.run("sift_posts").fetchall()), folder.new_file("posts")
    with atomic_write(path) as scratch:
        database.run("write_posts", path=str(scratch))
    keys = read_frame(folder, path.name, ["post_id", "agent", "time", "parent_id", "text_hash"])
    manifest.tables["posts"] = StoredTable(path.name, keys.height, fingerprint(keys.cast({"time": pl.Int64})))
    return fates
