"""Every reply, on disk the moment it arrives. SQLite makes each write whole or absent after a crash."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from chirplab.core.errors import ChirplabError
from chirplab.llm.questions import Reply

_TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS replies (
    key TEXT, content TEXT, fault TEXT, input_tokens INTEGER, output_tokens INTEGER, origin TEXT, time REAL
);
CREATE INDEX IF NOT EXISTS replies_by_key ON replies (key);
CREATE TABLE IF NOT EXISTS ordered (key TEXT PRIMARY KEY, batch TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
"""


class Journal:
    """Replies by request key, the keys on order in batches, and a few notes about the server.

    One job at a time may write; reading needs no lock. Without a path, nothing outlasts the object.
    """

    def __init__(self, path: Path | None, read_only: bool = False) -> None:
        self._path = path
        self._lock = None
        if path and not read_only:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise ChirplabError(f"Another job is writing to {path}. Wait for it to finish.") from None
        on_disk = path and (path.exists() or not read_only)
        try:
            with self._explained():
                self._db = sqlite3.connect(
                    str(path) if on_disk else ":memory:", isolation_level=None, check_same_thread=False
                )
                self._db.executescript(_TABLES + "PRAGMA synchronous = NORMAL;")
        except ChirplabError:
            self._unlock()
            raise

    def close(self) -> None:
        self._db.close()
        self._unlock()

    def replies(self, key: str) -> list[Reply]:
        """Return a request's replies, oldest first."""
        query = f"SELECT {', '.join(Reply._fields)} FROM replies WHERE key = ? ORDER BY rowid"
        return [Reply(*row) for row in self._run(query, key)]

    def add(self, key: str, reply: Reply) -> None:
        self._run("INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?, ?)", key, *reply, time.time())

    def note(self, name: str, default: Any = None) -> Any:
        rows = self._run("SELECT value FROM notes WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def set_note(self, name: str, value: Any) -> None:
        self._run("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, json.dumps(value))

    def order(self, key: str, batch: str) -> None:
        self._run("INSERT INTO ordered VALUES (?, ?)", key, batch)

    def is_ordered(self, key: str) -> bool:
        return bool(self._run("SELECT 1 FROM ordered WHERE key = ?", key))

    def release(self, batch: str) -> set[str]:
        """Take a batch's keys off order, and return them."""
        keys = {key for (key,) in self._run("SELECT key FROM ordered WHERE batch = ?", batch)}
        self._run("DELETE FROM ordered WHERE batch = ?", batch)
        return keys

    @contextmanager
    def together(self) -> Iterator[None]:
        """Keep all the block's writes or none, even through a power cut."""
        self._run("PRAGMA synchronous = FULL")
        self._run("BEGIN IMMEDIATE")
        with self._explained(), self._db:
            yield
        self._run("PRAGMA synchronous = NORMAL")

    def _run(self, query: str, *values: Any) -> Sequence[Any]:
        with self._explained():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            damaged = not isinstance(error, sqlite3.OperationalError)
            cure = (
                "Restore it from a copy, or move it away to start a new one."
                if damaged
                else "Check the disk's free space and permissions, then run the same command."
            )
            raise ChirplabError(f"Cannot use the journal {self._path}: {error}. {cure}") from error

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
