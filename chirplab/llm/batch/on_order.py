"""What a journal has on order, read without a lock, a request or a heavy import."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from chirplab.core.errors import ChirplabError


class OnOrder(NamedTuple):
    batches: int
    requests: int


def on_order(journal: Path) -> OnOrder:
    """Count the batches of all models that are not yet collected. A missing journal has none."""
    if not journal.is_file():
        return OnOrder(0, 0)
    # A journal that no job has open is read as it lies, or SQLite would leave working files beside it.
    mode = "mode=ro" if Path(f"{journal}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{journal.absolute().as_uri()}?{mode}", uri=True)) as database:
            return OnOrder(
                *database.execute("SELECT count(DISTINCT batch), count(*) FROM ordered").fetchone()
            )
    except sqlite3.DatabaseError as error:
        raise ChirplabError(f"Cannot read the journal {journal}: {error}.") from error
