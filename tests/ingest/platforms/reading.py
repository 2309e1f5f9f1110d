import polars as pl

from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.importers import IMPORTERS


def imported(platform, dump, notes=None, **options):
    """The posts, follows and dropped counts of a dump. Its notes are added to `notes`."""
    dropped = Dropped()
    batches = list(IMPORTERS[platform](dump, dropped, **options))
    if notes is not None:
        notes += dropped.notes
    tables = [
        [pl.from_arrow(batch) for name, batch in batches if name == table] for table in ("posts", "follows")
    ]
    return *(pl.concat(frames) if frames else None for frames in tables), dict(dropped)
