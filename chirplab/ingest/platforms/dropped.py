"""The rows that an importer leaves out."""

import json
from collections import Counter, defaultdict

from chirplab.ingest.platforms.records import BadRecord


class Dropped(Counter[str]):
    """Counts by "table: reason". `rejects` holds each table's bad rows as (file, row, reason, record).

    `notes` tell the user of what was left out of rows that were kept.
    """

    def __init__(self, skip_bad_rows: bool = False) -> None:
        super().__init__()
        self.skip_bad_rows = skip_bad_rows
        self.notes: list[str] = []
        self.rejects: dict[str, list[tuple[str, int | None, str, str]]] = defaultdict(list)

    def reject(self, table: str, bad: BadRecord) -> None:
        """List a bad row, or stop at it unless the user chose to skip them."""
        if not self.skip_bad_rows:
            raise bad
        record = bad.record
        own = {name: value for name, value in record.fields.items() if not isinstance(value, dict | list)}
        text = json.dumps(own, ensure_ascii=False, default=repr).encode(errors="replace").decode()
        self.rejects[table].append((str(record.path), record.number, bad.problem, text))
