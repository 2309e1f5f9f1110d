"""New filters for posts whose file cannot be read again, such as an earlier version or a frame."""

from collections import Counter
from dataclasses import replace

import pyarrow.parquet as pq

from chirplab.ingest.copying import copy_tables
from chirplab.ingest.database import Database, literal_path
from chirplab.ingest.inputs import Input
from chirplab.ingest.readers.staging import scratch_file
from chirplab.ingest.settings import LoadSettings
from chirplab.ingest.sources import InputSource, open_sources
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Copy

OTHER_LANGUAGE = "in another language, or none"  # as sql/macros.sql words it


def can_refilter(folder: StudyFolder, copy: Copy, settings: LoadSettings) -> bool:
    """Whether the copy holds every post that the new settings would keep or count."""
    then, filters = copy.reading["study"], settings.filters
    if copy.table != "posts" or then["time_zone"] != settings.time_zone:
        return False
    if "language" not in pq.read_schema(folder.store / copy.file).names:  # format 1
        return False
    lacks_kind = [kind for kind in ("original", "comment", "repost") if f"{kind}s" in copy.dropped]
    lacks_language = OTHER_LANGUAGE in copy.dropped
    if filters.min_posts:
        return not (lacks_kind or lacks_language)
    is_narrower = filters.languages and set(filters.languages) <= set(then["languages"])
    return not set(lacks_kind) & set(filters.kinds) and bool(is_narrower or not lacks_language)


def refiltered(folder: StudyFolder, database: Database, copy: Copy, settings: LoadSettings) -> Copy:
    """Read the copy as if it were the user's file."""
    path = scratch_file(database.scratch)
    database.run("copy_as_log", file=literal_path(folder.store / copy.file), part=copy.part, path=str(path))
    source = InputSource(Input(table="posts", path=copy.name), copy.name, copy.stamp, path)
    [new] = copy_tables(folder, database, open_sources(database, [source]), settings)
    return replace(
        copy,
        reading=copy.reading | {"study": new.reading["study"]},
        file=new.file,
        part=new.part,
        dropped=dict(Counter(copy.dropped) + Counter(new.dropped)),
        further_files={name: file for name, file in copy.further_files.items() if name != "active"}
        | new.further_files,
    )
