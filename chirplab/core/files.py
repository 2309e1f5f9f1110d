"""Whole-or-nothing writes, and the small text files that users type."""

import os
import re
import tomllib
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from chirplab.core.errors import InputError

PathLike = str | os.PathLike[str]

UNSAFE = re.compile(r"[^\w-]+")  # in a file's name


@contextmanager
def atomic_write(path: Path, sync: bool = True) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        if sync:
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_together(contents: Mapping[Path, bytes], when_written: Callable[[], None] = lambda: None) -> None:
    """Replace several files in their order, once all are on the disk. A full disk changes none."""
    with ExitStack() as replacing:
        for path, content in reversed(list(contents.items())):
            with replacing.enter_context(atomic_write(path, sync=False)).open("wb") as scratch:
                scratch.write(content)
                scratch.flush()
                os.fsync(scratch.fileno())
        when_written()


def relative_path(path: PathLike, folder: Path) -> str:
    """A path or pattern as seen from `folder`, so that both can move together. A link keeps its own name."""
    absolute = Path(path).expanduser().absolute()
    absolute = absolute.resolve() if absolute.is_dir() else absolute.parent.resolve() / absolute.name
    if absolute.drive != folder.resolve().drive:
        return absolute.as_posix()
    return Path(os.path.relpath(absolute, folder.resolve())).as_posix()


def located(path: str, folder: Path) -> Path:
    """The inverse of `relative_path`."""
    return Path(os.path.normpath(folder.resolve() / Path(path).expanduser()))


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """For each of a user's names, a different stem that every file system takes."""
    stems: dict[str, str] = {}
    for name in sorted(set(names), key=lambda name: (bool(UNSAFE.search(name)), name)):
        plain = UNSAFE.sub("_", name)
        choices = (plain + f"-{number}" * (number > 1) for number in count(1))
        taken = {stem.casefold() for stem in stems.values()}
        stems[name] = next(stem for stem in choices if stem.casefold() not in taken)
    return stems


def read_text(path: PathLike) -> str:
    """Read a UTF-8 text file, with or without a BOM."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 (byte {error.start}). Save it again as UTF-8.") from error


def read_toml(path: PathLike) -> dict[str, Any]:
    """Read a settings file."""
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write each setting as name = "value", with straight quotes.'
        ) from error
