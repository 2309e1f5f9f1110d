"""From what the user typed to files, and from a file to its format."""

import glob
import hashlib
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

from chirplab.core.compression import plain_suffix, unpacked
from chirplab.core.errors import InputError
from chirplab.core.files import PathLike

FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
}
OTHER_FORMATS = {
    ".7z",
    ".arrow",
    ".db",
    ".dta",
    ".feather",
    ".pkl",
    ".rar",
    ".rdata",
    ".rds",
    ".sav",
    ".sqlite",
    ".tar",
    ".tgz",
}
HIDDEN = (".", "_", "~$")  # the last is Excel's lock on an open workbook
NOT_DATA = {".md", ".crc", ".md5", ".sha256", ".pdf"}


def find_files(given: PathLike) -> list[Path]:
    """A file; or those in a folder or matching a pattern, less hidden and empty ones, notes and markers."""
    if given == "":  # an unset shell variable, which Path would take for the current folder
        raise InputError("A path is empty. Name a file, folder or pattern.")
    path = Path(given).expanduser()
    if path.is_file():
        return [_absolute(path)]
    matches = [path] if path.is_dir() else list(_matches(path))
    if not matches:
        raise InputError(f"There is no file or folder {given}. Check the path.")
    found = {_absolute(file) for match in matches for file in _data_files(match)}
    if not found:
        raise InputError(f"{given} holds no Parquet, CSV or JSON files. Check the path.")
    return sorted(found)


def root_of(given: PathLike) -> Path:
    """The file or folder that was named, or the folder in which a pattern begins."""
    path = Path(given).expanduser()
    fixed = _existing_part(path)
    return _absolute(fixed) if fixed.is_file() else fixed.resolve()


def partitions(path: Path, within: Path | None) -> dict[str, str | None]:
    """The values in the names of folders such as kind=comment/, from the folder `within` down to a file."""
    folders = [folder for folder in path.parents if within and folder not in within.parents]
    pairs = [folder.name.split("=", 1) for folder in reversed(folders) if "=" in folder.name]
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def file_format(path: Path) -> tuple[str, str | None]:
    """The format by the name, or else by the first bytes; and the compression, if DuckDB can undo it."""
    with unpacked(path) as file, path.open("rb") as stored:
        start, signature = file.read(100), stored.read(100)
    if signature.startswith(b"PAR1"):
        return "parquet", None
    kind, opening = FORMATS.get(plain_suffix(path)), re.sub(rb"[\s\0\xbb\xbf\xef\xfe\xff]", b"", start)
    if not start:
        return "csv", None
    if kind == "workbook":
        return kind, None
    if plain_suffix(path) in OTHER_FORMATS or start.startswith((b"PAR1", b"PK\x03\x04")):
        raise InputError(
            f"{path} is not plain Parquet, CSV, JSON or a workbook. Unpack it, or save it as one."
        )
    if kind in ("json", None) and opening.startswith((b"[{", b"[]")):
        kind = "array"
    kind = kind or ("json" if opening.startswith(b"{") else "csv")
    # DuckDB has zstd too, but would not notice a file that is cut short.
    return kind, "uncompressed" if start == signature else "gzip" if signature[:2] == b"\x1f\x8b" else None


def stamp(path: Path) -> str:
    """Changes whenever the file, or any file in the folder, does. Empty if it is gone."""
    files = [file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()]
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:24] if files else ""


def _absolute(file: Path) -> Path:
    """A link keeps its own name and folder, which give its format and partitions."""
    return file.parent.resolve() / file.name


def _existing_part(path: Path) -> Path:
    return next((part for part in (path, *path.parents) if part.exists()), Path(path.anchor))


def _matches(pattern: Path) -> Iterator[Path]:
    """A wildcard does not reach what is hidden, such as the half-written parts in Spark's _temporary/."""
    named = [part for part in pattern.parts if part.startswith(HIDDEN)]
    root = _existing_part(pattern)  # whose own name may hold brackets
    for name in glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True):  # noqa: PTH207
        match = root / name
        hidden = (part for part in match.parts if part.startswith(HIDDEN))
        if all(any(fnmatch(part, name) for name in named) for part in hidden):
            yield match


def _data_files(path: Path) -> list[Path]:
    if path.is_dir():
        inside = [entry for entry in path.iterdir() if not entry.name.startswith(HIDDEN)]
        return [file for entry in inside for file in _data_files(entry)]
    is_note = path.suffix.lower() in NOT_DATA or path.stem.lower() in ("readme", "license", "_success")
    is_empty = path.is_file() and not path.stat().st_size  # as Spark writes for a part with no rows
    return [] if is_note or is_empty else [path]
