"""What studies and experiments share: a folder with one writer at a time, and a versioned JSON manifest."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.files import PathLike, write_together

if TYPE_CHECKING:
    from filelock import BaseFileLock

Parsed = TypeVar("Parsed")

SECONDS_TO_WAIT = 10.0


class StudyBusyError(ChirplabError):
    """Another command is writing to the study or experiment.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.StudyBusyError.exit_code  # of the command that it stops
    75

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """

    exit_code = 75  # EX_TEMPFAIL: try again later


class LockedFolder:
    """Readers take no lock, since the manifest is only ever replaced whole."""

    manifest_name: str
    format: int
    kind: str  # for messages, such as "a study"
    made_by: str

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().absolute()
        self.manifest_path = self.path / self.manifest_name
        self.lock_path = self.path / f".{self.manifest_path.stem}.lock"

    @property
    def exists(self) -> bool:
        return self.manifest_path.is_file()

    def _read_manifest(self, parse: Callable[[dict[str, Any]], Parsed]) -> Parsed:
        if not self.exists:
            raise InputError(
                f"{self.path} is not {self.kind}. Check the path, or make one with {self.made_by}."
            )
        try:
            stored = json.loads(self.manifest_path.read_bytes())
            if stored["format"] <= self.format:
                return parse(stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.manifest_path} is damaged ({error}). Restore it, or start in a new folder."
            ) from error
        raise InputError(
            f"{self.path} has format {stored['format']}, newer than the format {self.format} that this "
            "version reads. Upgrade chirplab."
        )

    def _write_manifest(self, content: dict[str, Any]) -> None:
        write_together({self.manifest_path: self._manifest_bytes(content)})

    def _manifest_bytes(self, content: dict[str, Any]) -> bytes:
        assert self._lock.is_locked, "only the writer may commit"
        return json.dumps({"format": self.format, **content}, indent=1).encode()

    def _check_empty(self) -> None:
        if self.path.is_file() or any(not entry.name.startswith(".") for entry in self.path.glob("*")):
            raise InputError(f"{self.path} is not {self.kind}, and is not empty. Name a new or empty folder.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = self._lock.acquire(timeout=SECONDS_TO_WAIT)
        except TimeoutError as error:
            raise StudyBusyError(
                f"Another command is writing to {self.path}. Run this one again when it has finished."
            ) from error
        with held:
            for left_by_a_crash in self.path.glob(".*.*.partial"):
                with suppress(OSError):
                    left_by_a_crash.unlink()
            yield

    @cached_property
    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self.lock_path)
