"""A study's folder: one writer at a time, readers that never wait, and changes that land whole."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from chirplab.core.errors import ChirplabError
from chirplab.core.files import PathLike, write_together
from chirplab.store.locked import LockedFolder
from chirplab.store.manifest import Manifest
from chirplab.store.migrations import FORMAT, migrate
from chirplab.store.published import homes, publish, withdraw

Read = TypeVar("Read")


class StudyFolder(LockedFolder):
    """Files in `store/` never change. A writer adds new ones, then replaces the manifest."""

    manifest_name, format = "chirplab.json", FORMAT
    kind, made_by = "a study", "`chirplab load`"

    def __init__(self, path: PathLike) -> None:
        super().__init__(path)
        self.store = self.path / "store"
        self.scratch = self.store / "scratch"  # emptied whenever a writer starts or ends
        self.journal = self.path / "journal"  # paid answers; never cleared
        self.parts = self.path / "parts"  # finished parts of analyses, which later ones reuse
        self.settings_path = self.path / "study.toml"

    def manifest(self) -> Manifest:
        """The study as last committed. Each call reads it afresh."""
        return self._read_manifest(lambda stored: Manifest.from_dict(migrate(stored, self.path)))

    def read(self, reader: Callable[[Manifest], Read]) -> Read:
        """Run `reader` on one state of the study, and again if a commit took its files away."""
        manifest = self.manifest()
        while True:
            try:
                return reader(manifest)
            except FileNotFoundError as error:
                manifest, before = self.manifest(), manifest
                if manifest.files() == before.files():
                    raise ChirplabError(
                        f"The study has lost {error.filename}. Restore it, or load into a new folder."
                    ) from error

    @contextmanager
    def writing(self, create: bool = False) -> Iterator[None]:
        """Be the only writer. One thread may nest this; `create` allows a new or empty folder."""
        if self._lock.is_locked:
            yield
            return
        if self.exists or not create:
            self.manifest()
        elif not (self.lock_path.exists() or self.settings_path.exists()):  # an unfinished load, or a recipe
            self._check_empty()
        was_absent = not self.path.exists()
        with self._locked():
            try:
                self._tidy()
                self.scratch.mkdir(parents=True, exist_ok=True)
                yield
            except Exception as error:
                # polars wraps the system's error, such as a full disk, in one of its own.
                if not isinstance(error, OSError) and (code := re.search(r"\(os error (\d+)\)", str(error))):
                    raise OSError(int(code[1]), os.strerror(int(code[1])), str(self.path)) from error
                raise
            finally:
                with suppress(OSError):  # the next writer tidies what this one cannot
                    self._tidy()
                    if not self.exists:
                        self._remove_traces(was_absent)

    def new_file(self, stem: str, suffix: str = ".parquet") -> Path:
        """A path in the store, which a later commit may name. Unnamed files are cleared."""
        return self.store / f"{stem}-{uuid.uuid4().hex[:12]}{suffix}"

    def commit(self, manifest: Manifest, settings: str | None = None) -> None:
        """Make `manifest` the state of the study in one step, with any new text for its `settings` file."""
        before = self.manifest() if self.exists else Manifest()
        manifest.id = manifest.id or uuid.uuid4().hex
        manifest.drop_outdated()
        files = {} if settings is None else {self.settings_path: settings.encode()}
        files[self.manifest_path] = self._manifest_bytes(asdict(manifest))
        write_together(files, lambda: withdraw(self.path, before, manifest) if self.exists else None)
        publish(self.path, self.store, manifest)

    def _tidy(self) -> None:
        manifest = self.manifest() if self.exists else Manifest()
        in_use = manifest.files()
        shutil.rmtree(self.scratch, ignore_errors=True)
        unused = [file for file in self.store.glob("*") if file.name not in in_use]
        shown = [file for home in homes(self.path, manifest).values() for file in home.glob("*/.*.*.partial")]
        for file in [*unused, *shown]:
            with suppress(OSError):  # Windows keeps a file that a reader has open
                file.unlink()
        publish(self.path, self.store, manifest)

    def _remove_traces(self, folder_too: bool) -> None:
        self.store.rmdir()
        if [entry.name for entry in self.path.iterdir() if not entry.name.startswith(".")] == []:
            self.lock_path.unlink()
            if folder_too:
                self.path.rmdir()
