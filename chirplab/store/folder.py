"""A study's folder: one writer at a time, readers that never wait, and changes that land whole."""

import filecmp
import json
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.files import PathLike, atomic_write
from chirplab.store.manifest import Manifest
from chirplab.store.migrations import FORMAT, migrate

if TYPE_CHECKING:
    from filelock import BaseFileLock

Answer = TypeVar("Answer")

MANIFEST = "chirplab.json"
LOCK = ".chirplab.lock"
SECONDS_TO_WAIT = 10.0


class StudyBusyError(ChirplabError):
    """Another command is writing to the study."""

    exit_code = 75  # EX_TEMPFAIL: try again later


class StudyFolder:
    """Files in `store/` never change. A writer adds new ones, then replaces the manifest."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().absolute()
        self.store = self.path / "store"
        self.scratch = self.store / "scratch"  # emptied whenever a writer starts or ends
        self.journal = self.path / "journal"  # paid answers; never cleared
        self.parts = self.path / "parts"  # an analysis's finished parts; it clears them itself
        self.results = self.path / "results"

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def manifest(self) -> Manifest:
        """The study as last committed. Each call reads it afresh."""
        if not self.exists:
            raise InputError(f"{self.path} is not a study. Check the path, or make one with `chirplab load`.")
        try:
            stored = json.loads((self.path / MANIFEST).read_bytes())
            if stored["format"] <= FORMAT:
                return Manifest.from_dict(migrate(stored))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.path / MANIFEST} is damaged ({error}). Restore it, or load into a new folder."
            ) from error
        raise InputError(
            f"{self.path} has study format {stored['format']}, newer than the format {FORMAT} that this "
            "version reads. Upgrade chirplab."
        )

    def read(self, reader: Callable[[Manifest], Answer]) -> Answer:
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
        elif self.path.exists():
            self._check_unused()
        was_absent = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        self._acquire()
        try:
            self._tidy()
            self.scratch.mkdir(parents=True, exist_ok=True)
            yield
        finally:
            try:
                with suppress(OSError):  # the next writer tidies what this one cannot
                    self._tidy()
                    if not self.exists:
                        self._remove_traces(was_absent)
            finally:
                self._lock.release()

    def new_file(self, stem: str) -> Path:
        """A path in the store, which a later commit may name. Unnamed files are cleared."""
        return self.store / f"{stem}-{uuid.uuid4().hex[:12]}.parquet"

    def commit(self, manifest: Manifest) -> None:
        """Make `manifest` the state of the study, in one step."""
        assert self._lock.is_locked, "commit() belongs inside writing()"
        with atomic_write(self.path / MANIFEST) as scratch:
            scratch.write_text(manifest.to_json(), encoding="utf-8")
        self._publish_results(manifest)

    @cached_property
    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self.path / LOCK)

    def _acquire(self) -> None:
        try:
            self._lock.acquire(timeout=SECONDS_TO_WAIT)
        except TimeoutError as error:
            raise StudyBusyError(
                f"Another command is writing to {self.path}. Run this one again when it has finished."
            ) from error

    def _check_unused(self) -> None:
        if (self.path / LOCK).exists():  # a first load is running, or was killed
            return
        if not self.path.is_dir() or any(not entry.name.startswith(".") for entry in self.path.iterdir()):
            raise InputError(f"{self.path} is not a study, and is not empty. Name a new or empty folder.")

    def _tidy(self) -> None:
        manifest = self.manifest() if self.exists else Manifest()
        in_use = manifest.files()
        shutil.rmtree(self.scratch, ignore_errors=True)
        unused = [file for file in self.store.glob("*") if file.name not in in_use]
        for file in [*unused, *self.path.glob(".*.*.partial"), *self.results.glob(".*.*.partial")]:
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
            (self.path / LOCK).unlink()
            if folder_too:
                self.path.rmdir()
