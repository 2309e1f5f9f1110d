"""The study's table of single posts, in their authors' own words."""

from collections.abc import Sequence

from chirplab.core.files import atomic_write
from chirplab.ingest.building.own_words import find_own_words
from chirplab.ingest.database import Database
from chirplab.ingest.filters import Filters
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import StoredTable
from chirplab.store.parquet import fingerprint, read_frame


def write_posts(
    folder: StudyFolder, database: Database, filters: Filters, placeholders: Sequence[str]
) -> tuple[dict[str | None, int], dict[str, int], StoredTable]:
    """Return the posts' fates, what was removed from their texts, and the stored table."""
    [threaded] = database.row("live_posts")
    removed = find_own_words(database, filters, placeholders, threaded)
    fates, path = dict(database.run("sift_posts").fetchall()), folder.new_file("posts")
    with atomic_write(path) as scratch:
        database.run("write_posts", path=str(scratch))
    keys = read_frame(folder, path.name, ["post_id", "agent", "time", "parent_id", "text_hash"])
    return fates, removed, StoredTable(path.name, keys.height, fingerprint(keys))
