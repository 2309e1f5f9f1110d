"""Finished parts of a job, each under a key that stands for all that decides it."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from chirplab import __version__
from chirplab.core.files import atomic_write


def fingerprint(*inputs: Any) -> str:
    """A key for arrays and plain JSON values, under this version of chirplab."""
    digest = hashlib.sha256(__version__.encode())
    for value in inputs:
        if isinstance(value, np.ndarray):
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        else:
            digest.update(json.dumps([value], sort_keys=True).encode())
    return digest.hexdigest()[:32]


class Parts:
    """A file of JSON values, to which each is added as it is finished."""

    def __init__(self, path: Path) -> None:
        self.path, self._used = path, set[str]()
        self._held: dict[str, Any] = dict(self._whole_lines())

    def __contains__(self, key: str) -> bool:
        return key in self._held

    def __getitem__(self, key: str) -> Any:
        self._used.add(key)
        return self._held[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._held[key] = value
        self._used.add(key)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as lines:
            lines.write(_line(key, value))

    def drop_unused(self) -> None:
        if self._used != self._held.keys():
            with atomic_write(self.path) as scratch:
                scratch.write_bytes(b"".join(_line(key, self._held[key]) for key in self._used))

    def _whole_lines(self) -> Iterator[tuple[str, Any]]:
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            try:
                key, value = json.loads(line)
            except ValueError:  # torn by a kill, so that part is made again
                continue
            yield key, value


def _line(key: str, value: Any) -> bytes:
    return b"\n" + json.dumps([key, value]).encode()
