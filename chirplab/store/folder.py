"""A study's folder: one writer at a time, readers that never wait, and changes that land whole."""

import filecmp
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from chirplab.core.errors import ChirplabError
from chirplab.core.files import PathLike, atomic_write
from chirplab.store.locked import LockedFolder
from chirplab.store.manifest import Manifest
from chirplab.store.migrations import FORMAT, migrate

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
        self.parts = self.path / "parts"  # an analysis's finished parts; it clears them itself
        self.results = self.path / "results"

    def manifest(self) -> Manifest:
        """The study as last committed. Each call reads it afresh."""
        return self._read_manifest(lambda stored: Manifest.from_dict(migrate(stored)))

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
        elif not self.lock_path.exists():  # or else a first load is running, or was killed
            self._check_empty()
        was_absent = not self.path.exists()
        with self._locked():
            try:
                self._tidy()
                self.scratch.mkdir(parents=True, exist_ok=True)
                yield
            finally:
                with suppress(OSError):  # the next writer tidies what this one cannot
                    self._tidy()
                    if not self.exists:
                        self._remove_traces(was_absent)

    def new_file(self, stem: str) -> Path:
        """A path in the store, which a later commit may name. Unnamed files are cleared."""
        return self.store / f"{stem}-{uuid.uuid4().hex[:12]}.parquet"

    def commit(self, manifest: Manifest) -> None:
        """Make `manifest` the state of the study, in one step."""
        self._write_manifest(asdict(manifest))
        self._publish_results(manifest)

    def _tidy(self) -> None:
        manifest = self.manifest() if self.exists else Manifest()
        in_use = manifest.files()
        shutil.rmtree(self.scratch, ignore_errors=True)
        unused = [file for file in self.store.glob("*") if file.name not in in_use]
        for file in [*unused, *self.results.glob(".*.*.partial")]:
            with suppress(OSError):  # Windows keeps a file that a reader has open
                file.unlink()
        self._publish_results(manifest)

    def _publish_results(self, manifest: Manifest) -> None:
        for name, file in manifest.result_files().items():
            published = self.results / f"{name}.parquet"
            if not (published.exists() and filecmp.cmp(self.store / file, published, shallow=False)):
                with atomic_write(published) as scratch:
                    shutil.copyfile(self.store / file, scratch)

    def _remove_traces(self, folder_too: bool) -> None:
        self.store.rmdir()
        if [entry.name for entry in self.path.iterdir() if not entry.name.startswith(".")] == []:
            self.lock_path.unlink()
            if folder_too:
                self.path.rmdir()
