"""The importers, by platform name.

Each takes the dump's path, a `Dropped` for the rows it leaves out, and any options of its own. It yields
(table name, Arrow batch) in the columns of the generic logs.
"""

from chirplab.ingest.platforms import bluesky, mbox, moltbook, oasis, reddit, stackexchange
from chirplab.ingest.platforms.batches import Importer

IMPORTERS: dict[str, Importer] = {
    "stackexchange": stackexchange.read,
    "oasis": oasis.read,
    "bluesky": bluesky.read,
    "moltbook": moltbook.read,
    "reddit": reddit.read,
    "mbox": mbox.read,
}
