"""The one way to read a file that may be compressed."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from xopen import xopen

from chirplab.core.errors import InputError

BUFFER_BYTES = 2**18
COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zip")
_DAMAGE = ("BadZipFile", "IsalError", "LZMAError", "ZstdError", "error")  # each library has its own error


def plain_suffix(path: Path) -> str:
    """The suffix under any compression: .csv for posts.CSV.gz."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file that is plain, gzip, zstd with any window, bzip2, xz, or a zip of one file."""
    try:
        is_zip = path.suffix.lower() == ".zip"
        with _only_member(path) if is_zip else xopen(path, "rb", threads=0) as file:
            yield io.BufferedReader(cast(io.RawIOBase, file), BUFFER_BYTES)
    except Exception as error:
        if not isinstance(error, OSError | EOFError) and type(error).__name__ not in _DAMAGE:
            raise
        if reason := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {path}: {reason}. Check the path.") from error
        raise InputError(f"Cannot read {path}: {error}. If it is cut short, copy it again.") from error


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # the file stays open for as long as its member does
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/") and name[-1] != "/"]
        if len(names) != 1 or names[0].endswith((".parquet", ".xlsx")):
            raise InputError(f"{path} does not hold exactly one text file. Unpack it.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:
            raise InputError(f"{path} is locked, or packed in an unusual way. Unpack it.") from error
